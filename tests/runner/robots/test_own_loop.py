"""Programs that take their own items, with and without `takes_items`."""

import os
import sys
from pathlib import Path

import pytest

from tests.cli.helpers import press
from tests.support.needs import eventually

pytestmark = pytest.mark.on("sqlite")

SUITE = """
    *** Settings ***
    Library    worktray.blocks.Keywords
    Library    OperatingSystem

    *** Tasks ***
    Pay two invoices
        FOR    ${_}    IN RANGE    2
            ${got} =    Get Task From Queue    invoices    error_on_no_tasks=False
            IF    not $got.name    BREAK
            Append To File    ledger.txt    ${got.name}${SPACE}
            Modify Task    ${got.task_guid}    status=Success
        END
"""
ROBOT_FRAMEWORK = [sys.executable.replace("\\", "/"), "-m", "robot", "--output", "NONE", "pay.robot"]
TABLE = f"[queues.invoices.robot]\nprogram = {ROBOT_FRAMEWORK!r}\n"


def script(source):
    return "--", sys.executable, "-c", f"import os, time, worktray\nq = worktray.connect().queue('invoices')\n{source}"


def statuses(queue):
    return [item.status for item in queue.scan()]


def test_a_suite_is_started_until_the_work_is_done(cli, queue, write):
    write("pay.robot", SUITE)
    write("worktray.toml", TABLE + "takes_items = true")
    queue.add_many({"name": name} for name in "ABC")
    assert "Ended, with 3 success" in cli("up", "--once").err
    assert (Path("ledger.txt").read_text(), statuses(queue)) == ("A B C ", ["success"] * 3)


def test_a_suite_that_was_handed_an_item_is_refused_a_take_and_gets_no_other(cli, tray, queue, write):
    write("pay.robot", SUITE)
    write("worktray.toml", TABLE)
    queue.add_many({"name": name} for name in "ABC")
    cli("up", "--once", status=1)
    assert (Path("ledger.txt").exists(), statuses(queue)) == (False, ["abandoned", "new", "new"])
    assert "takes_items = true" in queue.find(name="A")[0].error
    assert "takes_items = true" in tray.alerts()[0].text


@pytest.mark.parametrize("taking", ["q.take_many(2)", "q.process(print)"])
def test_hiding_the_refusal_makes_no_success(cli, tray, queue, taking):
    queue.add_many([{}] * 3)
    other = tray.create_queue("mail").add()
    source = f"worktray.connect().queue('mail').take().succeed()\ntry: {taking}\nexcept worktray.NotAllowed: pass"
    assert "--takes-items" in cli("run", "invoices", *script(source), status=1).err
    assert (statuses(queue), other.refresh().status) == (["abandoned", "new", "new"], "success")


def test_what_a_program_holds_at_its_exit_is_abandoned_and_counts_as_a_failure(cli, queue):
    queue.add_many([{}] * 3)
    done = cli("run", "invoices", "--takes-items", "--max-failures", 2, *script("q.take(); os._exit(0)"), status=1)
    assert "Stopped after 2" in done.err
    assert statuses(queue) == ["abandoned", "abandoned", "new"]
    assert "exited with status 0, and did not say" in queue.find(status="abandoned")[0].error


def test_a_program_is_not_started_without_work_nor_again_if_it_takes_nothing(cli, queue):
    program = "--", sys.executable, "-S", "-c", "open('starts', 'a').write('x')"
    assert "Nothing was done" in cli("run", "invoices", "--takes-items", *program).out
    item = queue.add()
    assert "worked on no item" in cli("run", "invoices", "--takes-items", *program, status=1).err
    assert (Path("starts").read_text(), item.refresh().status) == ("x", "new")


def test_ctrl_c_lets_the_program_finish_its_item_and_gives_it_no_other(start, queue):
    first, second = queue.add(), queue.add()
    source = """
while item := q.take():
    while not os.path.exists(worktray.client.supervised.current.stop_file): time.sleep(0.02)
    item.succeed()"""
    running = start("run", "invoices", "--takes-items", *script(source))
    eventually(lambda: first.refresh().status == "in_progress", 40)
    press("Ctrl-C", running)
    assert (running.wait(40), first.refresh().status, second.refresh().status) == (0, "success", "new")


@pytest.mark.skipif(os.name == "nt", reason="needs signals")
def test_the_items_of_a_program_whose_robot_is_killed_are_abandoned_at_once(cli, queue):
    item = queue.add()
    cli("run", "invoices", "--takes-items", *script("i = q.take(); os.kill(os.getppid(), 9); time.sleep(60)"), status=1)
    assert (item.refresh().status, "SIGKILL" in item.error) == ("abandoned", True)


def test_options_that_such_a_program_decides_itself_are_refused(cli, queue, write):
    assert "limit: a program" in cli.refused("run", "invoices", "--takes-items", "--limit", 1, *script(""))
    write("robot.py", "def pay(item): pass")
    assert "for a program" in cli.refused("run", "invoices", "--takes-items", "robot.py:pay")
