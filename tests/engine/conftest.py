import pytest

from tests.support.races import run_race


@pytest.fixture
def race(database_url, monkeypatch):
    """`race(first, *others)` makes the others wait for the commit of `first`, and returns all answers."""
    return lambda *calls: [future.result() for future in run_race(database_url, monkeypatch, *calls)]
