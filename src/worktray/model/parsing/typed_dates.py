"""Parses the date formats that people type into a cell."""

import re
from collections.abc import Callable, Iterable
from datetime import date, datetime
from functools import lru_cache

from worktray.model.errors import InvalidInput, shown
from worktray.model.parsing.times import When

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_CLOCK = r"(?:(?:,? +|t)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d))? ?(?P<half>[ap]m)?)?"
_EITHER_WAY = r"(?P<one>\d\d?)[/.-](?P<two>\d\d?)[/.-](?P<year>\d{4}|\d\d)"
_FORMS = [
    re.compile(form + _CLOCK, re.ASCII)
    for form in (
        r"(?P<year>\d{4})[/. -](?P<month>\d\d?)[/. -](?P<day>\d\d?)",
        r"(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4})",
        _EITHER_WAY,
        r"(?P<day>\d\d?)[ -](?P<month>[a-z]{3,9})[ -](?P<year>\d{4}|\d\d)",
        r"(?P<month>[a-z]{3,9})\.? (?P<day>\d\d?),? (?P<year>\d{4})",
    )
]
_EMPTY_ENDING = re.compile(r"(?<=:\d\d)(\.0+)?Z?$")  # as JSON exports write a time
_EITHER_WAY_IN_TEXT = re.compile(rf"(?<!\d){_EITHER_WAY}{_CLOCK}(?!\d)", re.ASCII | re.IGNORECASE)


def read_typed_time(
    text: str, parse: Callable[[object], When], given: bool | None, find: Callable[[], bool | None]
) -> When:
    """Parses a typed date. `given` says whether the day comes first; else `find` infers it from the column."""
    parts = _parts(text)
    if "one" in parts:
        day_first = _own_order(parts) if given is None else given
        if day_first is None and len(parts["year"]) == 4:
            day_first = find()
        if day_first is None:
            raise InvalidInput(
                f"{shown(text)} can be read in two ways. "
                "Pass `day_first=True` if the day comes first, or `day_first=False` if the month does."
            )
        _put_in_order(parts, day_first)
    try:
        return parse(_moment(parts) if parts else text)
    except InvalidInput:
        raise InvalidInput(f"{shown(text)} is not a date, such as 2027-03-14 or 14.03.2027 10:30.") from None
    except ValueError:
        order = f" with `day_first={given}`" if "one" in parts and given is not None else ""
        raise InvalidInput(f"{shown(text)} is not a real date and time{order}.") from None


@lru_cache(maxsize=4096)
def in_iso(text: str, day_first: bool | None = None) -> str:
    """A date as a workbook's cell is read. Any other text stays as it is.

    `day_first` is the order to assume if the date does not show it. Without one, such a date stays as it is too.
    """
    parts = _parts(_EMPTY_ENDING.sub("", text))
    if "one" in parts:
        order = _own_order(parts) if day_first is None else _order(parts)
        if order is None and (order := day_first) is None:
            return text
        _put_in_order(parts, order)
    try:
        return _moment(parts).isoformat().removesuffix("T00:00:00") if parts else text
    except ValueError:
        return text


def has_two_readings(text: str) -> bool:
    """Whether it is a date that does not show by itself if the day or the month comes first."""
    return bool(_EITHER_WAY_IN_TEXT.match(text)) and in_iso(text) == text != in_iso(text, day_first=True)


def readings_within(text: str, day_first: bool) -> set[str]:
    """The text with its dates such as 03/04/27 in ISO form, once for each place where they may begin."""
    found, start = set[str](), 0
    while first := _EITHER_WAY_IN_TEXT.search(text, start):
        rest = _EITHER_WAY_IN_TEXT.sub(lambda date: in_iso(date[0], day_first), text[first.start() :])
        found.add(text[: first.start()] + rest)
        start = first.start() + 1  # in 7/03/04/27 the date may begin at the 7 or at the 03
    return found - {text}


def find_order(texts: Iterable[str]) -> bool | None:
    """Whether the day comes first in these dates, if some of them show it and none shows the opposite."""
    orders = {_order(parts) for parts in map(_parts, texts) if "one" in parts and len(parts["year"]) == 4} - {None}
    return orders.pop() if len(orders) == 1 else None


def _parts(text: str) -> dict[str, str]:
    simple = " ".join(text.lower().split())
    found = next(filter(None, (form.fullmatch(simple) for form in _FORMS)), None)
    return found.groupdict("") if found else {}


def _order(parts: dict[str, str]) -> bool | None:
    return True if int(parts["one"]) > 12 else False if int(parts["two"]) > 12 else None


def _own_order(parts: dict[str, str]) -> bool | None:
    """Whether the day comes first, if this date alone shows it. A year of two digits may be the day."""
    if len(parts["year"]) < 4:
        return None
    return _order(parts) if int(parts["one"]) != int(parts["two"]) else True


def _put_in_order(parts: dict[str, str], day_first: bool) -> None:
    parts["day"], parts["month"] = (parts["one"], parts["two"]) if day_first else (parts["two"], parts["one"])


def _moment(parts: dict[str, str]) -> date:
    month = parts["month"]
    month_number = int(month) if month.isdigit() else [name.startswith(month) for name in _MONTHS].index(True) + 1
    year = int(parts["year"]) + (2000 if len(parts["year"]) == 2 else 0)
    if not parts["hour"]:
        return date(year, month_number, int(parts["day"]))
    hour, minute, second = (int(parts[part] or 0) for part in ("hour", "minute", "second"))
    if parts["half"]:
        if hour > 12:
            raise ValueError(hour)
        hour = hour % 12 + (12 if parts["half"] == "pm" else 0)
    return datetime(year, month_number, int(parts["day"]), hour, minute, second)  # noqa: DTZ001 (local time)
