from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from msgspec.structs import astuple

import worktray
from tests.support.items import add_with_status
from worktray import InvalidInput, NotAllowed, QueueNotFound, Status
from worktray.model.calendar.periods import period_around


@pytest.fixture
def go_to(clock):
    def go(moment):
        clock.advance(datetime.fromisoformat(moment).timestamp() - datetime.now(UTC).timestamp() - clock.ahead)

    return go


def successes(rows):
    return [(row.start.isoformat(), row.success) for row in rows]


def test_a_report_counts_items_by_their_last_attempt(tray, queue, clock, go_to):
    go_to("2091-01-03T12:00Z")
    queue.configure(minutes_saved=4.5)
    add_with_status(queue, "failed_application", deadline=timedelta(seconds=30)).retry()
    item = queue.take(lease=None)
    clock.advance(400)
    item.succeed()
    for status in Status:
        add_with_status(queue, status)
    queue.add().succeed(force=True)

    (row,) = tray.report()

    assert astuple(row)[:7] == ("invoices", datetime(2091, 1, 1, tzinfo=UTC), 3, 1, 1, 1, 1)
    assert (row.total, row.success_rate, row.time_zone) == (6, 0.5, "UTC")
    assert (row.mean_handling_time, row.hours_saved) == (pytest.approx(100, abs=10), 0.225)


def test_periods_and_bounds_are_in_the_time_zone(tray, queue, go_to):
    for moment in ("2091-01-31T18:00Z", "2091-01-31T18:20Z", "2091-02-05T10:00Z", "2091-04-01T10:00Z"):
        go_to(moment)
        add_with_status(queue, "success")

    def in_nepal(**arguments):
        return successes(tray.report(time_zone="Asia/Kathmandu", **arguments))

    months = [(f"2091-0{month}-01T00:00:00+05:45", count) for month, count in ((1, 1), (2, 2), (4, 1))]
    assert in_nepal(by="month") == months
    assert in_nepal(by="month", since="2091-02-01", until="2091-02-05") == months[1:2]
    rows = tray.report(by="month", since="2091-01-20", time_zone="Asia/Kathmandu")
    assert [(row.first_day.day, row.last_day.day) for row in rows] == [(20, 31), (1, 28), (1, 1)]  # today is 1 April
    assert in_nepal(by="day", until="2091-01-31") == [("2091-01-31T00:00:00+05:45", 1)]
    assert [count for _, count in successes(tray.report(by="month"))] == [2, 1, 1]
    assert [row.start.strftime("%a %d") for row in tray.report()] == ["Mon 29", "Mon 05", "Mon 26"]


@pytest.mark.parametrize("how", ["by hand", "by retention", "with its queue"])
def test_deleting_items_changes_no_figure(tray, queue, clock, go_to, how):
    queue.configure(minutes_saved=6)
    for moment in ("2091-01-31T18:07Z", "2091-01-31T18:20Z", "2091-03-01T10:00Z"):
        go_to(moment)
        add_with_status(queue, "failed_application", deadline=timedelta(seconds=-1)).retry()
        queue.take().succeed()
        for status in ("success", "failed_business", "abandoned"):
            add_with_status(queue, status)

    def reports():
        odd_bounds = {"since": "2091-01-31T18:05Z", "until": "2091-01-31T18:16Z", "queues": "invoices"}
        return tray.report(), tray.report(by="day", time_zone="Asia/Kathmandu"), tray.report(**odd_bounds)

    before = reports()
    if how == "by hand":
        queue.find(status="success")[0].delete()
        assert reports() == before
        assert queue.delete_all(created_from="2000-01-01") == 11
    elif how == "by retention":
        queue.configure(keep_for=60)
        clock.advance(61)
        assert queue.count(status="success") == 0
    else:
        queue.delete(force=True)
    assert reports() == before
    assert sum(row.success for row in before[0]) == 6


def test_a_report_has_the_queues_that_are_asked_for(tray, queue):
    for each in (tray.create_queue("orders"), queue):
        add_with_status(each, "success")
    assert [(row.queue, row.hours_saved) for row in tray.report()] == [("invoices", 0), ("orders", 0)]
    assert [row.queue for row in tray.report(queues=queue.id)] == ["invoices"]
    assert tray.report(queues=[]) == []
    with pytest.raises(QueueNotFound, match="Did you mean 'orders'"):
        tray.report(queues="order")
    for wrong in ({"by": "year"}, {"time_zone": "Berlin"}):
        with pytest.raises(InvalidInput):
            tray.report(**wrong)


@pytest.mark.on("server")
def test_a_limited_token_sees_no_other_queue_and_no_earlier_one_of_its_name(tray, queue, url):
    for each in (queue, tray.create_queue("own")):
        add_with_status(each, "success")
    tray.queue("own").delete(force=True)
    add_with_status(tray.create_queue("own"), "success")
    with worktray.connect(url, token=tray.tokens.create("ann", "viewer", queues="own")) as limited:
        assert [(row.queue, row.success) for row in limited.report()] == [("own", 1)]
        with pytest.raises(NotAllowed):
            limited.report(queues="invoices")
    assert [row.success for row in tray.report(queues="own")] == [2]


@pytest.mark.parametrize(("zone", "day", "hours"), [("Europe/Berlin", "03-28", 23), ("America/Santiago", "09-05", 23)])
def test_a_day_on_which_the_clocks_change_is_as_long_as_it_is(zone, day, hours):
    start, end = period_around(datetime.fromisoformat(f"2027-{day}T15:00Z").timestamp(), "day", ZoneInfo(zone))
    assert end - start == hours * 3600
