"""Approvals for whoever opens the database, or has the group. Who may approve is in tests/server/calls."""

import pytest

import worktray
from tests.support.items import actions, attempts, notes
from tests.support.progress import FORM, asking, asking_approval, never, stopped_in_a_step


@pytest.fixture
def approver(kind, url, tray):
    token = tray.tokens.create("anna", "approver", groups=["finance", "legal"])
    with worktray.connect(url, token=token, worker="anna") as connected:
        yield connected


def test_a_payment_waits_for_its_approval_and_is_made_once(queue, approver):
    read, paid = [], []

    def pay(item):
        invoice = item.once("read", lambda: read.append(item.name) or item.payload)
        if invoice["amount"] > 10_000 and "amount" not in item.approvals:
            return item.ask_approval("amount", f"Pay {invoice['amount']}?", of="finance", timeout="3d")
        return item.once("pay", lambda: paid.append(item.name) or "receipt")

    large, _ = queue.add({"amount": 12_000}, name="large"), queue.add({"amount": 5}, name="small")
    assert (queue.process(pay).postponed, paid) == (1, ["small"])
    (waiting,) = approver.questions()
    assert (waiting, waiting.question.text, waiting.question.of) == (large, "Pay 12000?", "finance")
    assert round((waiting.question.timeout_at - waiting.question.asked_at).total_seconds() / 3600) == 3 * 24

    assert waiting.approve(note="as ordered").status == "new"
    assert (queue.process(pay).success, read, paid) == (1, ["large", "small"], ["small", "large"])
    approval = large.refresh().approvals["amount"]
    assert (approval.value, approval.by, approval.note, large.answers) == (None, "anna", "as ordered", {})
    assert actions(large) == ["added", "taken", "step done", "asked", "approved", "taken", "step done", "success"]


def test_a_rejection_is_a_settled_business_failure_that_only_a_person_retries(queue, approver):
    queue.configure(max_retries=3, retry_on="failed_business")
    item = approver.item(asking_approval(queue).id)
    for reason in ("", "  ", None):
        with pytest.raises(worktray.InvalidInput, match="a rejection needs a reason"):
            item.reject(reason)
    item.reject("never ordered")
    assert (item.status, item.settled, item.approvals) == ("failed_business", True, {})
    assert item.error == "Rejected: never ordered"
    assert (queue.retry_all("failed_business"), attempts(queue)) == (0, [(1, "failed_business")])
    with pytest.raises(worktray.WrongStatus, match=r"was rejected by anna at .*: never ordered"):
        item.approve()

    queue.find()[0].retry()
    assert queue.take().approvals == {}


def test_a_second_decision_is_told_the_first_and_never_reaches_the_next_question(queue, approver):
    item = asking_approval(queue)
    first, second = approver.item(item.id), approver.item(item.id)
    first.approve()
    queue.take().ask_approval("contract", "Sign?", of="legal")
    for decide in (second.approve, lambda: second.reject("no")):
        with pytest.raises(worktray.WrongStatus, match="the approval 'amount' was approved by anna"):
            decide()
    assert (list(item.refresh().approvals), item.question.name) == (["amount"], "contract")


def test_a_value_that_breaks_the_form_leaves_the_approval_open(queue, approver):
    item = approver.item(asking_approval(queue, form=FORM).id)
    for value in (None, {"days": "three"}):
        with pytest.raises(worktray.InvalidInput, match="breaks the form of 'amount'"):
            item.approve(value)
    assert item.approve({"days": 3}).approvals["amount"].value == {"days": 3}


def test_a_message_cannot_be_approved(queue, tray):
    with pytest.raises(worktray.WrongStatus, match="has asked for no approval"):
        asking(queue).approve()


def test_a_second_question_of_the_same_name_needs_its_own_approval(queue, approver):
    approver.item(asking_approval(queue).id).approve()
    assert queue.take().ask_approval("amount", "Pay 1,000,000?", of="finance").approvals == {}


CHANGES = {
    "payload": lambda queue, item: item.update(payload={"amount": 9}),
    "name": lambda queue, item: item.update(name=f"INV-{item.number}"),
    "bulk payload": lambda queue, item: queue.update_all({"payload": {"amount": 9}}),
    "new file": lambda queue, item: item.attach("other.pdf", content=b"1"),
    "replaced file": lambda queue, item: item.attach("invoice.pdf", content=b"2"),
    "removed file": lambda queue, item: item.detach("invoice.pdf"),
}
INVOICE = [{"name": "invoice.pdf", "content": b"1"}]


def approved(queue, approver):
    item = asking_approval(queue, files=INVOICE)
    approver.item(item.id).approve()
    return item


def test_any_change_voids_an_approval(queue, approver):
    by_holder = {
        "checkpoint": lambda queue, item: queue.take().update(payload=9).release(),
        "ending": lambda queue, item: queue.take().release(payload=9),
        "retry": lambda queue, item: queue.take().fail("down").retry(payload=9),
        "renamed": lambda queue, item: queue.take().release(name="other"),
        "forced": lambda queue, item: item.release(force=True, payload=9),
    }
    for name, change in (CHANGES | by_holder).items():
        item = approved(queue, approver)
        change(queue, item)
        assert queue.take().succeed().approvals == {}, name
        assert "approval void" in actions(item)
        queue.delete_all(status="success")


def test_a_holder_sees_that_its_own_file_has_voided_the_approval(queue, approver):
    approved(queue, approver)
    held = queue.take()
    held.attach("invoice.pdf", content=b"2")
    assert held.approvals == {}


def test_what_changes_neither_name_nor_payload_nor_files_leaves_an_approval_and_retries_carry_it(queue, approver):
    item = approved(queue, approver)
    item.update(priority="high", remarks="urgent", payload=item.payload, name=item.name)
    item.attach("invoice.pdf", content=b"1")
    queue.take().fail("down").retry()
    assert list(queue.take().approvals) == ["amount"]


def test_any_change_withdraws_an_open_approval_and_the_robot_asks_again(queue, approver):
    for name, change in CHANGES.items():
        item = asking_approval(queue, files=INVOICE, timeout="1d")
        seen = approver.item(item.id)
        change(queue, item)
        assert (approver.questions(), item.refresh().status) == ([], "new"), name
        assert "approval withdrawn" in actions(item)
        queue.take().ask_approval("amount", "Pay 9?", of="finance")
        with pytest.raises(worktray.WrongStatus, match=r"was withdrawn at .*, because the .* changed"):
            seen.approve()
        assert list(seen.refresh().approve().approvals) == ["amount"]
        item.delete()


def test_a_redo_voids_an_approval_and_withdraws_one_that_is_open(queue, approver):
    item = queue.add()

    def ask():
        held = queue.take()
        held.once("read", lambda: 1)
        return held.ask_approval("amount", "Pay 1?", of="finance")

    seen = approver.item(ask().id)
    assert (item.update(redo="read").status, item.question) == ("new", None)
    with pytest.raises(worktray.WrongStatus, match="was withdrawn"):
        seen.approve()

    approver.item(ask().id).approve()
    assert list(item.update(redo=[]).approvals) == ["amount"]
    assert item.update(redo=["read"]).approvals == {}
    assert "amount: steps are to run again" in notes(item)


@pytest.mark.parametrize("ending", ["release", "postpone", "succeed"])
def test_force_withdraws_the_question_and_gives_no_answer(queue, tray, approver, ending):
    item = asking_approval(queue, timeout="1d")
    getattr(item, ending)(force=True, note="wrong group")
    assert (item.approvals, item.question, tray.questions(), queue.count(postponed="asking")) == ({}, None, [], 0)
    with pytest.raises(worktray.WrongStatus, match="was withdrawn"):
        approver.item(item.id).approve()


def test_answers_and_decisions_are_on_record_and_a_robots_steps_are_not(tray, queue, approver):
    asking(queue).answer("reply", 7)
    queue.take().once("read", int)
    approver.item(asking_approval(queue).id).approve(3, note="as ordered")
    approver.item(asking_approval(queue).id).reject("no")
    entries = [entry for entry in tray.audit(queue="invoices") if entry.items]
    assert [(each.action, each.who.split()[0], each.note, each.after["question"]) for each in entries] == [
        ("answered", "robot-1", None, "reply"),
        ("approved", "anna", "as ordered", "amount"),
        ("rejected", "anna", "no", "amount"),
    ]


def test_a_backup_keeps_groups_questions_approvals_and_steps(tray, queue, approver, tmp_path):
    approver.item(asking_approval(queue).id).approve()
    held = queue.take()
    held.once("read", int)
    held.ask("reply", timeout="1d")
    tray.backup(tmp_path / "backup.db")
    with worktray.connect(tmp_path / "backup.db") as restored:
        assert [item.to_dict() for item in restored.questions()] == [held.to_dict()]
        assert restored.tokens.list()[-1].groups == ["finance", "legal"]


@pytest.mark.parametrize("is_retried", [False, True])
def test_a_cut_off_robot_cannot_pay_a_file_that_was_replaced_meanwhile(queue, clock, approver, is_retried):
    queue.configure(max_retries=int(is_retried), retry_on=["abandoned"])
    item = asking_approval(queue, files=[{"name": "invoice.pdf", "content": b"120"}])
    approver.item(item.id).approve()
    held = queue.take(lease=60)
    clock.advance(61)
    item.attach("invoice.pdf", content=b"99999")
    with pytest.raises(worktray.NotHolder):
        held.update(stage="paying")
    with pytest.raises(worktray.NotHolder):
        held.once("pay", never)


def test_a_cut_off_robot_goes_on_after_a_new_file_that_voids_nothing(queue, clock):
    item, held = queue.add(), queue.take(lease=60)
    held.once("read", lambda: 120)
    clock.advance(61)
    item.attach("screenshot.png", content=b"png")
    assert held.once("pay", lambda: "paid") == "paid"


@pytest.mark.on("server")
@pytest.mark.parametrize("change", ["step", "file"])
def test_withdrawing_a_retry_does_not_let_its_author_approve(url, tray, queue, change):
    item = stopped_in_a_step(queue)
    item.attach("invoice.pdf", content=b"120")
    with worktray.connect(url, token=tray.tokens.create("olga", "operator", groups="finance")) as olga:
        if change == "step":
            olga.item(item.id).retry(done={"pay": 9000})
        else:
            olga.item(item.id).retry(redo="pay").attach("invoice.pdf", content=b"9000", redo=[])
        item.release(force=True, redo=[] if change == "step" else "pay")
        queue.take().ask_approval("amount", "Pay 9000?", of="finance")
        with pytest.raises(worktray.NotAllowed, match="somebody else must approve"):
            olga.item(item.id).approve()
