import re
import sys

import pytest

from tests.cli.helpers import held
from tests.support.items import actions
from tests.support.progress import stopped_in_a_step


def python(code):
    return [sys.executable, "-S", "-c", code]


def once(cli, holding, code, *more, **options):
    item_id, *claim = holding
    return cli("once", item_id, "pay", *claim, *more, "--", *python(code), **options)


def test_a_program_runs_until_it_has_succeeded_once(cli, queue):
    queue.add()
    holding = held(cli)
    for status in (65, 75):
        assert once(cli, holding, f"raise SystemExit({status})", status=status).out == ""
    assert once(cli, holding, "print('R-77')").out == '"R-77"\n'
    assert "has already got the result" in once(cli, holding, "print('R-78')", status=1).err
    cli("release", *holding)
    assert once(cli, held(cli), "print('R-78')").out == '"R-77"\n'


@pytest.mark.on("sqlite")
@pytest.mark.parametrize("options", [[], ["--remember"]])
def test_a_step_that_is_not_done_leaves_the_one_round_it_open(cli, queue, url, options):
    item = queue.add()
    item_id, *claim = held(cli)
    inner = ["--url", url, "once", item_id, "mail", *claim, *options, "--", *python("raise SystemExit(75)")]
    cli("once", item_id, "pay", *claim, "--", sys.executable, "-m", "worktray", *inner, status=1)
    assert item.refresh().open_steps == ["pay"]


@pytest.mark.on("sqlite")
def test_any_other_failure_leaves_the_step_open(cli, queue):
    item = queue.configure(max_retries=2).add()
    holding = held(cli)
    assert "The step 'pay' stays open" in once(cli, holding, "raise SystemExit(28)", status=28).err
    assert "never finished" in once(cli, holding, "print('again')", status=1).err
    cli("fail", *holding, "--error", "curl timed out")
    assert (item.refresh().status, item.retried_as) == ("abandoned", None)


@pytest.mark.on("sqlite")
@pytest.mark.parametrize(
    ("check", "status", "printed"),
    [("print('R-77')", 0, '"R-77"\n'), ("raise SystemExit(75)", 0, '"again"\n'), ("", 1, ""), ("1 / 0", 1, "")],
)
def test_a_check_settles_the_step_in_the_retry(cli, queue, clock, check, status, printed):
    queue.configure(max_retries=1).add()
    holding, option = held(cli), ["--check", " ".join(f'"{word}"' for word in python(check))]
    once(cli, holding, "raise SystemExit(28)", *option, status=28)
    cli("fail", *holding, "--error", "curl timed out")
    clock.advance(3600)
    assert once(cli, held(cli), "print('again')", *option, status=status).out == printed


@pytest.mark.on("sqlite")
def test_a_remembered_program_may_fail_and_run_again(cli, queue):
    item = queue.add()
    holding = held(cli)
    once(cli, holding, "raise SystemExit(3)", "--remember", status=3)
    assert once(cli, holding, "print(120)", "--remember").out == "120\n"
    assert item.refresh().remembered_steps == ["pay"]


@pytest.mark.on("sqlite")
@pytest.mark.parametrize("check", ["no-such-program", "", "'"])
def test_a_check_that_could_never_run_begins_no_step(cli, queue, check):
    item = queue.add()
    assert once(cli, held(cli), "print(1)", "--check", check, status=1).out == ""
    assert (item.refresh().steps, item.open_steps) == ({}, [])


@pytest.mark.skipif(sys.platform == "win32", reason="It needs SIGKILL.")
@pytest.mark.parametrize("code", ["import os; os.kill(os.getpid(), 9)", "import os; os.write(1, bytes([255]))"])
def test_a_program_whose_outcome_is_unknown_abandons_the_item(cli, queue, code):
    item = queue.add()
    assert "Item 1 is abandoned. It stopped inside the step 'pay'" in once(cli, held(cli), code, status=1).err
    assert item.refresh().open_steps == ["pay"]


def test_a_person_says_which_steps_were_done_and_which_run_again(cli, queue):
    stopped_in_a_step(queue)
    assert "never finished" in cli.refused("retry", 1)
    retry = cli.json("retry", 1, "--done", 'pay={"receipt": 7}')
    assert retry["steps"] == {"read": 120, "pay": {"receipt": 7}}
    assert "needs redo" in cli.refused("update", retry["id"], "--set", "payload=1")
    assert len(cli.json("update", retry["id"], "--set", "payload=1", "--no-redo")["steps"]) == 2
    assert list(cli.json("update", retry["id"], "--redo", "read")["steps"]) == ["pay"]
    assert cli.json("retry", stopped_in_a_step(queue).number, "--redo", "pay")["open_steps"] == []


@pytest.mark.on("sqlite")
def test_a_program_under_run_may_end_its_item_with_a_question(cli, queue, write):
    program = """
        import json, sys, worktray
        item = json.load(sys.stdin)
        worktray.connect().item(item["id"], item["claim"]).ask("reply")
    """
    item = queue.add()
    done = cli("run", "invoices", "--", sys.executable, write("ask.py", program))
    assert (re.search(r"postponed +1 +1", done.out) is not None, done.err) == (True, "")
    assert actions(item) == ["added", "taken", "asked"]
