import pytest
from hypothesis import given
from hypothesis import strategies as st

from worktray.protocol.seen import Seen
from worktray.server.console import seen_field

pytestmark = pytest.mark.on("sqlite", "postgres")


def names(queue, **filters):
    return sorted(item.name for item in queue.scan(**filters))


def test_a_group_action_touches_exactly_the_items_that_were_counted_once(admin, queue, fail):
    early = queue.add(name="early")
    for n in (1, 2, 3):
        fail(f"No answer after {n} s", f"slow-{n}")
    fail("No answer after 4 s", "business", business=True)
    fail("No answer after 5 minutes", "other")
    summary = admin.open("queues/invoices")
    fail("No answer after 6 s", "after the summary")
    question = summary.follow("Retry 3 items: No answer after … s")
    queue.take(id=early.id).fail("No answer after 7 s")

    assert "Retried 3 items." in question.press("Retry 3 items", note="It is up again").text
    assert names(queue, status="new") == ["slow-1", "slow-2", "slow-3"]
    queue.take().fail("No answer after 8 s")
    assert "Retried 3 items." in question.press("Retry 3 items", note="It is up again").text
    assert names(queue, status="new") == ["slow-2", "slow-3"]
    retried = next(event for event in queue.find(name="slow-1")[0].history() if event.action == "retried")
    assert (retried.who, retried.note) == ("chief", "It is up again")


def test_an_item_that_moved_on_since_the_count_is_left_alone_and_that_is_said(admin, queue):
    queue.add_many([{"name": name} for name in "abcd"])
    queue.take()
    question = admin.open("queues/invoices/items").press("Delete…")
    assert "Left out: 1 item." in question.text
    queue.take().succeed()
    queue.add(name="late")
    assert "Deleted 2 items. Left alone: 1 " in question.press("Delete 3 items").text
    assert names(queue) == ["a", "b", "late"]


@pytest.mark.on("sqlite")
def test_only_a_retry_of_abandoned_items_warns_of_paying_twice(admin, fail, abandon):
    fail("It broke")
    assert "pay twice" not in admin.open("queues/invoices/items").press("Retry…").text
    abandon("lost")
    assert "This may pay twice. The robot stopped midway through 1 item" in (
        admin.open("queues/invoices/items").press("Retry…").text
    )


@pytest.mark.on("sqlite")
def test_editing_changes_only_the_filled_fields_of_the_ticked_items(admin, queue):
    a, b, c = (queue.add(name=name, stage="check", tags=["eu"], remarks="keep") for name in "abc")
    question = admin.open("queues/invoices/items").press("Edit…", pick=[str(a.number), str(b.number)])
    assert "Fill in at least one field." in question.press("Edit 2 items").text
    refused = question.press("Edit 2 items", priority="high", deadline="soon")
    assert (refused.status, "Deadline: 'soon' is not a valid time" in refused.text) == (400, True)
    refused.press("Edit 2 items", deadline="", empty="stage")
    assert [
        (item.priority, item.stage, item.tags, item.remarks) for item in (a.refresh(), b.refresh(), c.refresh())
    ] == [("high", None, ["eu"], "keep"), ("high", None, ["eu"], "keep"), ("normal", "check", ["eu"], "keep")]


@pytest.mark.on("sqlite")
def test_a_misspelt_filter_or_a_damaged_or_empty_list_deletes_nothing(admin, queue):
    queue.add()
    assert "Did you mean 'status'?" in admin.open("queues/invoices/bulk/delete?staus=success").text
    assert "Nothing to delete" in admin.open("queues/invoices/bulk/delete?cause=gone").text
    question = admin.open("queues/invoices/bulk/delete")
    (packed,) = question.form_with("Delete 1 item").values["seen"]
    for damaged in (packed[:-4], "", "ä"):
        assert "did not arrive whole" in question.press("Delete 1 item", seen=damaged).text
    question.press("Delete 1 item", seen=seen_field.pack(Seen()))
    assert queue.count() == 1


@given(st.sets(st.integers(1, 2**59)))
def test_numbers_come_back_from_their_hidden_field(numbers):
    seen = Seen(items={"new 0": sorted(numbers)})
    assert seen_field.unpack(seen_field.pack(seen)) == seen
