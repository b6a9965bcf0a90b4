"""An item's log and pictures in the console."""

import logging

import pytest

from tests import locked_period

pytestmark = pytest.mark.on("sqlite")

PNG = b"\x89PNG\r\n\x1a\n"
SCRIPT = "<script>alert(1)</script>"


@pytest.fixture
def failed(queue):
    def handle(item):
        for number in range(20):
            logging.getLogger("robot").warning("line %d of attempt %d: %s", number, item.attempt, SCRIPT)
        for name in ("screenshot.png", "log.html", "fake.jpg", "form.pdf"):
            item.add_evidence(name, content=b"%PDF-" if name == "form.pdf" else PNG)
        raise TimeoutError("no button")

    queue.configure(max_retries=1).add()
    queue.process(handle)


def test_the_items_page_has_each_attempts_last_lines_as_text(failed, admin):
    page = admin.open("items/2")
    assert all(f"line 19 of attempt {attempt}: {SCRIPT}" in page.text for attempt in (1, 2))
    assert "line 0 " not in page.text
    assert f"line 0 of attempt 1: {SCRIPT}" in admin.open("items/1/log").text


@pytest.mark.parametrize(("role", "sees_files"), [("viewer", False), ("operator", True)])
def test_only_an_operator_sees_the_pictures(failed, signed_in, role, sees_files):
    person, picture = signed_in(role), "items/2/evidence?name=screenshot.png"
    for page in map(person.open, ("items/2", "queues/invoices")):
        assert (f'src="{picture}' in page.html) == sees_files
    assert (person.open(picture).status == 200, person.open("items/2/log").status) == (sees_files, 200)


def test_only_real_pictures_are_shown_in_the_browser(failed, admin):
    names = ["screenshot.png", "log.html", "fake.jpg", "form.pdf"]
    sent = [admin.open(f"items/2/evidence?name={name}&view=1").headers["Content-Disposition"] for name in names]
    assert [each.partition(";")[0] for each in sent] == ["inline", "attachment", "attachment", "attachment"]


def test_a_phone_shows_what_the_guides_browser_robot_saw_and_logged(key, tray, database_url, browser, tmp_path):
    item = locked_period.fail_an_invoice(tray, database_url, tmp_path)
    page = browser(viewport={"width": 375, "height": 700}, is_mobile=True)
    page.goto(f"items/{item.number}")
    (picture := page.get_by_alt_text("The picture screenshot.png")).scroll_into_view_if_needed()
    assert picture.evaluate("async picture => (await picture.decode(), picture.naturalWidth)") == locked_period.WIDTH
    assert page.locator(".log samp").all_inner_texts()[-2:] == ["Clicking on Pay", "Waiting for the receipt"]
    assert page.evaluate("document.documentElement.scrollWidth") == 375
