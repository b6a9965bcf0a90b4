"""The approvers' inbox, and what operators see of questions."""

import re
from pathlib import Path

import pytest

from tests.server.calling import contents
from tests.server.console.person import Person
from tests.support.progress import asking, asking_approval, import_amount
from worktray.server import console

pytestmark = pytest.mark.on("sqlite")

PICTURE = Path(__file__).parents[3] / "docs/images/console.png"
HTML = "<img src=x onerror=alert(1)>\"'</textarea>{{ 7*7 }}"
IS_UNCOVERED = """() => {
    const { x, y, height } = document.activeElement.getBoundingClientRect();
    return document.activeElement.contains(document.elementFromPoint(x + 4, y + height / 2));
}"""
FORM = {
    "type": "object",
    "required": ["limit", "centre"],
    "properties": {
        "limit": {"type": "number", "maximum": 500, "title": "Upper limit"},
        "centre": {"enum": ["007", 8]},
        "urgent": {"type": "boolean", "default": False},
        "reference": {"type": "string"},
        "due_on": {"type": "string", "format": "date"},
        "lines": {"type": "array"},
    },
}


@pytest.fixture
def anna(server):
    person = Person(server.url)
    person.sign_in(server.new_token("approver", name="anna", groups="finance"))
    return person


def tick(page, *items):
    boxes = [given["value"] for _, given in page.tags if given.get("name") == "tick"]
    return [box for box in boxes if int(box.split()[0]) in [item.number for item in items]]


def test_the_inbox_shows_what_waits_for_me_oldest_first_and_a_button_decides(anna, queue):
    files = [{"name": "invoice.pdf", "content": b"%PDF"}]
    first, other, second = asking_approval(queue, files=files), asking_approval(queue, "legal"), asking_approval(queue)
    inbox = anna.open("")
    assert re.findall(r"Item (\d) in invoices", inbox.text) == ["1", "3"]
    assert "Pay 120?" in inbox.text
    assert inbox.follow("invoice.pdf").data == b"%PDF"

    inbox = inbox.press("Approve Item 1", {"note-1": "as ordered"})
    assert "Approved item 1." in inbox.text
    approval = first.refresh().approvals["amount"]
    assert (approval.by, approval.note, approval.value) == ("anna", "as ordered", None)

    refused = inbox.press("Reject Item 3")
    assert (refused.status, "give a reason to reject it" in refused.text) == (400, True)
    assert "Nothing waits for you" in refused.press("Reject Item 3", {"note-3": "never ordered"}).text
    assert (second.refresh().error, other.refresh().status) == ("Rejected: never ordered", "postponed")


def test_an_approver_sees_nothing_else_and_opening_a_link_changes_nothing(anna, queue, database_url):
    asking_approval(queue)
    queue.add(name="payroll")
    before = contents(database_url)
    assert {page.url.split("/")[3].partition("?")[0] for page in anna.visit_everything()} == {"approvals"}
    for page in (each for each in console.PAGES if not each.is_public):
        for action in ("retry", "edit"):
            path = page.path.format(queue="invoices", id=2, action=action, name="vm-1")
            opened = anna.open(path + "?decision=approve+1+1")
            assert opened.status in (400, 403, 404) or opened.url.split("/")[3].startswith("approvals")
            assert "payroll" not in opened.text
    assert anna.open("items/1?decision=approve+1+1").url.endswith("/approvals/1")
    assert contents(database_url) == before


def test_an_approval_from_a_page_that_was_opened_before_a_change_is_refused(anna, queue):
    item = asking_approval(queue)
    opened = anna.open("approvals/1")
    item.update(payload={"amount": 99_000})
    queue.take().ask_approval("amount", "Pay 99000?", of="finance")
    again = opened.press("Approve Item 1")
    assert all(words in again.text for words in ("was withdrawn", "because the payload changed", "Pay 99000?"))
    assert item.refresh().approvals == {}
    again.press("Approve Item 1")
    assert "was approved by anna" in anna.open("approvals/1").text


def test_a_card_shows_the_earlier_decision_what_has_changed_and_a_file_with_other_values(anna, queue, tmp_path):
    import_amount(queue, tmp_path, 120)
    queue.take().ask_approval("amount", "Pay 120?", of="finance").reject(HTML)
    queue.find()[0].retry(payload={"Reference": "INV-1", "Amount": "150000"})
    queue.take().ask_approval("amount", "Pay 150000?", of="finance")
    import_amount(queue, tmp_path, 15_000)
    page = anna.open("approvals")
    for words in ("rejected an earlier request", HTML, "Now Amount 120 150000", "the file Amount 150000 15000"):
        assert words in page.text
    assert "img" not in [tag for tag, given in page.tags if given.get("src") == "x"]


def test_a_hidden_default_is_approved_as_it_stands(anna, queue, key):
    queue.add(secret="XX00123456789")
    form = {"properties": {"to": {"type": "string", "pattern": "^X", "default": "XX00123456789"}}}
    queue.take().ask_approval("amount", "Pay?", of="finance", form=form)
    page = anna.open("approvals")
    assert b"XX00" not in page.data
    page.press("Approve Item 1")
    assert queue.take().approvals["amount"].value == {"to": "XX00123456789"}


def test_the_second_approver_is_told_what_was_decided_and_a_double_click_is_harmless(anna, queue):
    first, second = asking_approval(queue), asking_approval(queue)
    inbox = anna.open("approvals")
    second.reject("a duplicate")
    assert "was rejected by robot-1" in inbox.press("Approve Item 2").text
    assert ["Approved item 1." in inbox.press("Approve Item 1").text for _ in range(2)] == [True, True]
    assert [event.action for event in first.history()].count("approved") == 1


def test_a_form_has_typed_fields_and_a_wrong_one_is_marked(anna, queue):
    item = asking_approval(queue, form=FORM)
    page = anna.open("approvals")
    for entries, complaint in [
        ({}, "Upper limit: fill this in"),
        ({"Upper limit": "1,5"}, "Upper limit: this needs a number"),
        ({"Upper limit": "501", "Centre": '"007"'}, "Upper limit: 501 is greater than the maximum of 500"),
    ]:
        page = page.press("Approve Item 1", entries)
        assert complaint in page.text
        assert 'aria-invalid="true"' in page.html
    page.press("Approve Item 1", {"Upper limit": "1.5", "Reference (optional)": "007", "Lines (optional)": "[1]"})
    value = {"limit": 1.5, "centre": "007", "urgent": False, "reference": "007", "lines": [1]}
    assert item.refresh().approvals["amount"].value == value


@pytest.mark.parametrize(("form", "typed", "value"), [({"type": "integer"}, "3", 3), ({"minItems": 1}, "[2]", [2])])
def test_a_form_that_is_no_object_has_one_field(anna, queue, form, typed, value):
    item = asking_approval(queue, form=form)
    anna.open("approvals").press("Approve Item 1", {"Your answer": typed})
    assert item.refresh().approvals["amount"].value == value


def test_several_are_decided_at_once_and_those_that_cannot_be_stay_open(anna, queue):
    plain, changed, with_form, unticked = (asking_approval(queue, form=form) for form in (None, None, FORM, None))
    inbox = anna.open("approvals")
    assert "Tick the items first" in inbox.press("Approve ticked").text
    changed.update(payload=1)
    queue.take().ask_approval("amount", "Pay more?", of="finance")
    inbox = inbox.press("Approve ticked", tick=tick(inbox, plain, changed, with_form))
    assert "Approved item 1. Not decided: 2 items. Item 2: the approval 'amount' was withdrawn" in inbox.text
    assert "Item 3: Upper limit: fill this in" in inbox.text
    assert "Rejected 2 items." in inbox.press("Reject ticked", tick=tick(inbox, changed, with_form), note="no").text
    statuses = [item.refresh().status for item in (plain, changed, with_form, unticked)]
    assert statuses == ["new", "failed_business", "failed_business", "postponed"]


def test_a_long_inbox_has_pages(anna, queue):
    for _ in range(11):
        asking_approval(queue)
    last_page = anna.open("approvals").follow("Newer")
    assert "Waiting for you: 11 items" in last_page.text
    assert "Approve Item 1" in last_page.press("Approve Item 11").actions


def test_text_from_an_item_stays_text(anna, admin, queue):
    queue.add({HTML: [HTML, {HTML: HTML}]}, name=HTML)
    held = queue.take()
    held.once(HTML, lambda: HTML)
    form = {"properties": {HTML: {"title": HTML, "description": HTML, "enum": [HTML]}, "b": True}}
    held.ask_approval(HTML, HTML, of="finance", form=form)
    for page in (anna.open("approvals"), admin.open("items/1"), admin.open("items/1/edit")):
        assert HTML in page.text
        assert "onerror" not in str([given.keys() for _, given in page.tags])


def test_an_operator_sees_who_is_waited_for_and_the_answers_in_the_timeline(signed_in, queue):
    item, _ = asking_approval(queue), asking(queue)
    operator = signed_in("operator")
    overview = operator.open("")
    assert "1 item waiting for approval in invoices Asked of finance since today" in overview.text
    awaited = overview.follow("View")
    assert re.search("The group finance invoices 1 today .* A message invoices 1 today", awaited.text)
    assert not [words for words in awaited.actions if words.startswith("Approve")]
    assert "It waits for the approval of finance" in awaited.follow("invoices").follow("Item 1").text
    item.approve(note="as ordered")
    assert re.search(r"Asked by .*Pay 120\?.*Approved by robot-1 .*amount: as ordered", operator.open("items/1").text)


def test_an_admin_makes_a_token_with_groups(admin):
    made = admin.open("tokens").press("Create the token", name="anna", role="approver", groups="finance, legal")
    assert "approves for finance, legal" in made.text


def test_on_a_phone_the_inbox_fits_and_enter_decides_nothing(browser, server, queue):
    queue.add({"iban": "DE" + "0" * 200, "lines": [{"text": "Laptop", "amount": 1200}]})
    item, other = queue.take().ask_approval("amount", "Pay?", of="finance", form=FORM), asking_approval(queue)
    page = browser(viewport={"width": 360, "height": 740}, has_touch=True)
    page.get_by_role("link", name="Approvals").tap()
    page.get_by_label("Centre").select_option("8")
    page.get_by_label("Upper limit").fill("5")
    page.keyboard.press("Enter")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.get_by_label("Tick all 2").tap()
    page.get_by_label("Due on").first.focus()
    for _ in range(8):
        page.keyboard.press("Tab")
        assert page.evaluate(IS_UNCOVERED)
    page.get_by_role("button", name="Approve 2 ticked").tap()
    page.get_by_text("Approved 2 items.").wait_for()
    assert (item.refresh().approvals["amount"].value["centre"], other.refresh().status) == (8, "new")


@pytest.mark.on("sqlite", "postgres")
def test_a_double_tap_decides_one_card_and_the_others_keep_their_place_and_entries(browser, server, queue):
    files = [{"name": "scan.png", "content": PICTURE.read_bytes()}]
    items = [asking_approval(queue, files=files if n == 0 else []) for n in range(6)]
    page = browser(viewport={"width": 360, "height": 740}, has_touch=True)
    page.goto("approvals")
    page.get_by_alt_text("scan.png").evaluate("picture => picture.decode()")
    page.locator("#note-6").fill("Ask Ben first")
    page.get_by_role("button", name="Approve Item 3").tap(trial=True)
    page.set_animation_speed(0)  # time stands still, so the second tap is too soon however slow this machine is
    page.get_by_role("button", name="Approve Item 3").tap()
    assert 0 <= page.get_by_text("Approved item 3.").bounding_box()["y"] < 740
    page.wait_for_load_state()
    box = page.get_by_role("button", name="Approve Item 4").bounding_box()
    assert 0 < box["y"] < 700
    page.evaluate("addEventListener('submit', () => (window.wasSent = true))")
    page.touchscreen.tap(box["x"] + 20, box["y"] + 20)
    assert (page.evaluate("window.wasSent"), page.locator("#note-6").input_value()) == (None, "Ask Ben first")
    assert [item.number for item in items if item.refresh().approvals] == [3]


def test_a_card_that_changed_while_another_was_decided_says_so(anna, queue):
    _, changed, _ = (asking_approval(queue) for _ in range(3))
    inbox = anna.open("approvals")
    changed.attach("new.txt", content=b"Another account")
    queue.take().ask_approval("amount", "Pay 120?", of="finance")
    assert re.findall(r"(Item \d) has changed since you opened", inbox.press("Approve Item 1").text) == ["Item 2"]


def test_a_note_for_the_ticked_items_is_not_kept_for_the_next_ones(anna, queue):
    first, *_ = (asking_approval(queue) for _ in range(3))
    inbox = anna.open("approvals")
    assert "Never ordered" not in inbox.press("Reject ticked", tick=tick(inbox, first), note="Never ordered").text


@pytest.mark.parametrize(
    ("name", "content", "sent_as"),
    [
        ("invoice.PDF", b"%PDF-1.7", "application/pdf"),
        ("scan.jpg", b"\xff\xd8\xff\xe0", "image/jpeg"),
        ("invoice.pdf", b"<html>", "application/octet-stream"),
        ("logo.svg", b"<svg/>", "application/octet-stream"),
    ],
)
def test_only_a_real_picture_or_pdf_opens_in_the_browser(anna, queue, name, content, sent_as):
    asking_approval(queue, files=[{"name": name, "content": content}])
    headers = anna.open(f"items/1/file?name={name}&view=1").headers
    assert (headers["content-type"], headers["content-disposition"].startswith("inline")) == (
        sent_as,
        "octet" not in sent_as,
    )


def test_a_list_says_that_an_item_waits_for_approval(admin, queue):
    asking_approval(queue)
    assert "Waits for approval" in admin.open("queues/invoices/items").text


def test_the_audit_trail_has_the_question_that_was_approved(anna, admin, queue):
    asking_approval(queue)
    anna.open("approvals").press("Approve Item 1")
    assert 'asked "Pay 120?"' in admin.open("audit").text
