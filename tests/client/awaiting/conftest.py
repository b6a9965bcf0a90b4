import pytest

from worktray import aio


@pytest.fixture
async def awaited_tray(url):
    async with aio.connect(url, worker="robot-1") as tray:
        yield tray


@pytest.fixture
async def invoices(awaited_tray, queue):
    """The awaited form of `queue`."""
    return await awaited_tray.queue(queue.name)
