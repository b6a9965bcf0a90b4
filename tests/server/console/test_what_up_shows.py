"""Alerts, and the settings that a file owns."""

import pytest

pytestmark = pytest.mark.on("sqlite")


def test_a_refused_file_and_a_failing_robot_need_a_person_until_dismissed(tray, queue, signed_in):
    queue.alert("robot_failing", "pc-7", "No module named 'sap'")
    queue.alert("file_refused", "<b>march</b>.xlsx", "Row 3 has no amount.")
    overview = signed_in("operator").open("")
    assert ("Robots are failing" in overview.text, "1 file refused" in overview.text) == (True, True)
    page = overview.follow("See why")
    assert ("Refused: <b>march</b>.xlsx" in page.text, "No module named 'sap'" in page.text) == (True, True)
    assert "Dismiss" not in signed_in("viewer").open("queues/invoices/alerts").text
    queue.dismiss("robot_failing", "pc-7")
    assert "Dismissed." in signed_in("operator").open("queues/invoices/alerts").press("Dismiss").text
    assert tray.alerts() == []


def test_a_setting_that_a_file_owns_is_shown_and_not_edited(tray, queue, admin):
    opened_before = admin.open("queues/invoices/settings")
    tray.apply("finance", {"invoices": {"max_retries": 0, "retry_on": ["failed_application"], "time_limit": "24h"}})
    assert "belongs to the file finance" in opened_before.press("Save", max_retries="5").text
    page = admin.open("queues/invoices/settings")
    assert page.text.count("owns this") == 3
    assert "Saved." in page.press("Save", description="To pay", max_retries="5").text
    settings = queue.refresh().settings
    assert (settings.description, settings.max_retries, settings.retry_on) == ("To pay", 0, ["failed_application"])
