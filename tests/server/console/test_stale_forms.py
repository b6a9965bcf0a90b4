"""A form acts only on what it showed."""

import pytest

from worktray.protocol.seen import Seen
from worktray.server.console import seen_field

pytestmark = pytest.mark.on("sqlite", "postgres")

REFUSED = "since this page was opened, so nothing was done"


def test_a_retry_leaves_an_item_alone_that_was_settled_meanwhile(admin, queue, fail):
    item = fail("No answer")
    form = admin.open(f"items/{item.number}/retry")
    queue.settle_all("failed_application", "failed_application", note="Do not run")
    refused = form.press("Retry")
    assert (refused.status, queue.count(status="new")) == (409, 0)
    assert "The last change: failed application by robot-1" in refused.text
    assert "A person has settled this item" in refused.text


def test_settling_does_not_delete_a_correction_that_was_made_meanwhile(admin, fail):
    item = fail("Wrong amount", payload={"Amount": -1})
    form = admin.open(f"items/{item.number}/settle")
    retry = item.retry(payload={"Amount": 1})
    refused = form.press("Settle", note="Sent back")
    assert (REFUSED in refused.text, "Settle" in refused.actions) == (True, False)
    assert (retry.refresh().status, retry.payload) == ("new", {"Amount": 1})


def test_a_refused_edit_keeps_what_was_typed_and_takes_up_the_others_change(admin, queue):
    item = queue.add({"Amount": 1, "Vendor": "Acme"})
    form = admin.open(f"items/{item.number}/edit")
    item.update(payload={"Amount": 2, "Vendor": "Acme"})
    refused = form.press("Save", Vendor="Globex")
    assert (REFUSED in refused.text, item.refresh().payload["Vendor"]) == (True, "Acme")
    refused.press("Save")
    assert item.refresh().payload == {"Amount": 2, "Vendor": "Globex"}


@pytest.mark.on("sqlite")
@pytest.mark.parametrize(("action", "button"), [("retry", "Retry"), ("edit", "Save")])
@pytest.mark.parametrize("slip", ["typo", "emptied field", "new sign-in"])
def test_a_form_that_comes_back_keeps_the_version_that_was_seen(admin, server, queue, fail, action, button, slip):
    item = fail("No answer", payload={"Amount": 1, "Vendor": "Acme"})
    form = admin.open(f"items/{item.number}/{action}")
    item.update(payload={"Amount": 5, "Vendor": "Acme"})
    queue.settle_all("failed_application", "failed_business", note="Do not run")
    history = item.history()
    if slip == "new sign-in":
        admin.cookies.clear()
        back = form.press(button, Amount="2").press("Sign in", token=server.token)
    else:
        back = form.press(button, {"Amount": "2x"} if slip == "typo" else {"Amount": "2", "Vendor": ""})
    refused = back.press(button, Amount="2", Vendor="Acme")
    assert (REFUSED in refused.text, "It is now: 5" in refused.text, item.history()) == (True, True, history)
    assert refused.press(button).status == 200
    assert queue.find()[0].payload["Amount"] == 2


@pytest.mark.on("sqlite")
def test_a_bulk_form_that_comes_back_takes_in_no_more_items(admin, queue, abandon):
    abandon("seen")
    form = admin.open("queues/invoices/bulk/retry")
    abandon("unseen")
    form.press("Retry 1 item").press("Retry 1 item", checked="on")
    assert [item.name for item in queue.find(status="new")] == ["seen"]


@pytest.mark.parametrize("action", ["Retry", "Settle", "Release", "Edit", "Delete"])
def test_a_bulk_action_passes_over_an_item_that_was_edited_meanwhile(admin, queue, fail, park, action):
    for name in ("edited", "untouched"):
        park(name) if action == "Release" else fail("No answer", name)
    form = admin.open("queues/invoices/items").press(f"{action}…")
    edited = queue.find(name="edited")[0].update(remarks="Ask me first")
    history = edited.history()
    done = form.press(f"{action} 2 items", note="Checked", outcome="success", stage="next")
    assert " 1 item. Left alone: 1 that had changed" in done.text
    assert edited.history() == history


def test_settings_that_were_changed_meanwhile_are_shown_before_they_are_replaced(admin, queue):
    form = admin.open("queues/invoices/settings")
    queue.configure(max_retries=5)
    refused = form.press("Save", max_retries="1")
    assert (REFUSED in refused.text, "It is now: 5" in refused.text) == (True, True)
    assert queue.refresh().settings.max_retries == 5
    queue.pause()  # which the form does not show
    refused.press("Save")
    assert queue.refresh().settings.max_retries == 1


def test_resuming_after_the_breaker_does_not_undo_a_pause_that_came_later(admin, queue, fail):
    queue.configure(breaker_failures=1)
    fail("No answer")
    page = admin.open("queues/invoices")
    queue.pause()
    assert (REFUSED in page.press("Resume").text, queue.refresh().paused) == (True, True)


def test_a_queue_is_not_deleted_with_items_that_the_question_did_not_count(admin, queue):
    question = admin.open("queues/invoices/delete")
    queue.add()
    refused = question.press("Delete the queue", name="invoices")
    assert (REFUSED in refused.text, "It has 1 item now" in refused.text, queue.count()) == (True, True, 1)


@pytest.mark.on("sqlite")
def test_every_form_that_changes_an_item_or_a_queue_says_what_it_showed(admin, fail, park):
    fail("No answer")
    park("parked")
    pages = admin.visit_everything()
    forms = [form for page in pages for form in page.forms if form.method == "post"]
    on_items_or_queues = [form for form in forms if "/items/" in form.action or "/queues/" in form.action]
    assert len(on_items_or_queues) >= 10
    unguarded = {form.action for form in on_items_or_queues if seen_field.unpack(*form.values["seen"]) == Seen()}
    assert unguarded == {admin.url + "queues/invoices/import"}  # its preview is its guard
