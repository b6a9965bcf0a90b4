"""Opening hours, such as "Mon-Fri 07:00-18:00; Sat 22:00-02:00"."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime, time, timedelta
from functools import lru_cache

from worktray.model import limits
from worktray.model.calendar.holidays import is_holiday
from worktray.model.calendar.zones import first_moment, zone_named
from worktray.model.errors import InvalidInput, did_you_mean, shown
from worktray.model.parsing.text import parse_text
from worktray.support.ranges import merge_ranges

Span = tuple[float, float]
"""Start and end, with the end excluded."""

_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_DAY_NUMBERS = {name: number for number, day in enumerate(_DAYS) for name in (day[:3], day)}
_TIMES = re.compile(r"(\d\d?):([0-5]\d) ?- ?(\d\d?):([0-5]\d)", re.ASCII)
_MINUTES_IN_A_DAY = 24 * 60
_DAYS_AHEAD = 5 * 366
_ALLOWED = "Write hours as 'Mon-Fri 07:00-18:00; Sat,Sun 08:00-12:00, 22:00-02:00'."


def parse_hours(value: object) -> str | None:
    """Returns None for "always"."""
    text = " ".join(parse_text(value, limits.NAME_LENGTH).replace("\N{EN DASH}", "-").split())
    if text.lower() == "always":
        return None
    if not any(_week(text)):
        raise InvalidInput(f"it names no hours. {_ALLOWED}")
    return text


def open_spans(hours: str | None, holidays: Iterable[str] | None, time_zone: str, now: float) -> Iterator[Span]:
    """The open spans that end after `now`, in order, for five years. Each lies within one day."""
    week, zone = _week(hours or "Mon-Sun"), zone_named(time_zone)
    today = datetime.fromtimestamp(now, zone).date()
    for day in (today + timedelta(days) for days in range(_DAYS_AHEAD)):
        if not is_holiday(day, holidays or ()):
            midnight = datetime.combine(day, time())
            for span in week[day.weekday()]:
                start, end = (
                    first_moment(midnight + timedelta(minutes=each), zone) for each in (span.start, span.stop)
                )
                if end > max(now, start):
                    yield start, end


@lru_cache(maxsize=256)
def _week(text: str) -> list[list[range]]:
    """The open spans of each weekday from Monday, in minutes since midnight, sorted and merged."""
    week: list[list[range]] = [[] for _ in _DAYS]
    for part in filter(str.strip, text.split(";")):
        days, times = (each.strip() for each in re.split(r"(?=\d)|$", part, maxsplit=1))
        for day in _days(days or "Mon-Sun"):
            for start, end in map(_minutes, (times or "00:00-24:00").split(",")):
                week[day].append(range(start, end if end > start else _MINUTES_IN_A_DAY))
                if 0 < end < start:
                    week[(day + 1) % 7].append(range(end))
    return [merge_ranges(spans) for spans in week]


def _days(text: str) -> Iterator[int]:
    for each in text.split(","):
        first, dash, last = each.partition("-")
        start = _day(first)
        yield from ((start + days) % 7 for days in range((_day(last) - start) % 7 + 1 if dash else 1))


def _day(text: str) -> int:
    name = text.strip().capitalize()
    if name not in _DAY_NUMBERS:
        raise InvalidInput(
            f"{shown(text.strip())} is not a day. {_ALLOWED}{did_you_mean(name[:3], (day[:3] for day in _DAYS))}"
        )
    return _DAY_NUMBERS[name]


def _minutes(text: str) -> tuple[int, int]:
    if found := _TIMES.fullmatch(text.strip()):
        start, end = (60 * int(found[hour]) + int(found[hour + 1]) for hour in (1, 3))
        if start != end and start < _MINUTES_IN_A_DAY and end <= _MINUTES_IN_A_DAY:
            return start, end
    raise InvalidInput(f"{shown(text.strip())} is not a span between two times from 00:00 to 24:00. {_ALLOWED}")
