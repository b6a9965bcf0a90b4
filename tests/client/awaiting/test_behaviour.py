"""A share of the behaviour suite, through `worktray.aio`. `pytest --aio` runs all of it that way."""

import pytest

from tests.client.test_with_item import *  # noqa: F403
from tests.engine.items.test_attachments import *  # noqa: F403
from tests.support.awaited import connect_through_aio


@pytest.fixture
def connect():
    return connect_through_aio
