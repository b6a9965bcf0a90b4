import pytest

import worktray
from tests.support.progress import asking_approval, never
from worktray.blocks import Start


def test_blocks_decide_and_read_the_decision(url, tray, queue):
    first, second = asking_approval(queue), asking_approval(queue)
    with Start(url, token=tray.tokens.create("anna", "approver", groups="finance"), worker="anna") as anna:
        anna.approve_item(first.id, value=3, note="fine")
        anna.reject_item(second.id, "no")
        approval = anna.get_approval(first.id, "amount")
        assert (approval.found, approval.value, approval.by, approval.note) == (True, 3, "anna", "fine")
        assert not anna.get_approval(second.id, "amount").found


@pytest.mark.on("sqlite")
def test_a_block_approves_a_request_that_came_again_only_with_its_version(tray, queue):
    item = asking_approval(queue).approve().update(payload={"amount": 99.5})
    with Start(tray) as blocks:
        assert not blocks.get_question(item.id).found
        queue.take().ask_approval("amount", "Pay 99.5?", of="finance")
        with pytest.raises(worktray.WrongStatus, match="approve with its version"):
            blocks.approve_item(item.id)
        asked = blocks.get_question(item.id)
        assert asked.text == "Pay 99.5?"
        assert asked.earlier["changes"] == [{"field": "payload.amount", "before": 120, "after": 99.5}]
        blocks.approve_item(item.id, version=asked.version)
    assert list(item.refresh().approvals) == ["amount"]


def test_a_step_needs_a_held_item_and_runs_once(tray, queue):
    item = queue.add()
    with Start(tray) as robot:
        with pytest.raises(worktray.NotHolder):
            robot.run_once(item.id, "pay", never)
        robot.pick_work_item("invoices")
        assert robot.run_once(item.id, "pay", max, 1, 2).result == robot.remember(item.id, "read", abs, -2).result == 2
        robot.ask_for_answer(item.id, "reply", timeout="1d", default="nobody")
    assert item.refresh().question.name == "reply"
