from contextlib import suppress
from datetime import date, datetime, timedelta
from itertools import islice, takewhile

import pytest
from cronsim import CronSim
from hypothesis import given, settings
from hypothesis import strategies as st

from worktray import InvalidInput
from worktray.model.calendar.cron import Timetable, parse_cron
from worktray.model.calendar.holidays import is_holiday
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


@pytest.mark.parametrize("cron", ["0 0/15 0/1 * * *", "0 0/15 * ? * *", "0,15,30,45 0-23 * * *", "0/15 1-3 * * *"])
def test_an_interval_runs_in_the_repeated_hour_however_it_is_written(cron):
    assert times(cron, "2027-10-31T02:40+02:00", 2) == ["10-31T02:45:00+02:00", "10-31T02:00:00+01:00"]


def days(cron, count, holidays=None, after="2027-01-01T00:00+01:00"):
    return " ".join(time[:5] for time in times(cron, after, count, holidays))


def test_no_month_loses_its_last_working_day_to_a_holiday():
    assert days("0 18 LW * *", 12, ["US"]) == "01-29 02-26 03-31 04-30 05-28 06-30 07-30 08-31 09-30 10-29 11-30 12-30"


@pytest.mark.parametrize(
    ("cron", "holidays", "expected"),
    [
        ("0 7 1W * *", ["US"], "01-04 02-01 03-01"),
        ("0 7 1W 5,8 *", None, "05-03 08-02 05-01"),
        ("0 7 15W 5,8,9 *", ["2027-09-15"], "05-14 08-16 09-14"),
        ("0 7 15,LW * *", ["2027-01-15", "2027-01-29"], "01-28 02-15 02-26"),
        ("0 7 29,LW 1,3 *", None, "01-29 03-29 03-31"),
        ("* * * LW * *", None, "01-29 01-29 01-29"),
        ("0 7 * * SAT-SUN", None, "01-02 01-03 01-09"),
        ("0 7 * * 7-1", None, "01-03 01-04 01-10"),
        ("0 7 1 NOV-FEB *", None, "01-01 02-01 11-01"),
        ("0 7 * * fril", None, "01-29 02-26 03-26"),
        ("0 0 7 * * 2-6", None, "01-01 01-02 01-05"),
        ("0 0 7 ? * 2-6", None, "01-01 01-04 01-05"),
        ("0 0 7 * * 2-6 *", None, "01-01 01-04 01-05"),
        ("0 0 7 ? * 7-1", None, "01-02 01-03 01-09"),
        ("0 0 7 ? * 2/2", None, "01-01 01-04 01-06"),
        ("0 0 7 ? * L", None, "01-02 01-09 01-16"),
        ("0 0 7 ? * 6L", None, "01-29 02-26 03-26"),
        ("0 0 7 ? * 2#1 *", None, "01-04 02-01 03-01"),
        ("0 0 7 1/1 * ? *", None, "01-01 01-02 01-03"),
        ("0 0 7 L-2 * ?", None, "01-29 02-26 03-29"),
        ("0 0 7 L-1W * ?", None, "01-29 02-26 03-30"),
        ("0 0 7 L 2 ? 2028-2029", None, "02-29 02-28"),
        ("0 0 7 * * ? 2020", None, ""),
    ],
)
def test_a_line_runs_on_its_days(cron, holidays, expected):
    assert days(parse_cron(cron), 3, holidays) == expected


@pytest.mark.parametrize(
    ("cron", "words"),
    [
        ("0 0 7 ? * 2-6 *", "At 07:00 on Monday through Friday"),
        ("0 7 1W * *", "At 07:00 on the first working day of every month"),
        ("0 7 15W JUN *", "At 07:00 on the working day nearest to day 15 of June"),
        ("0 0 7 L-3 * ? 2030", "At 07:00 on the day that is 3 before the last day of every month, in 2030"),
        ("0 0 7 1/1 * MON", "At 07:00 every day, and also at 07:00 on Monday"),
    ],
)
def test_a_line_is_described_as_it_runs(cron, words):
    assert Timetable(cron, "UTC", None).in_words() == f"{words}, UTC time"


@settings(max_examples=60, derandomize=True)
@given(
    day=st.sampled_from(["*", "*/2", "1/1", "30", "L", "LW", "15,LW", "1-7", "*/9,LW"]),
    month=st.sampled_from(["*", "2", "JAN-JUN/2"]),
    weekday=st.sampled_from(["*", "*/2", "MON", "1-5", "0,7", "5L", "MON#2", "3/2"]),
)
def test_a_line_that_an_earlier_version_stored_keeps_its_times(day, month, weekday):
    cron, start = f"30 7 {day} {month} {weekday}", datetime.fromisoformat("2027-01-01T00:00Z")
    if cron.startswith("30 7 30 2 *"):  # it was never accepted
        return
    expected = [time.timestamp() for time in islice(CronSim(cron, start), 20)]
    assert list(islice(Timetable(cron, "UTC", None).times_after(start.timestamp()), len(expected))) == expected


@settings(max_examples=40, derandomize=True)
@given(day=st.sampled_from(["1", "15", "28", "L"]), off=st.sets(st.integers(0, 58), max_size=15))
def test_a_working_day_comes_once_in_each_month(day, off):
    holidays = [str(date(2027, 1, 1) + timedelta(each)) for each in off]
    found = [date.fromisoformat(f"2027-{each}") for each in days(f"0 7 {day}W * *", 2, holidays).split()]
    assert [(each.month, each.weekday() < 5, is_holiday(each, holidays)) for each in found] == [
        (1, True, False),
        (2, True, False),
    ]


@settings(max_examples=200, derandomize=True)
@given(
    st.lists(
        st.sampled_from(["*", "?", "1"]) | st.text("0127LW#-/,*?²", min_size=1, max_size=4), min_size=5, max_size=7
    )
)
def test_any_line_is_refused_or_can_be_described(fields):
    with suppress(InvalidInput):
        assert Timetable(parse_cron(" ".join(fields)), "UTC", None).in_words().endswith("UTC time")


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
