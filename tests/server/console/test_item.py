from datetime import UTC, datetime, timedelta

import pytest

from worktray import NotHolder

pytestmark = pytest.mark.on("sqlite")


def test_a_correction_changes_what_was_edited_and_nothing_else(admin, tray, queue, fail):
    payload = {"Account": "007", "Amount": 1, "Big": 10**30, "Text": "\na\r\nb", "Lines": [1], "items": None}
    item = fail("Wrong amount", "INV-1", payload)
    deadline = datetime(2031, 1, 1, 10, 0, 42, tzinfo=UTC)
    item.update(deadline=deadline)
    item.update(stage="checked")
    form = admin.open(f"items/{item.number}").follow("Correct and retry")

    refused = form.press("Retry", {"Account": "008", "Amount": "1,5"})
    assert (refused.status, "Amount: " in refused.text, queue.count(status="new")) == (400, True, 0)
    done = refused.press("Retry", {"Amount": "1.5"})
    retry = tray.item(item.refresh().retried_as)
    assert done.url.endswith(f"/items/{retry.number}")
    assert list(retry.payload.items()) == list((payload | {"Account": "008", "Amount": 1.5}).items())
    assert (retry.deadline, retry.stage) == (deadline, "checked")
    assert all(words in done.text for words in ("Attempt 1", "Wrong amount", "Retried by chief", "Attempt 2"))


def test_any_payload_can_be_edited_whole_and_times_are_the_viewers(admin, queue):
    item = queue.add([1, 2])
    admin.cookies["worktray_zone"] = "America%2FNew_York"
    page = admin.open(f"items/{item.id}/edit").press("Save", payload='{"a": 1}', deadline="2031-07-01T08:00")
    assert (item.refresh().payload, item.deadline) == ({"a": 1}, datetime(2031, 7, 1, 12, tzinfo=UTC))
    assert "1 Jul 2031 08:00" in page.text
    item.update(deadline="9999-12-31T23:59:59Z")
    for zone, shown in (("Asia%2FTokyo", "Asia/Tokyo"), ("..%2Fetc", "UTC"), ("Europe", "UTC")):
        admin.cookies["worktray_zone"] = zone
        text = admin.open(f"items/{item.id}").text
        assert ("31 Dec 9999" in text, f"Times are in {shown}." in text) == (True, True)


def test_settling_keeps_the_note_and_ends_the_call_for_a_person(admin, queue, fail, abandon):
    failed = fail("Unknown vendor", business=True)
    abandon("lost")
    lost = queue.find(name="lost")[0]
    admin.open(f"items/{lost.id}").follow("Settle").press("Settle", outcome="success", note="Paid on Monday")
    page = admin.open(f"items/{failed.id}").follow("Settle").press("Settle", note="Sent back")
    assert "Business failure · decided by chief" in page.text
    assert (failed.refresh().status, failed.error) == ("failed_business", "Unknown vendor")
    assert (lost.refresh().status, lost.history()[-1].note) == ("success", "Paid on Monday")
    assert "Nothing needs a person" in admin.open("").text


def test_an_operator_cancels_a_waiting_item_but_not_one_that_a_robot_took_meanwhile(admin, signed_in, queue):
    item, taken = queue.add(), queue.add()
    assert "Cancel…" not in signed_in("robot").open(f"items/{item.id}").actions
    page = admin.open(f"items/{item.id}").follow("Cancel").press("Cancel the item", note="Withdrawn")
    assert ("Cancelled by chief" in page.text, item.refresh().error) == (True, "Cancelled: Withdrawn")
    form = admin.open(f"items/{taken.id}/cancel")
    queue.take()
    assert (form.press("Cancel the item", note="Withdrawn").status, taken.refresh().status) == (409, "in_progress")


def test_a_release_frees_a_waiting_item_but_not_one_that_a_robot_took_meanwhile(admin, queue):
    queue.add(name="parked")
    queue.take().postpone()
    later = queue.add(name="later", not_before=timedelta(days=1))
    draft = queue.add(name="draft", draft=True)
    for item in (later, draft):
        admin.open(f"items/{item.id}").follow("Release").press("Release")
        assert item.refresh().status == "new"

    question = admin.open(f"items/{queue.find(name='parked')[0].id}").follow("Release")
    assert "pay twice" not in question.text
    held = queue.take(parked=True, name="parked")
    refused = question.press("Release")
    assert (refused.status, held.refresh().status, "pay twice" in refused.text) == (409, "in_progress", True)
    assert (refused.press("Release").status, held.refresh().status) == (400, "in_progress")
    refused.press("Release", checked="on")
    assert held.refresh().status == "new"


@pytest.mark.parametrize(
    ("address", "button"), [("items/1/retry", "Retry"), ("queues/invoices/bulk/retry", "Retry 1 item")]
)
def test_an_abandoned_item_is_retried_only_with_the_tick(admin, queue, abandon, address, button):
    abandon("lost")
    refused = admin.open(address).press(button)
    assert (refused.status, "Tick that you have checked" in refused.text, queue.count(status="new")) == (400, True, 0)
    refused.press(button, checked="on")
    assert queue.count(status="new") == 1


def test_what_does_not_exist_is_named(admin, queue):
    assert "Did you mean 'invoices'?" in admin.open("queues/invoice").text
    assert (admin.open("items/99").status, admin.open("items/x").status) == (404, 400)
    assert "no such action" in admin.open(f"items/{queue.add().id}/pay").text


def test_an_amount_keeps_its_digits_when_it_is_typed_and_when_another_field_is_edited(admin, queue):
    item = queue.add({"Amount": 1, "Vendor": "Acme"})
    admin.open(f"items/{item.number}/edit").press("Save", Amount="12345678901234567.80")
    assert "12345678901234567.80" in admin.open(f"items/{item.number}/edit").press("Save", Vendor="Globex").text


@pytest.mark.on("sqlite", "postgres")
def test_editing_an_abandoned_item_keeps_its_error_and_refuses_its_robot(admin, queue, clock):
    item = queue.add({"Amount": 1})
    held = queue.take(lease=10)
    clock.advance(11)
    error = item.refresh().error
    admin.open("items/1/edit").press("Save", Amount="2")
    assert (item.refresh().status, item.error) == ("abandoned", error)
    assert [event.who for event in item.history() if event.action == "abandoned"] == [None]
    with pytest.raises(NotHolder):
        held.succeed()
    assert item.history()[-1].action == "late report refused"


@pytest.mark.on("sqlite")
def test_an_edit_with_only_a_note_is_in_the_history(admin, queue):
    item = queue.add()
    admin.open("items/1/edit").press("Save", note="Called the vendor")
    assert (item.history()[-1].who, item.history()[-1].note) == ("chief", "Called the vendor")
