"""A slip of the hand loses nothing, and its error is in the form's words."""

from datetime import date, timedelta

import pytest

from tests.server.console.person import Person

pytestmark = pytest.mark.on("sqlite")


def marked(page):
    return [given["name"] for _, given in page.tags if given.get("aria-invalid")]


def agree(page, button):
    (box,) = (given for _, given in page.tags if given.get("name") == "agreed")
    return page.press(button, agreed=box["value"])


@pytest.mark.on("sqlite", "postgres")
def test_keeping_items_for_less_time_says_how_many_it_deletes_before_it_does(admin, queue, fail, clock):
    fail("Old"), fail("Old")
    clock.advance(3600)
    fail("Recent")
    question = admin.open("queues/invoices/settings").press("Save", {"keep_for": "30", "keep_for-unit": "m"})
    assert "This deletes 2 finished items now" in question.text
    assert "This deletes 2" in question.press("Save").text
    assert (queue.refresh().settings.keep_for, queue.count()) == (None, 3)
    agree(question, "Save")
    assert (queue.refresh().settings.keep_for, queue.count()) == (1800, 1)


def test_a_wrong_setting_is_named_by_its_label_and_marked(admin, queue):
    form = admin.open("queues/invoices/settings")
    for name, text, error in (
        ("keep_for", "6m", "Keep finished items for: type only a number"),
        ("time_limit", "", "Time limit for a robot: this cannot be empty."),
        ("retry_backoff", "1,5", "Factor for each further wait: this needs a number. Write decimals with a point"),
        ("retry_backoff", "0.5", "Factor for each further wait: it must be 1 or more."),
        ("max_retries", "2.5", "Retries of one item: this needs a whole number"),
        ("payload_schema", "{type: object}", "Payload: this is not valid JSON."),
    ):
        refused = form.press("Save", {name: text})
        assert error in refused.text
        assert (marked(refused), refused.form_with("Save").values[name]) == ([name], [text])


def test_a_value_keeps_its_type_and_an_empty_field_takes_plain_text(admin, queue):
    item = queue.add({"Cost centre": None, "Amount": 1, "Urgent": False})
    form = admin.open(f"items/{item.number}/edit")
    assert "Amount: '1,5' is not a number" in form.press("Save", Amount="1,5").text
    assert "Urgent: '1' is not true or false" in form.press("Save", Urgent="1").text
    form.press("Save", {"Cost centre": "CC-12", "Urgent": "true"})
    assert item.refresh().payload == {"Cost centre": "CC-12", "Amount": 1, "Urgent": True}


def test_emptying_a_field_is_asked_about(admin, queue):
    item = queue.add({"Amount": 1})
    form = admin.open(f"items/{item.number}/edit")
    assert "You have emptied Payload." in form.press("Edit it as JSON").press("Save", payload="").text
    question = form.press("Save", Amount="")
    assert ("You have emptied Amount." in question.text, item.refresh().payload) == (True, {"Amount": 1})
    agree(question, "Save")
    assert item.refresh().payload == {"Amount": None}


def test_a_form_comes_back_as_it_was_filled_in_after_its_session_has_ended(admin, server, queue, clock):
    item = queue.add({"Vendor": "Acme"})
    form = admin.open(f"items/{item.number}/edit")
    clock.advance(13 * 3600)
    door = form.press("Save", Vendor="Globex")
    assert admin.key not in door.html
    again = door.press("Sign in", token="wt_wrong").press("Sign in", token=server.token)
    assert (server.token in again.html, item.refresh().payload) == (False, {"Vendor": "Acme"})
    again.press("Save")
    assert item.refresh().payload == {"Vendor": "Globex"}


def test_the_last_admin_token_is_revoked_only_after_a_warning(server, tray, queue):
    admin = Person(server.url)
    admin.sign_in(server.token)
    server.new_token("admin", ["invoices"])  # which cannot manage tokens
    question = admin.open(f"tokens/{tray.tokens.list()[0].id}/revoke")
    assert "This is the last admin token." in question.text
    assert (question.press("Revoke the token").status, tray.tokens.list()[0].revoked_at) == (400, None)
    server.new_token("admin")
    assert "last admin" not in admin.open(question.url).text


def test_sending_the_form_of_a_new_token_again_does_not_show_it(admin):
    form = admin.open("tokens")
    assert ["wt_" in form.press("Create the token", name="clerk").html for _ in "12"] == [True, False]


@pytest.mark.parametrize("role", ["robot", "operator", "admin"])
def test_a_token_for_one_queue_is_offered_nothing_that_it_may_not_do(signed_in, tray, queue, fail, role):
    fail("It broke")
    tray.start_workflow("somebody else's").close()
    pages = signed_in(role, ["invoices"]).visit_everything()
    assert not [page.url for page in pages if page.status != 200 or "New queue" in page.actions]


@pytest.mark.on("sqlite")
def test_a_shorter_time_limit_asks_before_it_abandons_held_items(admin, queue, clock):
    queue.add_many([{}] * 2)
    clock.advance(-600)
    queue.take(lease=None)
    clock.advance(600)
    queue.take(lease=None)
    asked = admin.open("queues/invoices/settings").press("Save", {"time_limit": "5", "time_limit-unit": "m"})
    assert ("This abandons 1 item now" in asked.text, queue.count(status="abandoned")) == (True, 0)
    asked.press("Go on", agreed=next(given["value"] for _, given in asked.tags if given.get("name") == "agreed"))
    assert queue.count(status="abandoned") == 1


@pytest.mark.on("sqlite")
def test_a_time_for_parked_items_asks_before_it_frees_them(admin, queue, park):
    park("a", "b")
    queue.add()
    for address, button, count in (("items/1/edit", "Save", 1), ("queues/invoices/bulk/edit", "Edit 3 items", 2)):
        assert f"frees {count} parked item" in admin.open(address).press(button, not_before="2020-01-01T00:00").text
    assert queue.count(postponed="parked") == 2


@pytest.mark.on("sqlite")
def test_an_exact_name_stays_exact_after_an_action(admin, fail):
    for name in ("INV-1", "INV-10"):
        fail("No answer", name)
    page = (
        admin.open("queues/invoices/items?name=INV-1&status=failed_application").press("Retry…").press("Retry 1 item")
    )
    assert ("INV-10" in page.text, "Retry…" in page.actions) == (False, False)
    assert "INV-10" in page.follow("Search for").text


@pytest.mark.on("sqlite")
def test_a_queue_that_is_out_of_hours_is_marked(admin, queue):
    queue.configure(hours="Mon-Sun", time_zone="UTC")
    assert "Out of hours" not in admin.open("").text
    queue.configure(holidays=[date.today() + timedelta(days) for days in range(-1, 3)])
    assert "Out of hours" in admin.open("").text
