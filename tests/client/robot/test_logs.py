"""What `process` collects for an item's log."""

import asyncio
import logging
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from tests.support.commits import Commits
from tests.support.needs import eventually

on_sqlite = pytest.mark.on("sqlite")
log = logging.getLogger("robot_with_a_log")
log.setLevel(logging.DEBUG)
log.propagate = False


def texts(item):
    return [line.text for line in item.read_log()]


@pytest.mark.parametrize("ending", ["return", "raise", "release", "ask", "succeed"])
def test_the_log_has_the_handlers_records_however_the_item_ends(queue, ending):
    item = queue.add()

    @contextmanager
    def session():
        log.info("login")
        yield
        log.info("logout")

    def handle(item, _):
        log.debug("too fine")
        log.info("paying %d", 120)
        if ending in ("release", "ask", "succeed"):
            item.ask("rate") if ending == "ask" else getattr(item, ending)()
        log.error("last")
        if ending == "raise":
            raise TimeoutError

    queue.process(handle, session=session, limit=1)
    assert [(line.level, line.text) for line in item.read_log()] == [("INFO", "paying 120"), ("ERROR", "last")]
    assert abs(item.read_log()[0].at - item.created_at).total_seconds() < 60


@pytest.mark.parametrize("is_async", [False, True])
def test_no_line_lands_on_another_slots_item(queue, is_async):
    queue.add_many({"name": f"INV-{number}"} for number in range(12))
    together = (asyncio if is_async else threading).Barrier(4)

    def plain(item):
        for _ in range(2):
            log.info(item.name)
            together.wait()
        (stray := threading.Thread(target=log.info, args=["whose?"])).start()
        stray.join()

    async def awaited(item):
        log.info(item.name)
        await together.wait()
        await asyncio.create_task(asyncio.to_thread(log.info, item.name))

    assert queue.process(awaited if is_async else plain, concurrency=4).success == 12
    assert all(texts(item) == [item.name] * 2 for item in queue.scan())


@on_sqlite
@pytest.mark.plain_only
def test_a_lone_robot_also_gets_the_lines_of_its_threads(queue):
    item = queue.add()
    with ThreadPoolExecutor() as pool:
        queue.process(lambda item: pool.submit(log.info, "from a thread").result())
    assert texts(item) == ["from a thread"]


@on_sqlite
def test_odd_records_are_kept_and_change_no_outcome(queue, monkeypatch):
    monkeypatch.setattr(logging, "raiseExceptions", False)
    monkeypatch.setattr(log, "handlers", [])  # pytest's own handlers cannot report such text
    item = queue.add()

    def handle(item):
        log.info("%d", "no number")
        log.info("a\0\udc80")
        log.error("lost", exc_info=ValueError("why"))

    assert queue.process(handle).success == 1
    assert texts(item) == ["%d", r"a\x00\udc80", "lost\nValueError: why"]


@on_sqlite
def test_process_leaves_logging_and_the_streams_as_they_were(queue):
    def state():
        return logging.root.level, list(logging.root.handlers), sys.stdout, sys.stderr

    item, before, seen = queue.add(), state(), []
    queue.process(lambda item: seen.append(state()) or logging.getLogger("not_enabled").info("quiet") or print("out"))
    assert (seen, texts(item)) == ([before], [])


def test_a_running_items_log_can_be_followed(queue, other_tray):
    item = other_tray.item(queue.add().id)

    def handle(_):
        for count in (1, 2):
            log.info("line %d", count)
            eventually(lambda count=count: len(item.read_log()) == count)

    assert queue.process(handle, lease=0.3).success == 1
    assert texts(item) == ["line 1", "line 2"]


@on_sqlite
def test_each_line_of_a_secret_is_hidden(key, queue):
    item = queue.add(secret={"tans": "481516\n234299", "pin": "tiger7\n"})
    queue.process(lambda item: [log.info(line) for value in item.secret.values() for line in value.split()])
    assert texts(item) == ["[secret]"] * 3


@on_sqlite
def test_the_items_secret_is_hidden_before_a_line_is_cut(key, queue):
    item = queue.add(secret="the-items-pin")
    queue.process(lambda item: log.info("%s%s%s", "x" * 15_945, item.secret, "x" * 40_000))
    assert "the" not in texts(item)[0]
    assert "characters are missing" in texts(item)[0]


@pytest.mark.parametrize("slots", [1, 4])
def test_lines_cost_no_commit(queue, monkeypatch, slots):
    commits, counts = Commits(monkeypatch), []

    async def handle(item):
        for number in range(item.payload):
            log.info("line %d", number)
        await together.wait()

    for lines in (0, 10):
        together = asyncio.Barrier(slots)
        queue.add_many([{"payload": lines}] * 8)
        before = commits.count
        assert queue.process(handle, concurrency=slots, lease=None, limit=8).success == 8
        counts.append(commits.count - before)
    assert counts[1] <= counts[0]
    assert [len(item.read_log()) for item in queue.scan()] == [0] * 8 + [10] * 8


def test_lines_travel_with_steps_and_checkpoints_and_with_an_ending_that_comes_too_late(queue, other_tray):
    item, seen = other_tray.item(queue.add().id), []

    def handle(held):
        log.info("before the step")
        held.once("pay", lambda: seen.append(texts(item)))
        log.info("before the checkpoint")
        held.update(stage="paid")
        seen.append(texts(item))
        item.abandon("stop", force=True)
        log.info("too late")

    queue.process(handle, lease=None)
    assert seen == [["before the step"], ["before the step", "before the checkpoint"]]
    assert texts(item) == [*seen[1], "too late"]


def test_a_robot_that_logs_without_end_still_succeeds(queue):
    item = queue.add()
    assert queue.process(lambda item: [log.info("%04d %s", n, "x" * 1019) for n in range(2000)] and None).success == 1
    assert [text[:4] for text in texts(item)][31:34] == ["0031", "[...", "1776"]
