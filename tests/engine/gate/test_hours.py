from datetime import datetime, timedelta

import pytest

import worktray

at = datetime.fromisoformat


@pytest.fixture
def office(tray):
    queue = tray.create_queue("office", hours="Mon-Fri 07:00-18:00; Sat 22:00-02:30", time_zone="Europe/Berlin")
    queue.add_many([{}] * 20)
    return queue


def opens(queue):
    """None if a take gets an item."""
    explanation, taken = queue.explain(), queue.take()
    assert explanation.ready == (taken is not None)
    if taken:
        taken.succeed()
        return None
    (reason,) = explanation.reasons
    assert reason.cause == "closed"
    return reason.until


def test_items_go_out_only_within_the_hours(office, clock):
    for now, expected in [
        ("2027-03-01T06:59+01:00", at("2027-03-01T07:00+01:00")),
        ("2027-03-01T07:00+01:00", None),
        ("2027-03-01T17:59+01:00", None),
        ("2027-03-01T18:00+01:00", at("2027-03-02T07:00+01:00")),
        ("2027-03-05T19:00+01:00", at("2027-03-06T22:00+01:00")),
        ("2027-03-06T23:59+01:00", None),
        ("2027-03-07T02:29+01:00", None),
        ("2027-03-07T02:30+01:00", at("2027-03-08T07:00+01:00")),
    ]:
        clock.go_to(now)
        assert opens(office) == expected, now


def test_hours_follow_the_clock_on_the_wall_when_it_changes(office, clock):
    for now, expected in [
        ("2027-03-28T01:59+01:00", None),
        ("2027-03-28T03:00+02:00", at("2027-03-29T07:00+02:00")),
        ("2027-10-31T02:29+02:00", None),
        ("2027-10-31T02:10+01:00", at("2027-11-01T07:00+01:00")),
    ]:
        clock.go_to(now)
        assert opens(office) == expected, now


def test_a_queue_is_closed_on_its_holidays(office, clock):
    office.configure(holidays=["DE-BY", "2028-01-07"])
    clock.go_to("2028-01-06T10:00+01:00")
    assert opens(office) == at("2028-01-08T22:00+01:00")
    assert (
        str(office.explain()) == "The queue is closed for a holiday. It opens on Sat 2028-01-08 at 22:00 Europe/Berlin."
    )


def test_holidays_need_no_hours(office, clock):
    office.configure(hours=None, holidays="US")
    clock.go_to("2027-12-24T03:00+01:00")  # a Friday, on which the US observes that year's Christmas
    assert opens(office) == at("2027-12-26T00:00+01:00")


def test_a_clock_that_steps_back_closes_the_queue_again(office, clock):
    clock.go_to("2027-03-01T07:10+01:00")
    assert opens(office) is None
    clock.advance(-1200)
    assert opens(office) == at("2027-03-01T07:00+01:00")


def test_new_hours_hold_at_once(office, clock):
    clock.go_to("2027-03-01T10:00+01:00")
    assert opens(office) is None
    office.configure(hours="Tue")
    assert opens(office) == at("2027-03-02T00:00+01:00")
    assert opens(office.configure(hours="always")) is None


def test_a_robot_finishes_its_item_at_closing_time_and_gets_no_other(office, clock):
    clock.go_to("2027-03-01T17:59:30+01:00")
    assert office.process(lambda item: clock.advance(40)).success == 1


def test_hours_and_holidays_need_a_time_zone(tray, office):
    with pytest.raises(worktray.InvalidInput, match="time_zone: hours and holidays need one"):
        tray.create_queue("other", holidays="DE")
    with pytest.raises(worktray.InvalidInput, match="time_zone"):
        office.configure(time_zone=None)
    assert [(queue.name, queue.settings.time_zone) for queue in tray.queues()] == [("office", "Europe/Berlin")]


def test_a_waiting_robot_wakes_when_the_queue_opens(office, clock, no_polling):
    clock.go_to("2027-03-01T06:59:59.6+01:00")
    assert office.take(wait=timedelta(minutes=10)).started_at < at("2027-03-01T07:01+01:00")
