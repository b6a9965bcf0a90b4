"""The pages of the audit trail and the report."""

import pytest

from tests.support.items import add_with_status

pytestmark = pytest.mark.on("sqlite", "postgres")


def test_the_audit_page_shows_changes_as_text_and_filters_and_exports_them(queue, admin):
    item = queue.add({"amount": 15_000}).update(payload={"amount": 1500, "by": "<b>me</b>"}, note="A typo.")
    queue.pause()

    page = admin.open("./").follow("Audit")
    for words in ("chief Signed in", "Paused", "payload.amount 15000 → 1500", "<b>me</b>"):
        assert words in page.text
    assert "payload.amount 15000 → 1500" in admin.open(f"items/{item.id}").text

    page = page.press("Apply", {"Item's number": str(item.number), "From": "2020-01-01"})
    assert ("A typo." in page.text, "chief Signed in" in page.text) == (True, False)
    assert len(page.follow("CSV").data.splitlines()) == 2
    assert "Item's number: " in page.press("Apply", {"Item's number": "INV-1"}).text
    assert "There is no queue 'invoces'" in page.press("Apply", {"Queue": "invoces"}).text


def test_the_audit_page_leads_to_older_entries(queue, admin, monkeypatch):
    monkeypatch.setattr("worktray.server.console.pages.audit._PAGE", 2)
    for stage in ("alpha", "beta", "gamma"):
        queue.add().update(stage=stage)
    newest = admin.open("audit?action=updated")
    older = newest.follow("Older")
    assert [stage in newest.text for stage in ("alpha", "beta", "gamma")] == [False, True, True]
    assert ("alpha" in older.text, "beta" in older.text, "Older" in older.actions) == (True, False, False)


def test_the_note_of_a_deletion_is_on_record(tray, queue, admin):
    item = queue.add(name="INV-1")
    admin.open(f"items/{item.id}").follow("Delete").press("Delete 1 item", note="Not ours.")
    (entry,) = tray.audit(action="deleted")
    assert (entry.who, entry.before["name"], entry.note) == ("chief", "INV-1", "Not ours.")


def test_a_viewer_has_the_report_and_not_the_audit_trail(signed_in):
    viewer = signed_in("viewer")
    assert {"Report", "Audit"} & set(viewer.open("./").actions) == {"Report"}
    assert [viewer.open(address).status for address in ("audit", "audit/export")] == [403, 403]


def test_the_report_page_has_the_hours_saved_once_the_setting_is_made(queue, admin):
    for status in ("success", "success", "failed_business"):
        add_with_status(queue, status)
    page = admin.open("report")
    assert "No hours are counted for invoices" in page.text

    page.follow("invoices").press("Save", {"Minutes that a success saves": "45"})

    page = admin.open("report").press("Apply", {"By": "month"})
    assert "Hours saved1.5 Succeeded2 Business failure1" in page.text
    assert page.follow("CSV").data.splitlines()[1].endswith(b",1.5")
    assert "No item ended" in page.press("Apply", {"To": "2020-01-01"}).text
    assert "Did you mean 'invoices'" in admin.open("report?queue=invoice").text
