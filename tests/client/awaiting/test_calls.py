"""The awaited classes."""

import asyncio
import threading
from contextlib import closing

import pytest

import worktray
from tests.support.commits import Commits
from tests.support.databases import connect_directly
from tests.support.items import attempts
from tests.support.proxy import COMMIT, Proxy
from worktray import DuplicateName, InvalidInput, NotHolder, QueueNotFound, aio

pytestmark = [pytest.mark.anyio, pytest.mark.plain_only]


async def test_results_come_in_their_awaited_form(awaited_tray, invoices):
    added = await invoices.add({"amount": 120}, name="INV-1", batch="may")
    page, batch = await invoices.find(), await invoices.batch("may")
    with pytest.raises(DuplicateName) as refusal:
        await invoices.add(name="INV-1")
    async with await invoices.take() as held:
        assert (type(held), held.tray, await batch.done) == (aio.HeldItem, awaited_tray, False)
    found = [added, *page, refusal.value.item, *[item async for item in invoices.scan()]]
    assert [(type(item), item.name) for item in found] == [(aio.Item, "INV-1")] * 4
    assert (page.total, (await batch.counts)["success"], await awaited_tray.tokens.list() is not None) == (1, 1, True)


async def test_calls_at_the_same_moment_share_a_commit(invoices, monkeypatch):
    commits = Commits(monkeypatch)
    added = await asyncio.gather(*(invoices.add(number) for number in range(20)))
    held = await asyncio.gather(*(invoices.take() for _ in range(20)))
    await asyncio.gather(*(item.update(stage="paid") for item in held))
    await asyncio.gather(*(item.succeed(item.payload) if item.payload % 2 else item.fail("no") for item in held))
    assert commits.count == 4
    assert [item.id for item in held] == [item.id for item in added]
    assert [item.result async for item in invoices.scan(status="success", stage="paid")] == list(range(1, 20, 2))


async def test_a_refused_call_leaves_the_others_of_its_commit_alone(awaited_tray, invoices, tray):
    await invoices.add_many({"name": name} for name in "AB")
    lost, kept = await invoices.take_many(2)
    tray.item(lost.id).fail("cancelled", force=True)
    gone = await awaited_tray.create_queue("gone")
    await gone.delete()
    calls = [lost.succeed(), kept.succeed(), gone.add(), gone.add(), *(invoices.add(name=name) for name in "ACC")]
    outcomes = await asyncio.gather(*calls, return_exceptions=True)
    assert list(map(type, outcomes)) == [
        *(NotHolder, aio.HeldItem, QueueNotFound, QueueNotFound, DuplicateName, aio.Item, DuplicateName)
    ]


async def test_takes_at_the_same_moment_keep_to_the_capacity(invoices):
    await invoices.configure(max_in_progress=3)
    await invoices.add_many({"name": name} for name in "ABCDE")
    held = await asyncio.gather(*(invoices.take() for _ in range(5)))
    assert [item and item.name for item in held] == [*"ABC", None, None]


async def test_calls_too_large_for_one_request_all_arrive(invoices):
    await asyncio.gather(*(invoices.add(str(number) * 200_000) for number in range(8)))
    assert [item.payload[-1] async for item in invoices.scan()] == list("01234567")


@pytest.mark.on("postgres", "server")
async def test_a_shared_commit_whose_answer_is_lost_takes_effect_once(kind, url, queue):
    queue.add_many([{}] * 10)
    with Proxy(url) as proxy:
        async with aio.connect(proxy.url) as tray:
            invoices = await tray.queue(queue.name)
            held = await invoices.take_many(4)
            proxy.lose_answer(COMMIT if kind == "postgres" else b"")
            calls = [held[0].succeed(), held[1].succeed(), held[2].update(stage="paid"), held[3].fail("no")]
            await asyncio.gather(*calls, invoices.take(), invoices.take(), invoices.add(), invoices.add())
            assert proxy.lost == 1
            assert [event.action for event in await held[2].history()].count("updated") <= 1
    statuses = ["success"] * 2 + ["in_progress", "failed_application"] + ["in_progress"] * 2 + ["new"] * 6
    assert [status for _, status in attempts(queue)] == statuses


async def test_waiting_calls_hold_no_threads(awaited_tray, invoices):
    await invoices.add_many([{}] * 40)
    held = await invoices.take_many(40)
    waiting = asyncio.gather(*(invoices.take(wait=None) for _ in held), *(item.wait() for item in held))
    await asyncio.sleep(0.2)
    await invoices.add_many([{}] * 40)  # it needs one of the tray's 32 threads
    await invoices.succeed_many(held)
    assert len({item.id for item in await waiting}) == 80


@pytest.mark.on("sqlite")
async def test_a_locked_database_does_not_block_the_loop(invoices, url):
    with closing(connect_directly(url)) as other:
        other.execute("BEGIN IMMEDIATE")
        adding = asyncio.gather(invoices.add(), invoices.add_many([{}]))
        await asyncio.sleep(0.05)
        assert (adding.done(), await invoices.count()) == (False, 0)
    await adding
    assert await invoices.count() == 2


@pytest.mark.on("sqlite")
async def test_files_are_read_and_written_off_the_loop(invoices, tmp_path):
    (tmp_path / "in.csv").write_text("invoice,amount\nA,1\nB,2\n")
    threads = set()
    await invoices.import_file(tmp_path / "in.csv", progress=lambda _: threads.add(threading.current_thread()))
    await invoices.export_file(tmp_path / "out.csv", progress=lambda _: threads.add(threading.current_thread()))
    assert threads
    assert threading.current_thread() not in threads


async def test_a_step_may_be_async(invoices):
    await invoices.add()
    async with await invoices.take() as item:
        assert await item.once("pay", lambda: asyncio.sleep(0, "R-77")) == "R-77"
        assert await item.remember("read", lambda: asyncio.sleep(0, 120)) == 120


@pytest.mark.on("sqlite")
def test_an_async_step_on_a_plain_item_is_refused(queue):
    queue.add()
    with pytest.raises(InvalidInput, match="async item"), queue.take() as item:
        item.once("pay", lambda: asyncio.sleep(0))
    assert item.refresh().steps == {}


@pytest.mark.on("sqlite")
async def test_a_call_that_was_never_awaited_abandons_the_item(invoices, queue):
    await invoices.add()
    with pytest.raises(InvalidInput, match=r"item\.update\(\) was never awaited"):
        async with await invoices.take() as item:
            item.update(stage="paid")
    assert attempts(queue) == [(1, "abandoned")]


async def test_a_workflow_can_be_entered_and_wait_for_a_message(awaited_tray):
    async with awaited_tray.start_workflow() as flow:
        await flow.create_mailbox("inbox")
        receiving = asyncio.create_task(flow.receive("inbox", type=int, wait=20))
        await asyncio.sleep(0.05)
        await awaited_tray.send("inbox", 7, to=flow.id)
        assert (await receiving).body == 7
    assert await awaited_tray.workflows(running=True) == []


async def test_closing_ends_a_wait(awaited_tray, invoices):
    waiting = asyncio.create_task(invoices.take(wait=None))
    await asyncio.sleep(0.05)
    await awaited_tray.close()
    with pytest.raises(InvalidInput, match="closed"):
        await waiting


@pytest.mark.on("sqlite")
async def test_a_tray_refuses_another_loop(invoices):
    await invoices.add()
    with pytest.raises(InvalidInput, match="another event loop"):
        await asyncio.to_thread(asyncio.run, invoices.take())
    assert await invoices.count(status="new") == 1


def test_it_has_every_name_of_worktray():
    assert all(getattr(aio, name).__name__ == name for name in worktray.__all__)
