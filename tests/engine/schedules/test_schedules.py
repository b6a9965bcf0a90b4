from datetime import datetime, timedelta
from functools import partial

import pytest

import worktray
from worktray.engine.core.cipher import new_key

at = datetime.fromisoformat
BERLIN = "Europe/Berlin"
DAY = 86_400


@pytest.fixture
def morning(queue, clock):
    """Makes the schedule on a Monday, an hour before its time."""
    clock.go_to("2027-03-01T06:00+01:00")
    return partial(queue.schedule, "morning", "0 7 * * *", time_zone=BERLIN)


def days(queue):
    return [item.name[13:18] for item in queue.scan()]


def test_a_time_adds_one_item_with_the_schedules_fields(queue, clock, morning):
    morning(
        payload={"report": "sales"},
        priority="high",
        tags="eu",
        deadline=timedelta(hours=2),
        files=[{"name": "a.txt", "content": b"a"}],
    )
    assert queue.take() is None
    clock.advance(5400)
    item = queue.take()
    assert (item.name, item.payload, item.priority, item.tags) == (
        "morning/2027-03-01T07:00:00+01:00",
        {"report": "sales"},
        "high",
        ["eu"],
    )
    assert (item.deadline, item.read_file("a.txt"), item.history()[0].who) == (
        at("2027-03-01T09:00+01:00"),
        b"a",
        "schedule",
    )
    assert (item.succeed() and queue.take(), queue.count()) == (None, 1)


def test_a_schedule_tells_its_times(queue, morning):
    schedule = morning(holidays=["2027-03-02"])
    assert (queue.schedules(), schedule.next_at) == ([schedule], at("2027-03-01T07:00+01:00"))
    assert schedule.description == "At 07:00 every day, Europe/Berlin time, except on holidays (2027-03-02)"
    assert [time.isoformat() for time in schedule.upcoming(2)] == [
        "2027-03-01T07:00:00+01:00",
        "2027-03-03T07:00:00+01:00",
    ]
    assert schedule.upcoming(1, after="2027-03-27T12:00Z") == [at("2027-03-28T07:00+02:00")]


@pytest.mark.parametrize(
    ("options", "added"),
    [
        ({}, ["03-07"]),
        ({"missed": "all", "overlap": True}, [f"03-0{day}" for day in range(1, 8)]),
        ({"missed": "skip"}, []),
    ],
)
def test_after_a_week_in_which_nobody_looked(queue, clock, morning, options, added):
    morning(**options)
    clock.advance(7 * DAY)
    assert days(queue) == added
    (schedule,) = queue.schedules()
    assert (schedule.next_at, schedule.skipped_at is None) == (at("2027-03-08T07:00+01:00"), len(added) == 7)


def test_skip_adds_a_time_that_is_under_a_minute_late(queue, clock, morning):
    morning(missed="skip")
    clock.advance(DAY + 3620)
    assert days(queue) == ["03-02"]


@pytest.mark.on("sqlite", "postgres")
def test_all_adds_the_latest_thousand_at_most(queue, clock, morning):
    queue.schedule("often", "* * * * *", time_zone="UTC", missed="all", overlap=True)
    clock.advance(3650 * DAY)
    assert queue.count() == 1000
    assert queue.schedules()[0].last_at == at("2037-02-26T05:00Z")


@pytest.mark.parametrize(
    ("leave", "blocks"),
    [
        (lambda item: item.release(), True),
        (lambda item: item.postpone(), True),
        (lambda item: item, True),
        (lambda item: item.fail("down").retry(), True),
        (lambda item: item.fail("down"), False),
        (lambda item: item.abandon("killed"), False),
        (lambda item: item.succeed().delete(), False),
    ],
)
@pytest.mark.on("sqlite", "postgres")
def test_a_time_is_skipped_while_the_last_item_is_unfinished(queue, clock, morning, leave, blocks):
    queue.configure(time_limit="7d")
    morning()
    clock.advance(3700)
    leave(queue.take(lease=None))
    clock.advance(DAY)
    assert ("03-02" not in days(queue)) == blocks
    assert queue.schedules()[0].skipped_at == (at("2027-03-02T07:00+01:00") if blocks else None)


def test_a_skip_does_not_depend_on_who_looked_when(queue, clock, morning):
    queue.configure(time_limit="7d")
    morning()
    clock.advance(3700)
    item = queue.take(lease=None)
    clock.advance(DAY)
    item.succeed()
    assert days(queue) == ["03-01"]


def test_overlap_adds_an_item_beside_the_last(queue, clock, morning):
    morning(overlap=True)
    for _ in range(2):
        clock.advance(DAY)
        queue.count()
    assert days(queue) == ["03-01", "03-02"]


@pytest.mark.parametrize("unique_names", [True, False])
@pytest.mark.parametrize("step_back", [600, 2 * DAY])
def test_a_clock_that_steps_back_adds_no_time_twice(queue, clock, morning, unique_names, step_back):
    queue.configure(unique_names=unique_names)
    morning(overlap=True)
    for seconds in (3700, -step_back, step_back):
        clock.advance(seconds)
        queue.count()
    assert days(queue) == ["03-01"]


def test_a_clock_that_was_far_ahead_does_not_stop_a_schedule(queue, clock, morning):
    morning(overlap=True)
    for seconds in (20 * DAY, -20 * DAY, 3700):
        clock.advance(seconds)
        queue.count()
    assert days(queue) == ["03-20", "03-01"]


def test_giving_the_same_again_changes_nothing(queue, clock, morning, key):
    morning(secret="pin")
    clock.advance(3700)
    assert (morning(secret="pin"), days(queue)) == (queue.schedules()[0], ["03-01"])
    clock.advance(DAY)
    assert morning(secret="pin").skipped_because == "The item of an earlier time was not finished."


def test_a_replaced_schedule_runs_at_its_new_times_alone(queue, clock, morning):
    morning()
    queue.schedule("morning", "0 9 * * *", time_zone=BERLIN, payload="later")
    clock.advance(4 * 3600)
    assert [(item.name, item.payload) for item in queue.scan()] == [("morning/2027-03-01T09:00:00+01:00", "later")]


def test_a_removed_schedule_adds_nothing(queue, clock, morning):
    morning()
    with pytest.raises(worktray.InvalidInput, match="Did you mean 'morning'"):
        queue.unschedule("mornig")
    queue.unschedule("morning")
    clock.advance(DAY)
    assert (queue.count(), queue.schedules()) == (0, [])


def test_a_looker_needs_no_key_for_a_secret(queue, clock, morning, key, monkeypatch):
    assert "pin-1234" not in repr(morning(secret="pin-1234"))
    clock.advance(DAY)
    with monkeypatch.context() as without_key:
        without_key.delenv("WORKTRAY_KEY")
        assert queue.count() == 1
    assert queue.take().secret == "pin-1234"


@pytest.mark.parametrize("old_key_is_listed", [True, False])
def test_setting_it_again_moves_its_secret_to_the_new_key(queue, clock, morning, key, monkeypatch, old_key_is_listed):
    morning(secret="pin-1234")
    new = new_key()
    monkeypatch.setenv("WORKTRAY_KEY", f"{new},{key}" if old_key_is_listed else new)
    morning(secret="pin-1234")
    monkeypatch.setenv("WORKTRAY_KEY", new)
    clock.advance(DAY)
    assert queue.take().secret == "pin-1234"


def test_the_secret_is_redacted_from_the_remarks(tray, queue, clock, morning, key):
    assert morning(secret="pin-1234", remarks="Use pin-1234.").fields["remarks"] == "Use [secret]."
    clock.advance(DAY)
    assert queue.take().remarks == "Use [secret]."
    assert "pin-1234" not in repr(list(tray.audit()))


def test_an_item_that_is_refused_later_is_skipped_and_stops_no_other(queue, clock, morning):
    morning(payload="text")
    queue.schedule("numbers", "0 7 * * *", time_zone=BERLIN, payload=1)
    queue.configure(payload_schema={"type": "number"})
    clock.advance(DAY)
    assert [item.payload for item in queue.scan()] == [1]
    assert queue.schedules()[0].skipped_because.startswith("Its item was refused: payload breaks the schema")


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"missed": "all"}, "needs overlap"),
        ({"not_before": "2030-01-01"}, "leave out name and not_before"),
        ({"time_zone": "Berlin"}, "time_zone: .*Europe/Berlin"),
        ({"after_batch": "nothing"}, "no batch 'nothing'"),
        ({"priorty": "high"}, "Did you mean 'priority'"),
    ],
)
def test_a_bad_schedule_is_refused_when_it_is_made(queue, morning, options, says):
    with pytest.raises(worktray.InvalidInput, match=says):
        morning(**options)
    assert (queue.schedules(), queue.count()) == ([], 0)


def test_a_schedule_that_would_never_run_is_refused(queue):
    with pytest.raises(worktray.InvalidInput, match="would never run"):
        queue.schedule("new year", "0 7 1 1 *", time_zone=BERLIN, holidays="DE")


def test_a_waiting_robot_wakes_for_a_scheduled_item(queue, clock, morning, no_polling):
    morning()
    clock.go_to("2027-03-01T06:59:59.6+01:00")
    assert queue.take(wait=600).name == "morning/2027-03-01T07:00:00+01:00"


@pytest.mark.on("postgres")
def test_twenty_lookers_add_one_item_for_one_time(queue, url, clock, morning, race):
    queue.configure(unique_names=False)
    morning(overlap=True)
    clock.advance(3700)
    trays = [worktray.connect(url) for _ in range(20)]
    queues = [tray.queue("invoices") for tray in trays]
    race(*(each.count if place % 2 else each.take for place, each in enumerate(queues)))
    assert days(queue) == ["03-01"]
    for tray in trays:
        tray.close()
