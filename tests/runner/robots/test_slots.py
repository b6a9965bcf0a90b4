"""Async handlers and `--concurrency` under `worktray run`."""

import sys
from pathlib import Path

import pytest

from tests.cli.helpers import press
from tests.support.needs import eventually
from worktray.runner.robots import supervisor

pytestmark = pytest.mark.on("sqlite")

# An item's payload says how long its work takes.
ROBOT = """
import asyncio, contextlib, functools, time

def plain(item, *session):
    open(f"began-{item.number}", "w").close()
    for _ in range(int(item.payload * 20)):
        time.sleep(0.05)

async def awaited(item, *session):
    open(f"began-{item.number}", "w").close()
    await asyncio.sleep(item.payload)
    await item.update(stage="awaited")
    return session

@functools.wraps(awaited)
def decorated(item, *session):
    return awaited(item, *session)

@contextlib.asynccontextmanager
async def log_in():
    yield "portal"

def hang():
    time.sleep(600)

@contextlib.contextmanager
def never_log_out():
    yield
    hang()
"""
SLEEP = (
    "import json, sys, time; i = json.load(sys.stdin); open(f'began-{i[\"number\"]}', 'w'); time.sleep(i['payload'])"
)
KINDS = {
    "plain": ["robot.py:plain"],
    "awaited": ["robot.py:awaited"],
    "program": ["--", sys.executable, "-S", "-c", SLEEP],
}


@pytest.fixture(autouse=True)
def robot(write):
    write("robot.py", ROBOT)


@pytest.mark.parametrize(("handler", "slots"), [("awaited", 1), ("decorated", 1), ("decorated", 4)])
def test_an_async_handler_runs_with_an_async_session(cli, queue, handler, slots):
    queue.add_many([{"payload": 0}] * 9)
    done = cli("run", "invoices", f"robot.py:{handler}", "--session", "robot.py:log_in", "--concurrency", slots)
    assert ("made 9 attempts" in done.out, done.err) == (True, "")
    assert [(item.status, item.stage, item.result) for item in queue.scan()] == [("success", "awaited", ["portal"])] * 9


@pytest.mark.parametrize("robot_kind", ["plain", "awaited"])
def test_a_slot_past_the_time_limit_costs_the_other_slots_no_item(cli, queue, robot_kind):
    queue.configure(time_limit=3).add_many([{"payload": 600}] + [{"payload": 0.1}] * 70)
    cli("run", "invoices", "--concurrency", 3, *KINDS[robot_kind], status=1)
    assert [item.status for item in queue.scan()] == ["abandoned"] + ["success"] * 70


@pytest.mark.parametrize("robot_kind", KINDS)
def test_a_second_ctrl_c_abandons_the_item_of_every_slot(start, queue, robot_kind):
    queue.add_many([{"payload": 600}] * 4)
    run = start("run", "invoices", "--concurrency", 3, *KINDS[robot_kind])
    eventually(lambda: len(list(Path().glob("began-*"))) == 3)
    press("Ctrl-C", run)
    run.stderr.readline()
    press("Ctrl-C", run)
    out, err = run.communicate()
    assert ("made 3 attempts" in out, "Traceback" in err) == (True, False)
    assert [item.status for item in queue.scan()] == ["abandoned"] * 3 + ["new"]


def test_a_robot_that_hangs_in_its_login_is_killed_and_its_item_is_put_back(cli, queue):
    item = queue.configure(time_limit=0.5).add(0)
    done = cli("run", "invoices", "robot.py:plain", "--session", "robot.py:hang", status=1)
    assert "Item 1 was not begun, and is put back." in done.err
    assert (item.refresh().status, item.attempt) == ("new", 1)


def test_a_robot_that_hangs_in_its_logout_is_killed(cli, queue, monkeypatch):
    item = queue.add(0)
    watch = supervisor.Supervisor.watch

    def watch_impatiently_after_the_item(self):
        if item.refresh().status == "success":
            monkeypatch.setattr(supervisor, "START_OR_EXIT_SECONDS", 0)
        return watch(self)

    monkeypatch.setattr(supervisor.Supervisor, "watch", watch_impatiently_after_the_item)
    words = ["run", "invoices", "robot.py:plain", "--session", "robot.py:never_log_out"]
    assert "of importing, logging out or exiting" in cli("--timeout", 0.5, *words, status=1).err
