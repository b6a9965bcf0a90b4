from datetime import datetime
from itertools import islice, takewhile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from worktray.model.calendar.cron import Timetable
from worktray.model.calendar.zones import local_time, zone_named

BERLIN = "Europe/Berlin"


def times(cron, after, count, holidays=None):
    found = Timetable(cron, BERLIN, holidays).times_after(datetime.fromisoformat(after).timestamp())
    return [local_time(time, zone_named(BERLIN)).isoformat()[5:] for time in islice(found, count)]


@pytest.mark.parametrize("cron", ["30 2 * * *", "0 30 2 * * *"])
def test_a_daily_time_that_the_clocks_skip_runs_when_they_jump(cron):
    assert times(cron, "2027-03-27T12:00Z", 2) == ["03-28T03:00:00+02:00", "03-29T02:30:00+02:00"]


@pytest.mark.parametrize("cron", ["30 2 * * *", "0 30 2 * * *"])
def test_a_daily_time_that_the_clocks_repeat_runs_once(cron):
    assert times(cron, "2027-10-30T12:00Z", 2) == ["10-31T02:30:00+02:00", "11-01T02:30:00+01:00"]
    assert times(cron, "2027-10-31T02:10+01:00", 1) == ["11-01T02:30:00+01:00"]


def test_an_hourly_time_goes_by_elapsed_time():
    assert times("0 * * * *", "2027-10-31T01:30+02:00", 3) == [
        "10-31T02:00:00+02:00",
        "10-31T02:00:00+01:00",
        "10-31T03:00:00+01:00",
    ]


def test_lw_is_the_last_weekday_of_a_month():
    assert [time[:5] for time in times("0 18 LW * *", "2027-01-01T00:00Z", 3)] == ["01-29", "02-26", "03-31"]


def test_nothing_runs_on_a_holiday():
    found = times("0 7 * * MON-FRI", "2027-01-04T12:00Z", 2, holidays=["DE-BY", "2027-01-07"])
    assert [time[:5] for time in found] == ["01-05", "01-08"]


@settings(max_examples=60)
@given(
    cron=st.sampled_from(["30 2 * * *", "*/20 * * * *", "0,30 1-3 * * *", "15 */7 2 * * SUN"]),
    night=st.sampled_from(["2027-03-28T01:00Z", "2027-10-31T01:00Z"]),
    before=st.integers(0, 200_000),
    after=st.integers(-4000, 8000),
    count=st.sampled_from([1, 3, 1000]),
)
def test_the_latest_times_are_the_end_of_all_times(cron, night, before, after, count):
    timetable, change = Timetable(cron, BERLIN, None), datetime.fromisoformat(night).timestamp()
    first, last = change - before, change + after
    every = list(takewhile(lambda time: time <= last, timetable.times_after(first - 0.5)))
    assert timetable.latest(count, first, last) == every[-count:]
