"""An approval is for what the approver saw, whoever corrects the item and whenever."""

import pytest

import worktray
from tests.support.items import actions
from tests.support.progress import asking, asking_approval, import_amount, never


@pytest.fixture
def anna(url, tray):
    with worktray.connect(url, token=tray.tokens.create("anna", "approver", groups="finance"), worker="anna") as anna:
        yield anna


class Payer:
    """A robot that pays only what was approved. With `reads`, it works from a stored step."""

    def __init__(self, reads=None):
        self.paid, self._reads = [], reads

    def __call__(self, item):
        amount = item.payload["Amount"]
        if self._reads:
            amount = getattr(item, self._reads)("read", lambda: amount)
        if "amount" not in item.approvals:
            return item.ask_approval("amount", f"Pay {amount} for {item.name}?", of="finance")
        return item.once("pay", lambda: self.paid.append((item.name, amount)))


def texts(tray):
    return [item.question.text for item in tray.questions()]


def listed(changes):
    return [(each.field, each.before, each.after) for each in changes]


@pytest.mark.parametrize("reads", [None, "remember"])
def test_nobody_is_asked_about_the_old_amount(queue, anna, reads):
    item, pay = queue.add({"Amount": 12_000}, name="INV-1"), Payer(reads)
    queue.process(pay)
    item.update(payload={"Amount": 99_000})
    assert texts(anna) == []
    queue.process(pay)
    assert (texts(anna), anna.item(item.id).question.earlier) == (["Pay 99000 for INV-1?"], None)


def test_a_renamed_item_is_not_paid_under_the_old_approval(queue, anna):
    item, pay = queue.add({"Amount": 5}, name="INV-1"), Payer()
    queue.process(pay)
    anna.item(item.id).approve()
    item.update(name="INV-2")
    queue.process(pay)
    assert (pay.paid, texts(anna)) == ([], ["Pay 5 for INV-2?"])


def test_a_cut_off_robot_cannot_pay_an_item_that_was_renamed_meanwhile(queue, clock, anna):
    item = asking_approval(queue)
    anna.item(item.id).approve()
    held = queue.take(lease=60)
    clock.advance(61)
    item.update(name="INV-2")
    with pytest.raises(worktray.NotHolder):
        held.once("pay", never)


def test_a_correction_that_also_postpones_keeps_the_robot_away_until_then(queue):
    item = asking_approval(queue).update(payload=1, not_before="2200-01-01T00:00Z")
    assert (item.status, item.question, queue.take()) == ("postponed", None, None)


def test_a_question_to_a_program_stays_open(queue):
    item = asking(queue).update(payload=1, name="other")
    assert (item.status, item.question.name, bool(item.question.changed_at)) == ("postponed", "reply", True)
    assert item.answer("reply", 7).answers["reply"].value == 7


def test_a_request_that_comes_again_shows_the_decision_and_what_has_changed(queue, anna):
    files = [{"name": "a.pdf", "content": b"1"}, {"name": "same.pdf", "content": b"1"}]
    item, pay = queue.add({"Amount": 5, "lines": [1, 2]}, name="INV-1", files=files), Payer("remember")
    queue.process(pay)
    anna.item(item.id).approve(note="as ordered")
    queue.take().update(payload={"Amount": 6, "lines": [1, 3], "to": "Ada"}).release()  # a robot's change counts too
    item.update(name="INV-2")
    for name, content in (("a.pdf", b"2"), ("same.pdf", b"1")):
        item.attach(name, content=content)
    queue.process(pay)

    earlier = anna.item(item.id).question.earlier
    assert (earlier.approved, earlier.by, earlier.note, earlier.text) == (
        True,
        "anna",
        "as ordered",
        "Pay 5 for INV-1?",
    )
    *values, (file, was, now), step = listed(earlier.changes)
    assert values == [
        ("name", "INV-1", "INV-2"),
        ("payload.Amount", 5, 6),
        ("payload.lines.1", 2, 3),
        ("payload.to", None, "Ada"),
    ]
    assert (file, was != now, step) == ("files.a.pdf", True, ("steps.read", 5, 6))


def test_a_rejected_item_that_is_retried_as_it_was_says_so(queue, anna):
    item = asking_approval(queue)
    anna.item(item.id).reject("never ordered")
    retry = item.retry()
    queue.take().ask_approval("amount", "Pay 120?", of="finance")
    earlier = anna.item(retry.id).question.earlier
    assert (earlier.approved, earlier.note, earlier.changes) == (False, "never ordered", [])


@pytest.mark.parametrize("reads", [None, "remember"])
@pytest.mark.parametrize("is_approved", [False, True])
def test_a_file_corrects_a_row_that_waits(queue, anna, tmp_path, reads, is_approved):
    pay = Payer(reads)
    import_amount(queue, tmp_path, 150_000)
    queue.process(pay)
    if is_approved:
        anna.questions()[0].approve()
    assert import_amount(queue, tmp_path, 15_000).updated == ["INV-1"]
    queue.process(pay)
    assert texts(anna) == ["Pay 15000 for INV-1?"]
    anna.questions()[0].approve()
    queue.process(pay)
    assert pay.paid == [("INV-1", "15000")]


def test_a_file_corrects_a_row_whose_step_was_refused(queue, tmp_path):
    def refuse():
        raise worktray.BusinessError("too much")

    import_amount(queue, tmp_path, 150_000)
    queue.process(lambda item: item.once("pay", refuse))
    assert import_amount(queue, tmp_path, 15_000).updated == ["INV-1"]
    assert queue.take().payload["Amount"] == "15000"


def test_a_file_leaves_a_row_that_waits_for_a_program(queue, tmp_path):
    import_amount(queue, tmp_path, 150_000)
    queue.take().ask("signed")
    assert import_amount(queue, tmp_path, 15_000).changed == ["INV-1"]


@pytest.mark.parametrize("changed", ["update", "skip"])
def test_the_approver_of_a_row_that_is_left_sees_the_files_values(queue, anna, tmp_path, changed):
    import_amount(queue, tmp_path, 150_000)
    queue.process(Payer("once"))
    (seen,) = anna.questions()
    assert import_amount(queue, tmp_path, 15_000, changed).changed == ["INV-1"]
    with pytest.raises(worktray.WrongStatus, match="has changed since you looked"):
        seen.approve()
    with pytest.raises(worktray.WrongStatus, match="A file has other values"):
        seen.approve(version=None)

    other = seen.refresh().question.other_values
    assert (other.file, listed(other.changes)) == ("rows.csv", [("Amount", "150000", "15000")])
    import_amount(queue, tmp_path, 15_000, changed)  # the same file again is no news
    assert actions(queue.find()[0]).count("row differs") == 1
    assert seen.approve().approvals


def test_the_warning_reaches_a_later_request_and_ends_with_the_correction(queue, anna, tmp_path):
    import_amount(queue, tmp_path, 150_000)
    held, pay = queue.take(), Payer("once")
    assert import_amount(queue, tmp_path, 15_000).changed == ["INV-1"]
    pay(held)
    assert listed(anna.questions()[0].question.other_values.changes) == [("Amount", "150000", "15000")]

    queue.find()[0].update(payload=held.payload | {"Amount": "15000"}, redo="read")
    queue.process(pay)
    assert (texts(anna), anna.questions()[0].question.other_values) == (["Pay 15000 for INV-1?"], None)
