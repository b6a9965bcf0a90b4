"""Times as people type them in a Deadline or Postpone column."""

import re
from datetime import datetime, tzinfo

from worktray.model.errors import InvalidInput, shown
from worktray.model.parsing.times import When, parse_time

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_CLOCK = r"(?:,? +(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d))? ?(?P<half>[ap]m)?)?"
_FORMS = [
    re.compile(form + _CLOCK, re.ASCII)
    for form in (
        r"(?P<year>\d{4})[/.-](?P<month>\d\d?)[/.-](?P<day>\d\d?)",
        r"(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4})",
        r"(?P<one>\d\d?)[/.-](?P<two>\d\d?)[/.-](?P<year>\d{4}|\d\d)",
        r"(?P<day>\d\d?)[ -](?P<month>[a-z]{3,9})[ -](?P<year>\d{4}|\d\d)",
        r"(?P<month>[a-z]{3,9})\.? (?P<day>\d\d?),? (?P<year>\d{4})",
    )
]


def parse_typed_time(text: str, day_first: bool | None, zone: tzinfo | None = None) -> When:
    simple = " ".join(text.lower().split())
    found = next(filter(None, (form.fullmatch(simple) for form in _FORMS)), None)
    if not found:
        return parse_time(text, zone)
    parts = found.groupdict("")
    if "one" in parts:
        one, two = parts["one"], parts["two"]
        is_day_first = _is_day_first(text, int(one), int(two), parts["year"]) if day_first is None else day_first
        parts["day"], parts["month"] = (one, two) if is_day_first else (two, one)
    try:
        return parse_time(_moment(parts), zone)
    except ValueError:
        order = f" with day_first={day_first}" if "one" in parts and day_first is not None else ""
        raise InvalidInput(f"{shown(text)} is not a real date and time{order}.") from None


def _is_day_first(text: str, one: int, two: int, year: str) -> bool:
    if len(year) == 2 or (one != two and max(one, two) <= 12):
        raise InvalidInput(
            f"{shown(text)} can be read in two ways. "
            "Pass day_first=True if the day comes first, or day_first=False if the month does."
        )
    return one > 12


def _moment(parts: dict[str, str]) -> datetime:
    month = parts["month"]
    month_number = int(month) if month.isdigit() else [name.startswith(month) for name in _MONTHS].index(True) + 1
    year = int(parts["year"]) + (2000 if len(parts["year"]) == 2 else 0)
    hour, minute, second = (int(parts[part] or 0) for part in ("hour", "minute", "second"))
    if parts["half"]:
        if hour > 12:
            raise ValueError(hour)
        hour = hour % 12 + (12 if parts["half"] == "pm" else 0)
    return datetime(year, month_number, int(parts["day"]), hour, minute, second)  # noqa: DTZ001 (local time)
