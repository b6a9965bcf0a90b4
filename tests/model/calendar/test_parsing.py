import re
from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest

from worktray import InvalidInput
from worktray.model.calendar.cron import parse_cron
from worktray.model.calendar.holidays import parse_holidays
from worktray.model.calendar.hours import open_spans, parse_hours
from worktray.model.calendar.rates import parse_rate, read_rate
from worktray.model.calendar.zones import parse_time_zone


@pytest.mark.parametrize(
    ("parse", "given", "says"),
    [
        (parse_time_zone, "Europe/Berln", "Did you mean 'Europe/Berlin'?"),
        (parse_time_zone, "Berlin", "Did you mean 'Europe/Berlin'?"),
        (parse_time_zone, "../../etc/passwd", "Use an IANA name"),
        (parse_time_zone, "localtime", "Use an IANA name"),
        (parse_hours, "Mon-Fry 07:00-18:00", "Did you mean 'Fri'?"),
        (parse_hours, "Mon-Fri 7-18", "'7-18' is not a span"),
        (parse_hours, "Mon 07:00-25:00", "from 00:00 to 24:00"),
        (parse_hours, "Mon 07:00-07:00", "is not a span"),
        (parse_hours, "Mon 07:00-12:00 Tue 07:00-12:00", "Write hours as"),
        (parse_hours, " ; ", "names no hours"),
        (parse_hours, 7, "is not text"),
        (parse_holidays, ["Germany"], "Did you mean 'DE', for Germany?"),
        (parse_holidays, "DE-BAY", "Did you mean 'DE-BY'?"),
        (parse_holidays, "24.12.2027", "such as 2027-12-24"),
        (parse_rate, "30/min", "Did you mean '30/m'?"),
        (parse_rate, "5/2 seconds", "Did you mean '5/2s'?"),
        (parse_rate, 30, "Write it as 30/m"),
        (parse_rate, "0/m", "pause the queue"),
        (parse_rate, "5/0s", "longer than zero"),
        (parse_cron, "0 7 * *", "five fields"),
        (parse_cron, "0 25 * * *", "has '25' as its hour. Use 0-23"),
        (parse_cron, "0 7 * * MONDAY", "Did you mean 'MON'?"),
        (parse_cron, "0 7 31 2 *", "'31' as its day of month"),
        (parse_cron, "61 0 7 * * *", "'61' as its second"),
    ],
)
def test_a_mistake_is_told_with_what_is_allowed(parse, given, says):
    with pytest.raises(InvalidInput, match=re.escape(says)):
        parse(given)


def test_holidays_are_dates_and_codes_in_any_letter_case():
    assert parse_holidays([date(2027, 12, 24), "2027-12-31", "de-by", "US", "US"]) == [
        "2027-12-24",
        "2027-12-31",
        "DE-BY",
        "US",
    ]


def test_a_zone_may_be_given_as_an_object():
    assert parse_time_zone(ZoneInfo("Asia/Tokyo")) == "Asia/Tokyo"


@pytest.mark.parametrize(
    ("text", "rate"), [("30/m", (30, 60)), ("5 / 2S", (5, 2)), ("1000/d", (1000, 86_400)), ("1/0.5s", (1, 0.5))]
)
def test_a_rate_is_starts_in_a_window(text, rate):
    assert read_rate(parse_rate(text)) == rate


@pytest.mark.parametrize(
    ("hours", "spans"),
    [
        ("Mon 7:00-12:00, 13:00 - 17:30", ["Mon 07:00", "Mon 12:00", "Mon 13:00", "Mon 17:30"]),
        ("tuesday,Thu 07:00\N{EN DASH}24:00", ["Tue 07:00", "Wed 00:00", "Thu 07:00", "Fri 00:00"]),
        ("Sun-Mon", ["Mon 00:00", "Tue 00:00", "Sun 00:00", "Mon 00:00"]),
        ("22:00-02:00", ["Mon 00:00", "Mon 02:00", "Mon 22:00", "Tue 00:00"]),
        ("Mon 07:00-12:00; Mon 11:00-13:00; Wed 22:00-00:00;", ["Mon 07:00", "Mon 13:00", "Wed 22:00", "Thu 00:00"]),
    ],
)
def test_hours_are_read_as_people_write_them(hours, spans):
    found = open_spans(parse_hours(hours), None, "UTC", datetime.fromisoformat("2027-03-01T00:00Z").timestamp())
    moments = [*next(found), *next(found)]
    assert [f"{datetime.fromtimestamp(moment, ZoneInfo('UTC')):%a %H:%M}" for moment in moments] == spans
