import re

import pytest

from tests.support.databases import query

HOOK = "https://hooks.example.org/marker"


def test_an_admin_subscribes_and_sees_the_secret_once(tray, admin, key):
    page = admin.open("subscriptions").press("Subscribe", {"Name": "erp", "To": HOOK})
    secret = re.search(r"whsec_\S+=", page.text)[0]
    assert tray.subscribe("erp", HOOK, secret=secret).secret == secret
    assert len(list(tray.audit(action="subscribed"))) == 1
    assert not re.search("whsec_|marker", admin.open("subscriptions").text)


def test_the_form_replaces_no_subscription(tray, queue, admin, key):
    made = tray.subscribe("erp", "queue:invoices")
    page = admin.open("subscriptions").press("Subscribe", {"Name": "erp", "To": HOOK})
    assert ("Name: there is a subscription of this name" in page.text, tray.subscriptions()) == (True, [made])


def test_the_button_sends_a_test(tray, queue, admin):
    tray.subscribe("follow", "queue:invoices")
    admin.open("subscriptions").press("Test")
    assert queue.take().type == "test"


def test_what_was_given_up_needs_a_person_who_sends_it_again(tray, admin, key, fail, database_url):
    tray.subscribe("erp", HOOK)
    fail("down")
    query(database_url, "UPDATE deliveries SET due_at = NULL")
    admin.open("./").follow("Look: 1 event could not be delivered to erp").press("Send again")
    assert [(each.waiting, each.undelivered) for each in tray.subscriptions()] == [(1, 0)]


def test_an_admin_removes_a_subscription(tray, queue, admin):
    tray.subscribe("a&b", "queue:invoices")
    admin.open("subscriptions").follow("Remove a&b").press("Remove the subscription")
    assert tray.subscriptions() == []


def test_a_second_click_shows_the_same_secret(tray, admin, key):
    form = admin.open("subscriptions")
    first, second = (
        re.search(r"whsec_\S+=", form.press("Subscribe", {"Name": "erp", "To": HOOK}).text)[0] for _ in "12"
    )
    assert tray.edit_subscription("erp", secret=first).secret == second
    assert list(tray.audit(action="edited subscription")) == []


def test_one_that_keeps_failing_needs_a_person_who_gives_it_a_new_address(tray, admin, key, fail, database_url):
    tray.subscribe("erp", HOOK, on="failed")
    fail("down")
    query(database_url, "UPDATE subscriptions SET tried_at = 1, error = 'It answered 404.'")
    query(database_url, "UPDATE deliveries SET failing_since = created_at - 60")
    assert "cannot be delivered" not in admin.open("./").text
    query(database_url, "UPDATE deliveries SET failing_since = created_at - 121")
    overview = admin.open("./")
    assert "It answered 404." in overview.text
    form = overview.follow("Look: 1 event cannot be delivered to erp").follow("Edit erp")
    assert "Saved erp." in form.press("Save the subscription", {"New address": HOOK + "2"}).text
    assert [(each.waiting, each.on, each.failing_since) for each in tray.subscriptions()] == [(1, ["failed"], None)]


@pytest.mark.on("sqlite")
def test_on_a_phone_a_double_click_shows_the_secret_that_counts(browser, tray, key):
    page = browser(viewport={"width": 360, "height": 640})
    page.goto("subscriptions")
    page.get_by_label("Name").fill("erp")
    page.get_by_label("To", exact=True).fill(HOOK)
    page.get_by_role("button", name="Subscribe").dblclick()
    first = page.locator("#made").inner_text()
    assert page.locator("[data-label='Last delivery']").bounding_box()["width"] > 250
    page.get_by_role("link", name="Edit erp").click()
    page.get_by_label("Make a new signing secret").check()
    page.get_by_role("button", name="Save the subscription").dblclick()
    second = page.locator("#made").inner_text()
    tray.edit_subscription("erp", secret=second)
    assert (first != second, len(list(tray.audit(action="edited subscription")))) == (True, 1)


def test_a_subscriptions_groups_stay_until_they_are_edited(tray, queue, admin):
    page = admin.open("subscriptions").press("Subscribe", name="team", to="queue:invoices", of="legal, finance")
    page = page.follow("Edit team").press("Save the subscription", on=["asking"])
    assert "Only approvals of finance, legal" in page.text
    assert "gets none" in page.follow("Edit team").press("Save the subscription", on=["failed"]).text
    page.follow("Edit team").press("Save the subscription", of="")
    assert [(each.on, each.of) for each in tray.subscriptions()] == [(["asking"], None)]
