import shutil

import pytest

import worktray
from tests.server.calling import Http
from tests.support.server import serve


@pytest.fixture
def path(sqlite_template, tmp_path):
    return str(shutil.copyfile(sqlite_template, tmp_path / "served.db"))


@pytest.fixture
def served(path):
    """A server on a SQLite file."""
    with serve(path) as running:
        yield running


@pytest.fixture
def remote(served):
    with worktray.connect(served.url, token=served.token) as tray:
        yield tray


@pytest.fixture
def api(served, remote):
    """Plain HTTP as an admin, to a tray with the queue "invoices"."""
    remote.create_queue("invoices")
    with Http(served.url, served.token) as http:
        yield http
