import re
import sys

import pytest

from tests.cli.helpers import held
from tests.support.items import actions
from tests.support.progress import stopped_in_a_step


def once(cli, holding, code, **options):
    item_id, *claim = holding
    return cli("once", item_id, "pay", *claim, "--", sys.executable, "-S", "-c", code, **options)


def test_a_program_runs_until_it_has_succeeded_once(cli, queue):
    queue.add()
    holding = held(cli)
    assert once(cli, holding, "raise SystemExit(65)", status=65).out == ""
    assert once(cli, holding, "print('R-77')").out == once(cli, holding, "print('R-78')").out == '"R-77"\n'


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
