"""The pages of the audit trail and the report."""

from datetime import UTC, date, datetime
from urllib.parse import unquote

import pytest

from tests.support.items import add_with_status
from worktray.server.console import formats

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
    assert "Items ended3 Success rate66.7% Hours saved1.5 Succeeded2 Business failure1" in page.text
    download, today = page.follow("CSV"), datetime.now(UTC).date()
    assert download.data.decode().splitlines()[1].endswith(f",1.5,3,0.666667,{today.replace(day=1)},{today},UTC")
    assert f" to {today} UTC.csv" in unquote(download.headers["content-disposition"])
    assert "To: nothing is on record" in page.press("Apply", {"To": "0001-01-01"}).text
    assert "No item ended" in page.press("Apply", {"To": "2020-01-01"}).text
    assert "Did you mean 'invoices'" in admin.open("report?queue=invoice").text


@pytest.mark.parametrize(
    ("first", "last", "words"),
    [
        ("2027-02-01", "2027-02-28", "Feb 2027"),
        ("2027-02-01", "2027-02-14", "1 to 14 Feb 2027"),
        ("2027-02-14", "2027-02-14", "14 Feb 2027"),
        ("2027-03-29", "2027-04-04", "29 Mar to 4 Apr 2027"),
        ("2026-12-28", "2027-01-03", "28 Dec 2026 to 3 Jan 2027"),
    ],
)
def test_only_a_whole_month_is_called_by_its_name(first, last, words):
    assert formats.days(date.fromisoformat(first), date.fromisoformat(last)) == words


@pytest.mark.on("sqlite")
def test_a_span_that_ends_before_it_begins_is_an_error(admin, queue):
    spans = (
        "report?since={}&until={}",
        "audit?since={}&until={}",
        "queues/invoices/items?created_from={}&created_to={}",
    )
    for address in spans:
        assert "this lies before the start" in admin.open(address.format("2027-02-01", "2027-01-01")).text


def test_the_audit_page_names_items_and_filtered_to_one_shows_its_own_values(admin, queue):
    queue.add_many({"name": f"INV-{n}", "payload": {"amount": 100 + n}} for n in range(12))
    queue.update_all({"payload": {"amount": 0}})
    assert "INV-0, INV-1, INV-2 and 9 more" in admin.open("audit").text
    text = admin.open("audit?name=inv-11").text
    assert ("INV-11 and 11 more INV-11 payload.amount 111 → 0" in text, "INV-1 " in text) == (True, False)
    assert "“Oto” is on no entry at all" in admin.open("audit?who=Oto").text


@pytest.mark.on("sqlite")
def test_a_changed_deadline_is_in_the_viewers_zone(admin, queue):
    item = queue.add().update(deadline="2091-03-04T00:00Z")
    admin.cookies["worktray_zone"] = "Asia/Tokyo"
    for address in ("audit", f"items/{item.number}"):
        assert "deadline none → 4 Mar 2091 09:00" in admin.open(address).text
