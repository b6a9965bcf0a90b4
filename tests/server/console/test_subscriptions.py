import re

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
    admin.open("./").follow("Look: 1 event could not be delivered").press("Send again")
    assert [(each.waiting, each.undelivered) for each in tray.subscriptions()] == [(1, 0)]


def test_an_admin_removes_a_subscription(tray, queue, admin):
    tray.subscribe("a&b", "queue:invoices")
    admin.open("subscriptions").follow("Remove a&b").press("Remove the subscription")
    assert tray.subscriptions() == []
