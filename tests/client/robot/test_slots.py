"""`process(concurrency=n)`."""

import asyncio
import signal
import threading
import time
from contextlib import contextmanager, nullcontext
from datetime import timedelta

import pytest

from tests.support.commits import Commits
from tests.support.items import actions, add_named, attempts, raising
from tests.support.leases import LEASE, outlast_a_lease, renew_often
from worktray import Counts, InvalidInput, TooManyFailures

pytestmark = pytest.mark.plain_only  # its async handlers make blocking calls


async def do_nothing(item):
    pass


def test_plain_handlers_run_side_by_side_each_in_the_thread_of_its_own_session(queue):
    queue.add_many([{}] * 8)
    together, logouts = threading.Barrier(4, timeout=20), []

    @contextmanager
    def login():
        yield (thread := threading.current_thread())
        logouts.append(threading.current_thread() is thread)

    def handle(item, thread):
        assert threading.current_thread() is thread
        together.wait()

    assert queue.process(handle, session=login, concurrency=4) == Counts(success=8)
    assert logouts == [True] * 4


def test_slots_end_their_items_and_take_the_next_in_one_commit(queue, monkeypatch):
    queue.add_many({"payload": number} for number in range(64))
    commits = Commits(monkeypatch)

    async def double(item):
        return item.payload * 2

    assert queue.process(double, concurrency=16, limit=64) == Counts(success=64)
    assert commits.count == 5
    assert [item.result for item in queue.scan()] == list(range(0, 128, 2))


def test_each_slot_stores_its_own_result(queue):
    results = ["text", '"quoted"', "null", "", "ü\n\\", 0, False, 2**70, 1.5, [], {"b": [None], "a": {}}, "x" * 70_000]
    queue.add_many({"payload": number} for number in range(2 * len(results)))

    async def handle(item):
        if item.payload < len(results):
            return results[item.payload]
        return await item.succeed(results[item.payload - len(results)])

    queue.process(handle, concurrency=len(results))
    assert [repr(item.result) for item in queue.scan()] == list(map(repr, results * 2))


def test_no_slot_waits_for_a_slower_one_and_nothing_is_taken_ahead(queue):
    queue.add_many({"payload": number} for number in range(10))
    held, rest_is_done = [], asyncio.Event()

    async def handle(item):
        held.append(queue.count(status="in_progress"))
        if item.payload == 0:
            await asyncio.wait_for(rest_is_done.wait(), 20)
        if item.payload == 9:
            rest_is_done.set()

    assert queue.process(handle, concurrency=2) == Counts(success=10)
    assert max(held) == 2


def test_a_refused_ending_does_not_touch_the_other_slots(tray, queue):
    add_named(queue, "ABCDEF")

    async def lose_b(item):
        if item.name == "B":
            tray.item(item.id).fail("cancelled", business=True, force=True)

    assert queue.process(lose_b, concurrency=3) == Counts(success=5, in_progress=1)
    assert queue.count(status="success") == 5


def test_idle_slots_take_up_work_that_comes_while_another_is_busy(queue):
    queue.add("first")
    together = asyncio.Barrier(4)

    async def handle(item):
        if item.payload == "first":
            await asyncio.sleep(0.05)
            queue.add_many([{}] * 3)
        await asyncio.wait_for(together.wait(), 20)

    assert queue.process(handle, concurrency=4) == Counts(success=4)


def test_they_wait_for_work_for_as_long_as_they_are_told(queue):
    queue.add(not_before=timedelta(seconds=0.2))
    assert queue.process(do_nothing, concurrency=4, wait=None, limit=1).success == 1
    assert queue.process(do_nothing, concurrency=4, wait=0.05).total == 0
    assert queue.process(do_nothing, concurrency=4, wait=None, until=timedelta(seconds=0.1)).total == 0


def test_a_rate_is_no_reason_to_stop(queue):
    queue.configure(rate="2/1s").add_many([{}] * 3)
    assert queue.process(do_nothing, concurrency=4) == Counts(success=3)


@pytest.mark.on("sqlite")
def test_limit_counts_across_the_slots(queue):
    *_, last = add_named(queue, "ABCDEFGH")
    assert [queue.process(do_nothing, concurrency=3, limit=limit).total for limit in (0, 2, 5)] == [0, 2, 5]
    assert actions(last) == ["added"]


@pytest.mark.on("sqlite")
def test_stop_is_asked_while_they_wait(queue):
    began = time.monotonic()
    assert queue.process(do_nothing, concurrency=2, wait=None, stop=lambda: time.monotonic() > began + 0.1).total == 0


@pytest.mark.on("sqlite")
def test_failures_count_across_the_slots(queue):
    queue.add_many([{}] * 20)
    with pytest.raises(TooManyFailures):
        queue.process(raising(TimeoutError), concurrency=3, max_failures=4)
    assert 4 <= queue.count(status="failed_application") <= 6
    assert queue.count(status="in_progress") == 0


@pytest.mark.on("sqlite")
def test_after_a_failed_login_the_others_finish_their_items_and_take_no_more(queue):
    add_named(queue, "ABC")
    started, refused = asyncio.Event(), asyncio.Event()

    async def refuse():
        await started.wait()
        refused.set()
        raise PermissionError

    async def handle(item, _):
        started.set()
        await refused.wait()

    logins = iter([nullcontext(), refuse()])
    with pytest.raises(PermissionError):
        queue.process(handle, session=lambda: next(logins), concurrency=2)
    assert attempts(queue) == [(1, "success"), (1, "new"), (1, "new")]


def test_a_handler_that_blocks_the_loop_costs_the_others_no_lease(queue, database_url, clock, monkeypatch):
    renew_often(monkeypatch)
    add_named(queue, "ABC")

    async def handle(item):
        if item.name == "A":
            outlast_a_lease(database_url, clock)

    assert queue.process(handle, concurrency=3, lease=LEASE, limit=3) == Counts(success=3)
    assert [actions(item) for item in queue.scan(status="success")] == [["added", "taken", "success"]] * 3


@pytest.mark.on("sqlite")
@pytest.mark.parametrize("concurrency", [0, -1, 1.5, "many", None, 100_000])
def test_a_bad_concurrency_is_refused_and_takes_no_item(queue, concurrency):
    item = queue.add()
    with pytest.raises(InvalidInput, match="concurrency"):
        queue.process(do_nothing, concurrency=concurrency)
    assert actions(item) == ["added"]


HANDLERS = {
    "async": "async def handle(item, _): started(); await asyncio.Event().wait()",
    "plain": "def handle(item, _):\n    started()\n    while item.is_held: time.sleep(0.01)",
    "stuck": "def handle(item, _):\n    try: started(); time.sleep(600)\n    finally: time.sleep(600)",
}


@pytest.mark.on("sqlite")
@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="Windows cannot send Ctrl-C to one process.")
@pytest.mark.parametrize("handler", HANDLERS)
def test_ctrl_c_abandons_the_item_of_each_slot(queue, start_robot, handler):
    queue.add_many([{}] * 4)
    robot = start_robot(f"""
import asyncio, contextlib, os, signal, time
signal.signal(signal.SIGINT, signal.default_int_handler)
def started(): os.write(1, b"started\\n")
@contextlib.contextmanager
def login(): yield; os.write(1, b"out\\n")
{HANDLERS[handler]}
try: queue.process(handle, session=login, concurrency=3)
except KeyboardInterrupt: print("interrupted")
""")
    assert [robot.stdout.readline() for _ in range(3)] == ["started\n"] * 3
    robot.send_signal(signal.SIGINT)
    assert robot.stdout.read().split() == ["out"] * (0 if handler == "stuck" else 3) + ["interrupted"]
    assert attempts(queue) == [(1, "abandoned")] * 3 + [(1, "new")]


def test_results_that_share_a_statement_are_stored_as_they_were_given(queue):
    results = ["R-77", "12", True, {"z": 1, "a": [None]}] * 5
    queue.add_many({"payload": index} for index in range(len(results)))

    async def handle(item):
        return results[item.payload]

    queue.process(handle, concurrency=4)
    assert [repr(item.result) for item in queue.scan()] == [*map(repr, results)]
