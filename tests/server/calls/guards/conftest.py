from contextlib import ExitStack

import pytest

import worktray
from tests.support.server import serve


@pytest.fixture
def served(database_url, tray):
    with serve(database_url) as server:
        yield server


@pytest.fixture
def connect_as(served):
    with ExitStack() as opened:

        def open_tray(role, groups=(), worker=None, **options):
            token = served.new_token(role, groups=groups, **options)
            tray = opened.enter_context(worktray.connect(served.url, token=token, worker=worker))
            tray.token = token
            return tray

        yield open_tray
