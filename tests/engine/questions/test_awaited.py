"""Steps and questions under asyncio, and in a robot's slots."""

import asyncio

import pytest

import worktray
import worktray.aio
from tests.support.progress import never


def test_async_slots_ask_and_run_async_and_plain_steps_once(url, queue):
    queue.add_many({"payload": n} for n in range(6))
    paid = []

    async def pay(item):
        async def transfer():
            await asyncio.sleep(0)
            paid.append(item.payload)
            return item.payload

        amount, _ = await asyncio.gather(item.once("pay", transfer), item.once("plain", int))
        if "reply" not in item.answers:
            return await item.ask("reply")
        return amount + item.answers["reply"].value

    async def answer_all():
        async with worktray.aio.connect(url) as tray:
            await asyncio.gather(*(item.answer("reply", 10) for item in await tray.questions()))

    assert queue.process(pay, concurrency=4).postponed == 6
    asyncio.run(answer_all())
    assert queue.process(pay, concurrency=4).success == 6
    assert (sorted(paid), [item.result for item in queue.scan()]) == (list(range(6)), list(range(10, 16)))


def test_an_awaited_approval_is_asked_and_given(url, tray, queue):
    queue.add()

    async def main():
        token = tray.tokens.create("anna", "approver", groups="finance")
        async with worktray.aio.connect(url) as robot, worktray.aio.connect(url, token=token) as anna:
            await (await (await robot.queue("invoices")).take()).ask_approval("amount", "Pay?", of="finance")
            (item,) = await anna.questions()
            return (await item.approve(3)).approvals["amount"].value

    assert asyncio.run(main()) == 3


def test_a_step_that_is_cancelled_abandons_its_item(queue):
    queue.configure(max_retries=3)
    item = queue.add()

    async def pay(item):
        async def hang():
            task.cancel()
            await asyncio.Event().wait()

        task = asyncio.ensure_future(item.once("pay", hang))
        await asyncio.wait([task])

    assert queue.process(pay).abandoned == 1
    assert (item.refresh().open_steps, item.retried_as) == (["pay"], None)


@pytest.mark.on("sqlite")
def test_a_step_that_is_never_awaited_is_no_success(queue):
    item = queue.add()

    async def pay(item):
        item.once("pay", never)

    assert queue.process(pay).abandoned == 1
    assert "item.once() was never awaited" in item.refresh().error


@pytest.mark.on("sqlite")
@pytest.mark.plain_only
def test_a_plain_item_refuses_an_async_step_and_leaves_it_undone(queue):
    async def pay():
        never()

    queue.add()
    held = queue.take()
    with pytest.raises(worktray.InvalidInput, match="async function"):
        held.once("pay", pay)
    assert (held.refresh().steps, held.open_steps) == ({}, [])
