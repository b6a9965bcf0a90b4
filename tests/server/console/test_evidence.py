"""An item's log and pictures in the console."""

import logging

import pytest

pytestmark = pytest.mark.on("sqlite")

PNG = b"\x89PNG\r\n\x1a\n"
SCRIPT = "<script>alert(1)</script>"


@pytest.fixture(autouse=True)
def failed(queue):
    def handle(item):
        for number in range(20):
            logging.getLogger("robot").warning("line %d of attempt %d: %s", number, item.attempt, SCRIPT)
        for name in ("screenshot.png", "log.html", "fake.jpg", "form.pdf"):
            item.add_evidence(name, content=b"%PDF-" if name == "form.pdf" else PNG)
        raise TimeoutError("no button")

    queue.configure(max_retries=1).add()
    queue.process(handle)


def test_the_items_page_has_each_attempts_last_lines_as_text(admin):
    page = admin.open("items/2")
    assert all(f"line 19 of attempt {attempt}: {SCRIPT}" in page.text for attempt in (1, 2))
    assert "line 0 " not in page.text
    assert f"line 0 of attempt 1: {SCRIPT}" in admin.open("items/1/log").text


@pytest.mark.parametrize(("role", "sees_files"), [("viewer", False), ("operator", True)])
def test_only_an_operator_sees_the_pictures(signed_in, role, sees_files):
    person, picture = signed_in(role), "items/2/evidence?name=screenshot.png"
    for page in map(person.open, ("items/2", "queues/invoices")):
        assert (f'src="{picture}' in page.html) == sees_files
    assert (person.open(picture).status == 200, person.open("items/2/log").status) == (sees_files, 200)


def test_only_real_pictures_are_shown_in_the_browser(admin):
    names = ["screenshot.png", "log.html", "fake.jpg", "form.pdf"]
    sent = [admin.open(f"items/2/evidence?name={name}&view=1").headers["Content-Disposition"] for name in names]
    assert [each.partition(";")[0] for each in sent] == ["inline", "attachment", "attachment", "attachment"]
