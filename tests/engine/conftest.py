import pytest

from tests.support.races import run_race
from worktray.storage.wakeups import Wakeups


@pytest.fixture
def race(database_url, monkeypatch):
    """`race(first, *others)` makes the others wait for the commit of `first`, and returns all answers."""
    return lambda *calls: [future.result() for future in run_race(database_url, monkeypatch, *calls)]


@pytest.fixture
def no_polling(monkeypatch):
    """A waiter that is not woken sleeps past the test's time limit."""
    monkeypatch.setattr(Wakeups, "poll_seconds", 1000)
