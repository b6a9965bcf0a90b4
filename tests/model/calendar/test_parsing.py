import re
from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest

from worktray import InvalidInput
from worktray.model.calendar.cron import parse_cron
from worktray.model.calendar.holidays import missing_holidays, parse_holidays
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
        (parse_cron, "0 0 7 1/1 * MON", "names both days of the month and days of the week"),
        (parse_cron, "0 9 L * MON-FRI", "LW is the last working day"),
        (parse_cron, "0 7 ? * 2-6", "has the second as its first field"),
        (parse_cron, "0 0 7 ? * 0-4", "'0-4' as its day of week"),
        (parse_cron, "0 0 ? * * ?", "'?' as its hour"),
        (parse_cron, "0 0 7 32W * ?", "'32W' as its day of month"),
        (parse_cron, "0 0 7 * * ? 27", "'27' as its year"),
        (parse_cron, "0 0 7 * * ? 2030-2028", "as its year"),
        (parse_cron, "0 25-2 * * *", "'25-2' as its hour"),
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


@pytest.mark.parametrize(
    ("given", "hint"),
    [
        *((name, "") for name in ("Pacific Standard Time", "W. Europe Standard Time", "CEST", "PST", "WEST", "IST")),
        *((name, "") for name in ("GMT+2", "UTC+1", "Central", "Asia/Beijing", "Europe/Munich", "America/Boston")),
        ("new york", "'America/New_York'?"),
        ("Europe/Tokyo", "'Asia/Tokyo'?"),
        ("utc", "'UTC'?"),
    ],
)
def test_a_wrong_zone_gets_the_right_hint_or_none(given, hint):
    with pytest.raises(InvalidInput) as refused:
        parse_time_zone(given)
    assert str(refused.value).partition("Did you mean ")[2] == hint


@pytest.mark.parametrize("country", ["GB", "CH", "AU"])
def test_a_country_whose_regions_all_have_more_holidays_gets_a_notice(country):
    assert missing_holidays([country]).startswith(f"{country} lacks days off that its regions have. Name your region")


@pytest.mark.parametrize("given", [["US"], ["JP"], ["GB-SCT"], ["GB", "GB-ENG"], ["2027-12-24"]])
def test_a_whole_calendar_gets_no_notice(given):
    assert not missing_holidays(given)


def test_setting_such_countries_logs_the_notice_once(caplog):
    assert parse_holidays("AU,CH") == parse_holidays("au, ch")
    assert caplog.messages == [missing_holidays(["AU", "CH"])]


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
