"""The overview, a queue's tabs, and the pages of robots and workflows."""

import csv
import io
import re
import tempfile
from datetime import timedelta

import pytest

from tests.support.needs import eventually

pytestmark = pytest.mark.on("sqlite")


def listed(page):
    return [words for words, url in page.links if "/items/" in url]


def refresh_in(page):
    return next(int(given["data-refresh"]) for _, given in page.tags if "data-refresh" in given)


@pytest.mark.on("sqlite", "postgres")
def test_the_overview_puts_the_gravest_first(admin, tray, abandon):
    tray.create_queue("a-calm").add()
    (paused := tray.create_queue("b-paused")).add()
    paused.pause()
    tray.create_queue("c-late").add(deadline=timedelta(hours=-1))
    (broken := tray.create_queue("d-broken", breaker_failures=1)).add()
    broken.take().fail("Login refused")
    abandon("lost")
    page = admin.open("")
    expected = ["1 item abandoned in invoices", "The breaker is open in d-broken", "The cause: Login refused"]
    expected += ["1 deadline at risk in c-late", "1 item held back in b-paused", "a-calm"]
    places = [page.text.index(words) for words in expected]
    assert places == sorted(places)
    summary = page.follow("Look: The breaker")
    assert "The breaker is open after 1 " in summary.text
    assert " UTC" not in summary.text.removesuffix("Times are in UTC.")
    summary.press("Resume")
    assert broken.refresh().breaker_open_until is None


def test_a_large_queue_is_painted_from_bounded_counts_and_exact_ones_follow(admin, queue):
    queue.add_many([{}] * 1234)
    for address in ("", "queues/invoices", "queues/invoices/items"):
        first, exact = admin.open(address), admin.exact(address)
        assert ("1,000+" in first.text, refresh_in(first)) == (True, 0)
        assert ("1,000+" in exact.text, "1,234" in exact.text) == (False, True)
    assert refresh_in(admin.exact("")) >= 5


def test_a_queue_named_like_uipaths_prefix_has_its_pages(admin, tray):
    tray.create_queue("odata").add(name="N01")
    assert listed(admin.open("").follow("odata").follow("Items")) == ["N01"]
    assert listed(admin.open("queues/odata/items")) == ["N01"]


def test_the_table_spends_no_column_on_a_copy_of_the_name(admin, queue):
    queue.add({"Reference": "N01", "a": 0, "b": 0, "Amount": 120}, name="N01")
    assert admin.open("queues/invoices/items").form_with("Apply").values["column"] == ["a", "b", "Amount", ""]


def test_the_table_has_filters_columns_and_pages_in_its_address(admin, queue):
    queue.add_many(
        {"name": f"N{n:02}", "payload": {"a": n, "b": 0, "c": 0, "Town": f"town-{n % 2}"}, "tags": ["eu"] * (n < 70)}
        for n in range(99)
    )
    table = admin.open("queues/invoices/items")
    assert (listed(table)[0], "town-0" in table.text) == ("N98", False)
    table = table.press("Apply", tags="+eu", order="oldest", column=["Town"])
    later = table.follow("Next")
    assert listed(later) == [f"N{n}" for n in range(50, 70)]
    assert ("town-0" in later.text, "Next" in later.actions) == (True, False)
    assert len(listed(later.follow("Remove the filter Tags"))) == 50
    assert listed(table.press("Search", search="TOWN-1", name="N6*")) == ["N61", "N63", "N65", "N67", "N69"]
    assert listed(table.follow("N07").follow("7")) == ["N07"]
    assert "No item matches" in table.press("Apply", created_to="2020-01-01T00:00").text


@pytest.mark.on("sqlite")
def test_a_wrong_address_shows_the_table_with_an_error(admin, queue):
    queue.add()
    for wrong in ("payload={", "page=0", "page=²", "order=best", "created_from=soon", "stauts=new"):
        page = admin.open(f"queues/invoices/items?{wrong}")
        assert (page.status, "Search" in page.actions) == (400, True), wrong


def test_an_export_has_the_matches_and_leaves_no_file_behind(admin, queue, fail, tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    fail("No 1", "wanted", {"Amount": "=1+1"})
    fail("Another cause", "other")
    table = admin.open("queues/invoices").follow("View 1 item: No 1")
    download = table.press("CSV")
    assert download.headers["content-disposition"].startswith("attachment")
    (row,) = csv.DictReader(io.StringIO(download.data.decode("utf-8-sig")))
    assert {"wanted", "'=1+1"} <= set(row.values())
    assert table.press("Excel").data.startswith(b"PK")
    assert admin.open("queues/invoices/export?format=exe").status == 400
    eventually(lambda: not list(folder.iterdir()))  # it is removed after the answer is sent


def test_a_preview_says_when_the_encoding_is_a_guess(admin, queue):
    form, file = admin.open("queues/invoices/import"), ("a.csv", "Vendor,Id\nMüller,1\n".encode("cp1252"))
    assert re.search(r"not Unicode, and was read as cp.* encoding", form.press("Preview", file=file).text)
    assert "not Unicode" not in form.press("Preview", file=file, encoding="cp1252").text


@pytest.mark.on("sqlite")
def test_an_import_refuses_a_file_that_is_missing_unknown_or_empty(admin, queue):
    form = admin.open("queues/invoices/import")
    for bad, words in (([], "Choose a file"), (("a.pdf", b"x"), "file type"), (("b.csv", b""), " b.csv is empty")):
        assert words in form.press("Preview", file=bad).text


@pytest.mark.on("sqlite", "postgres")
def test_an_import_adds_only_the_file_that_was_previewed_and_once(admin, queue):
    queue.configure(unique_names=False)
    file, other = ("a.csv", b"Reference,Account\nA,007\nB,008\n"), ("a.csv", b"Reference\nC\n")
    form = admin.open("queues/invoices/import")
    preview = form.press("Preview", file=file)
    assert "Import 1 item" in preview.press("Import 2 items", file=other).actions
    assert "Import 2 items" in preview.press("Import 2 items", file=file, plain="true").actions
    assert queue.count() == 0
    for _ in "12":
        assert "Imported 2 items." in preview.press("Import 2 items", file=file).text
    assert [item.payload["Account"] for item in queue.find()] == ["007", "008"]
    queue.configure(unique_names=True)
    assert "Nothing new in 2 rows. 2 will be skipped" in form.press("Preview", file=file).text


def test_a_queue_is_made_once(admin, tray):
    form = admin.open("").follow("Create a queue")
    summary = form.press("Create the queue", queue="pay/roll ä", max_retries="2", sla="4")
    queue = tray.queue("pay/roll ä")
    assert "already" in form.press("Create the queue", queue=queue.name, max_retries="9").text
    assert "No items yet" in summary.text
    assert (queue.refresh().settings.max_retries, queue.settings.sla) == (2, 4 * 3600)


def test_saving_changes_only_the_edited_settings(admin, tray):
    queue = tray.create_queue("pay/roll ä", max_retries=2, sla="4h")
    summary = admin.open(f"queues/{queue.id}")
    queue.configure(description="Salaries")
    settings = summary.follow("Settings")
    entered = {"sla": "", "retry_on": [], "unique_names": "false", "payload_schema": '{"type": "object"}'}
    refused = settings.press("Save", entered, time_limit="long")
    assert "Time limit for a robot: type only a number" in refused.text
    saved = refused.press("Save", {"time_limit": "90", "time_limit-unit": "m"})
    now = queue.refresh().settings
    assert (now.max_retries, now.sla, now.retry_on, now.unique_names) == (2, None, [], False)
    assert (now.time_limit, now.payload_schema, now.description) == (5400, {"type": "object"}, "Salaries")
    assert set(now.__struct_fields__) <= set(saved.form_with("Save").values)
    saved.press("Save", payload_schema="")
    assert queue.refresh().settings.payload_schema is None


@pytest.mark.on("sqlite")
def test_deleting_a_queue_needs_its_name(admin, tray):
    queue = tray.create_queue("pay/roll ä")
    question = admin.open(f"queues/{queue.id}/settings").follow("Delete this queue")
    assert question.press("Delete the queue", name="payroll").status == 400
    assert "No queues yet" in question.press("Delete the queue", name=queue.name).text


@pytest.mark.on("sqlite")
def test_robots_and_workflows_say_what_to_do_when_empty(admin):
    assert "worktray run" in admin.open("machines").text
    assert "start_workflow" in admin.open("workflows").text


def test_the_robots_page_shows_who_holds_what(admin, queue):
    queue.add(name="INV-1")
    queue.take()
    assert "robot-1 Working INV-1 taken" in admin.open("machines").text


def test_a_workflow_shows_its_messages_and_can_be_deleted_once_stopped(admin, tray):
    with tray.start_workflow("approve") as flow:
        flow.create_mailbox("replies")
        for n in range(101):
            flow.send("replies", f"reply {n}.")
        flow.receive("replies")
        page = admin.open("workflows").follow("approve")
        assert {"replies · 100 unread", "Delete…"} & page.actions == {"replies · 100 unread"}
        assert "reply 0. Received" in page.text
        assert "reply 100. Unread" in page.follow("Later messages").text
    admin.open(page.url).follow("Delete").press("Delete the instance")
    assert tray.workflows() == []


@pytest.mark.on("sqlite")
def test_the_top_bar_has_workflows_only_where_there_are_some_and_an_admins_pages_together(admin, tray):
    assert {"Workflows", "Tokens", "Subscriptions"}.isdisjoint(admin.open("").actions)
    assert "New subscription" in admin.open("").follow("Admin").follow("Subscriptions").text
    with tray.start_workflow(name="onboarding"):
        assert "onboarding" in admin.open("").follow("Workflows").text


@pytest.mark.on("sqlite")
def test_an_unknown_address_leads_back_to_the_queues(admin, queue):
    page = admin.open("queue/{invoices}/items")
    assert (page.status, "invoices" in page.follow("Go to the queues").text) == (404, True)
