"""A cancelled call loses nothing."""

import asyncio
import itertools
import time

import pytest

from tests.support.commits import Commits
from tests.support.items import actions, attempts
from worktray.client.awaiting.bridge import Bridge
from worktray.protocol.gathering import SharedCommits

pytestmark = pytest.mark.anyio


async def cancel_after_its_commit(call, monkeypatch):
    commits = Commits(monkeypatch)
    commits.hold_answers()
    task = asyncio.create_task(call)
    assert await asyncio.to_thread(commits.is_held.wait, 20)
    task.cancel()
    await asyncio.sleep(0)
    commits.let_go()
    with pytest.raises(asyncio.CancelledError):
        await task


async def test_a_take_that_is_cancelled_while_it_waits_takes_nothing_later(invoices, queue):
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(invoices.take(wait=None), 0.1)
    item = queue.add()
    await asyncio.sleep(0.05)
    assert actions(item) == ["added"]


@pytest.mark.parametrize("parked", [False, True])
async def test_a_take_that_is_cancelled_after_its_commit_puts_its_items_back(
    awaited_tray, invoices, queue, parked, monkeypatch
):
    queue.add_many([{}] * 2)
    for item in queue.take_many(2) if parked else []:
        item.postpone()
    await cancel_after_its_commit(invoices.take_many(2, parked=parked), monkeypatch)
    await awaited_tray.close()
    assert attempts(queue) == [(1, "postponed" if parked else "new")] * 2


async def test_a_receive_that_is_cancelled_after_its_commit_puts_its_message_back(awaited_tray, monkeypatch):
    async with awaited_tray.start_workflow() as flow:
        await flow.create_mailbox("inbox")
        await flow.send("inbox", "first")
        await cancel_after_its_commit(flow.receive("inbox"), monkeypatch)
        assert (await flow.receive("inbox", wait=20)).body == "first"


async def test_takes_that_are_cancelled_at_any_moment_lose_no_item(awaited_tray, invoices, queue):
    got = []
    for turn in range(30):
        taking = asyncio.create_task(invoices.take(wait=20))
        adding = asyncio.create_task(invoices.add())
        await asyncio.sleep(turn / 5000)
        taking.cancel()
        got += [each for each in await asyncio.gather(taking, return_exceptions=True) if hasattr(each, "claim")]
        await adding
    await awaited_tray.close()
    assert (queue.count(status="in_progress"), queue.count(status="new")) == (len(got), 30 - len(got))


async def test_a_block_that_is_cancelled_abandons_its_item(invoices, queue):
    await invoices.add()

    async def work():
        async with await invoices.take():
            asyncio.current_task().cancel()
            await asyncio.Event().wait()

    with pytest.raises(asyncio.CancelledError):
        await asyncio.create_task(work())
    assert attempts(queue) == [(1, "abandoned")]


async def test_a_slot_that_is_cancelled_during_its_exchange_works_on_no_item_that_was_put_back(invoices, queue):
    queue.add_many({"name": name} for name in "AB")
    loop, handled = asyncio.get_running_loop(), []

    def cancel_and_stall(slot):
        slot.cancel()
        time.sleep(0.2)  # the exchange ends in its thread, before the slot has seen the cancellation

    async def handle(item):
        handled.append(item.name)
        if item.name == "A":
            loop.call_soon(loop.call_soon, cancel_and_stall, asyncio.current_task())

    await invoices.process(handle)
    assert handled == ["A", "B"]


async def test_a_cancelled_robot_abandons_the_items_of_its_slots(invoices, queue):
    await invoices.add_many([{}] * 5)
    all_started = asyncio.Barrier(4)

    async def hang(item):
        await all_started.wait()
        await asyncio.Event().wait()

    robot = asyncio.create_task(invoices.process(hang, concurrency=3))
    await all_started.wait()
    robot.cancel()
    with pytest.raises(asyncio.CancelledError):
        await robot
    assert attempts(queue) == [(1, "abandoned")] * 3 + [(1, "new")] * 2


@pytest.mark.on("sqlite")
@pytest.mark.parametrize("whom", ["robot", "slot"])
async def test_a_cancellation_at_any_await_abandons_no_item_that_was_not_started(awaited_tray, whom, monkeypatch):
    steps, started = itertools.count(), set()

    def cancelling_at_one_step(function):
        def call(*arguments):
            if next(steps) == chosen:
                (robot if whom == "robot" else asyncio.current_task()).cancel()
            return function(*arguments)

        return call

    async def handle(item):
        started.add(item.id)
        await item.update(stage="paid")

    for chosen in itertools.count():
        invoices = await awaited_tray.create_queue(f"invoices-{chosen}")
        await invoices.add_many([{}] * 4)
        with monkeypatch.context() as patch:
            steps = itertools.count()
            patch.setattr(Bridge, "_resume", cancelling_at_one_step(Bridge._resume))
            patch.setattr(SharedCommits, "submit", cancelling_at_one_step(SharedCommits.submit))
            robot = asyncio.create_task(invoices.process(handle, concurrency=2))
            await asyncio.wait([robot])
        await awaited_tray._backend.finish()
        async for item in invoices.scan():
            assert item.status in (("success", "abandoned") if item.id in started else ("new",)), chosen
        if next(steps) <= chosen:
            break
    assert chosen > 20
