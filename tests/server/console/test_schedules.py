from datetime import UTC, datetime, timedelta

import pytest

TIMES = "queues/invoices/schedules"


@pytest.fixture
def morning(queue):
    return queue.schedule("morning", "0 7 * * *", time_zone="UTC", priority="high", deadline=timedelta(hours=2))


def test_the_page_shows_hours_rate_and_next_times(queue, signed_in, morning):
    queue.configure(hours="Mon-Fri 07:00-18:00", time_zone="Europe/Berlin", rate="30/m")
    page = signed_in("viewer").open(TIMES)
    assert all(words in page.text for words in ("Mon-Fri 07:00-18:00", "30/m", "At 07:00 every day", "tomorrow 07:00"))
    assert not page.actions & {"New schedule", "Edit morning", "Remove morning", "Change these", "Pause until…"}


def test_an_admin_makes_a_schedule(queue, admin):
    form = admin.open(TIMES).follow("New schedule")
    form.press("Save the schedule", {"Name": "close", "Times": "0 18 LW * *", "Holidays": "DE-BY, 2027-12-31"})
    (made,) = queue.schedules()
    assert (made.name, made.cron, made.holidays) == ("close", "0 18 LW * *", ["DE-BY", "2027-12-31"])


def test_a_bad_cron_line_is_marked_with_its_label(queue, admin):
    page = admin.open(TIMES).follow("New schedule").press("Save the schedule", {"Name": "a", "Times": "0 25 * * *"})
    assert ("Times: '0 25 * * *' has '25' as its hour" in page.text, queue.schedules()) == (True, [])


def test_an_edit_keeps_the_fields_that_the_form_does_not_show(queue, admin, morning):
    admin.open(TIMES).follow("Edit morning").press("Save the schedule", {"Times": "0 8 * * *"})
    assert [(each.cron, each.fields) for each in queue.schedules()] == [("0 8 * * *", morning.fields)]


def test_a_new_schedule_replaces_no_other(queue, admin, morning):
    page = (
        admin.open(TIMES).follow("New schedule").press("Save the schedule", {"Name": "morning", "Times": "0 8 * * *"})
    )
    assert ("there is one of this name already" in page.text, queue.schedules()) == (True, [morning])


@pytest.mark.parametrize(
    ("link", "button"), [("Edit morning", "Save the schedule"), ("Remove morning", "Remove the schedule")]
)
def test_a_stale_form_leaves_a_colleagues_schedule_alone(queue, admin, morning, link, button):
    form = admin.open(TIMES).follow(link)
    theirs = queue.schedule("morning", "0 9 * * *", time_zone="UTC")
    assert ("Somebody has changed the schedule" in form.press(button).text, queue.schedules()) == (True, [theirs])


def test_an_admin_removes_a_schedule(queue, admin, morning):
    admin.open(TIMES).follow("Remove morning").press("Remove the schedule")
    assert queue.schedules() == []


def test_a_schedule_that_a_file_owns_is_not_edited_here(queue, admin):
    queue.schedule("morning", "0 7 * * *", time_zone="UTC", owner="payments")
    page = admin.open(TIMES)
    assert ("From the file payments" in page.text, page.actions & {"Edit morning", "Remove morning"}) == (True, set())
    assert "belongs to the file payments" in admin.open("queues/invoices/schedule?name=morning").text


def test_an_admin_sets_hours_and_a_rate(queue, admin):
    entries = {"Open": "Mon-Fri", "Time zone": "Asia/Tokyo", "Holidays": "JP", "Most starts": "5/2s"}
    admin.open("queues/invoices/settings").press("Save", entries)
    settings = queue.refresh().settings
    assert (settings.hours, settings.time_zone, settings.holidays, settings.rate) == (
        "Mon-Fri",
        "Asia/Tokyo",
        ["JP"],
        "5/2s",
    )


def test_an_operator_pauses_until_a_time(queue, signed_in):
    page = signed_in("operator").open(TIMES).follow("Pause until").press("Pause", {"Until": "2099-01-05T07:00"})
    assert ("Paused until 5 Jan 2099 07:00" in page.text, queue.refresh().paused_until) == (
        True,
        datetime(2099, 1, 5, 7, tzinfo=UTC),
    )


def test_a_country_without_its_region_is_pointed_out(queue, admin):
    page = admin.open("queues/invoices/settings").press("Save", {"Time zone": "Europe/London", "Holidays": "GB"})
    assert "GB lacks days off that its regions have" in page.text
    form = admin.open(TIMES).follow("New schedule")
    assert "1W is the first working day" in form.text
    page = form.press("Save the schedule", {"Name": "open", "Times": "0 7 1W * *", "Holidays": "GB"})
    assert "first working day of every month, Europe/London time, except on holidays (GB without its" in page.text
