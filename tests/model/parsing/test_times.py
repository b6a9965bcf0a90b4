import time
from datetime import UTC, date, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest

from worktray import InvalidInput
from worktray.model.parsing import times
from worktray.model.parsing.times import (
    parse_duration,
    parse_end_time,
    parse_start_time,
    parse_stop_time,
    parse_time,
    to_datetime,
)


def read(value, parse=parse_time):
    return to_datetime(parse(value).at(now=0))


def freeze(monkeypatch, now):
    class Frozen(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.fromtimestamp(datetime.fromisoformat(now).timestamp(), tz)

    monkeypatch.setattr(times, "datetime", Frozen)


@pytest.fixture
def in_berlin(monkeypatch):
    if not hasattr(time, "tzset"):
        pytest.skip("This system cannot change a process's time zone.")
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    "value",
    [
        datetime(2027, 3, 4, 10),
        datetime(2027, 3, 4, 4, tzinfo=timezone(timedelta(hours=-5))),
        "2027-03-04T10:00:00",
        " 2027-03-04 10:00 ",
        "2027-03-04T09:00:00Z",
        "2027-03-04T14:30:00+05:30",
        "04.03.2027 10:00:00",
    ],
)
def test_a_time_with_no_zone_is_local(in_berlin, value):
    assert read(value) == datetime(2027, 3, 4, 9, tzinfo=UTC)


@pytest.mark.parametrize("value", [date(2027, 7, 1), "2027-07-01", "01.07.2027"])
def test_a_day_is_its_start_and_follows_summer_time(in_berlin, value):
    assert read(value) == datetime(2027, 6, 30, 22, tzinfo=UTC)


@pytest.mark.parametrize("value", [date(2027, 7, 1), "2027-07-01", "20270701", "01.07.2027"])
def test_a_day_is_its_end_as_a_deadline_or_an_upper_bound(in_berlin, value):
    assert read(value, parse_end_time) == read(value, parse_stop_time) == datetime(2027, 7, 1, 21, 59, 59, 999_999, UTC)


@pytest.mark.parametrize("zone", [None, ZoneInfo("Europe/Berlin")])
def test_a_time_that_the_clocks_skip_or_repeat_never_comes_early(in_berlin, zone):
    def in_utc(text, parse):
        return f"{to_datetime(parse(text, zone).seconds):%H:%M}"

    parsers = (parse_time, parse_end_time, parse_start_time)
    assert [in_utc("2027-03-28 02:30", parse) for parse in parsers] == ["01:30", "01:30", "01:30"]
    assert [in_utc("2027-10-31 02:30", parse) for parse in parsers] == ["01:30", "01:30", "00:30"]


@pytest.mark.parametrize(
    ("now", "stop"),
    [
        ("2027-03-28T00:45Z", "2027-03-28T01:30Z"),
        ("2027-10-31T00:10Z", "2027-10-31T00:30Z"),
        ("2027-10-31T00:45Z", "2027-10-31T01:30Z"),
        ("2027-10-31T01:10Z", "2027-10-31T01:30Z"),
        ("2027-10-31T01:45Z", "2027-11-01T01:30Z"),
    ],
)
def test_a_time_of_day_to_stop_at_lies_ahead_on_the_nights_when_the_clocks_change(in_berlin, monkeypatch, now, stop):
    freeze(monkeypatch, now)
    assert read("02:30", parse_stop_time) == datetime.fromisoformat(stop)


@pytest.mark.parametrize("minutes", [-10, 10])
def test_a_time_of_day_to_stop_at_is_the_next_one(in_berlin, monkeypatch, minutes):
    freeze(monkeypatch, "2027-03-04T09:05+01:00")
    near = datetime(2027, 3, 4, 9, 5) + timedelta(minutes=minutes)
    expected = near + timedelta(days=minutes < 0)
    for value in (near.time(), f"{near.hour}:{near:%M}", f" {near:%H:%M:%S} "):
        assert parse_stop_time(value).at(now=0) == expected.timestamp()
    with pytest.raises(InvalidInput):
        parse_stop_time("24:00")


def test_the_end_of_the_calendar_can_stand_for_never(in_berlin):
    assert read("31.12.9999 23:59:59").year == read(datetime.max).year == 9999


def test_a_timedelta_counts_from_the_now_of_the_database():
    assert parse_time(timedelta(minutes=-1)).at(now=1000) == 940


@pytest.mark.parametrize("value", ["", "tomorrow", "03/04/2027", "30.02.2027", "2027-13-01", 60, timedelta.max])
def test_a_bad_time_is_refused_with_the_forms_that_work(value):
    with pytest.raises(InvalidInput, match=r"not a valid time.*ISO 8601"):
        parse_time(value)


@pytest.mark.parametrize(
    ("value", "seconds"),
    [(0, 0), (1.5, 1.5), (timedelta(hours=1), 3600), ("90s", 90), ("15m", 900), ("24h", 86_400), ("7d", 604_800)],
)
def test_a_duration_is_read_as_seconds(value, seconds):
    assert parse_duration(value) == seconds


@pytest.mark.parametrize("value", [-1, timedelta(seconds=-1), float("inf"), 10**400, "", "soon", "1w"], ids=type)
def test_a_bad_duration_is_refused(value):
    with pytest.raises(InvalidInput, match="not a duration"):
        parse_duration(value)
