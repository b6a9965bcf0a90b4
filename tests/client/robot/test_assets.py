"""`worktray.asset` in a robot."""

from contextlib import asynccontextmanager, contextmanager

import pytest

import worktray
from worktray import aio

pytestmark = [pytest.mark.usefixtures("key"), pytest.mark.on("sqlite"), pytest.mark.plain_only]


@contextmanager
def plain_session():
    yield worktray.asset("stage")


@asynccontextmanager
async def async_session():
    yield await aio.asset("stage")


def plain_handler(item, session):
    return [session, worktray.asset("stage")]


async def async_handler(item, session):
    return [session, worktray.asset("stage"), await aio.asset("stage")]


@pytest.fixture
def elsewhere(tray, tmp_path, monkeypatch):
    """WORKTRAY_URL names another tray than the robot's."""
    tray.assets.set("stage", "test", secret=False)
    with worktray.connect(tmp_path / "other.db") as other:
        other.assets.set("stage", "production", secret=False)
    monkeypatch.setenv("WORKTRAY_URL", str(tmp_path / "other.db"))


@pytest.mark.parametrize("concurrency", [1, 2])
@pytest.mark.parametrize(("handler", "session"), [(plain_handler, plain_session), (async_handler, async_session)])
def test_a_robot_reads_from_its_own_tray(queue, elsewhere, handler, session, concurrency):
    queue.add_many([{}] * 2)
    assert queue.process(handler, session=session, concurrency=concurrency).success == 2
    assert {value for item in queue.scan() for value in item.result} == {"test"}
    assert worktray.asset("stage") == "production"


@pytest.mark.anyio
@pytest.mark.parametrize(("handler", "session"), [(plain_handler, plain_session), (async_handler, async_session)])
async def test_so_does_an_awaited_one(url, queue, elsewhere, handler, session):
    item = queue.add()
    async with aio.connect(url) as tray:
        await (await tray.queue("invoices")).process(handler, session=session)
        assert await tray.assets.get("stage") == "test"
    assert set(item.refresh().result) == {"test"}
    assert await aio.asset("stage") == "production"


def test_what_a_robot_has_read_stays_hidden_after_it_is_deleted(tray, queue, caplog):
    def pay(item):
        password = worktray.asset("erp")
        tray.assets.delete("erp")
        raise ValueError(f"{password} is wrong")

    tray.assets.set("erp", "tiger-lily-7", queues="another")
    item = queue.add()
    with pytest.raises(worktray.TooManyFailures) as stopped:
        queue.process(pay, max_failures=1)
    assert item.refresh().error.startswith("ValueError: [secret] is wrong")
    assert "[secret] is wrong" in caplog.text
    assert "tiger-lily-7" not in caplog.text + item.error + str(stopped.value) + str(stopped.value.__cause__)
