"""Formats values for display."""

from calendar import monthrange
from datetime import date
from numbers import Number

import msgspec

from worktray.model.durations import UNIT_SECONDS, in_largest_unit
from worktray.model.enums import Status
from worktray.protocol import wire
from worktray.support import plurals

STATUS_WORDS = {
    Status.NEW: "New",
    Status.IN_PROGRESS: "In progress",
    Status.POSTPONED: "Postponed",
    Status.SUCCESS: "Succeeded",
    Status.FAILED_APPLICATION: "Application failure",
    Status.FAILED_BUSINESS: "Business failure",
    Status.ABANDONED: "Abandoned",
}
_UNIT_LABELS = {"d": "days", "m": "min"}


def number(count: int, up_to: int | None = None) -> str:
    """Formats a count, with a + if counting stopped at `up_to`."""
    return f"{count:,}+" if up_to and count >= up_to else f"{count:,}"


def counted(count: int, noun: str = "item", up_to: int | None = None) -> str:
    return f"{number(count, up_to)} {noun}s" if up_to and count >= up_to else plurals.counted(count, noun)


def span(seconds: float) -> str:
    """A rounded duration."""
    if seconds < 1:
        return f"{max(seconds, 0) * 1000:.0f} ms"
    amount, unit = in_largest_unit(seconds, at_least=2)
    return f"{round(amount, 1 if seconds < 10 else 0):,.15g} {_UNIT_LABELS.get(unit, unit)}"


def duration(seconds: float | None) -> str:
    """An exact duration, as a number and a unit."""
    if seconds is None:
        return ""
    unit = next((unit for unit, length in UNIT_SECONDS.items() if seconds and not seconds % length), "s")
    return f"{seconds / UNIT_SECONDS[unit]:.15g} {unit}"


def days(first: date, last: date) -> str:
    """Such as "Jan 2027" for a whole month, and "1 to 14 Jan 2027" for a part of it."""
    if (first.year, first.month) != (last.year, last.month):
        return f"{first.day} {first:%b}{f' {first.year}' * (first.year != last.year)} to {last.day} {last:%b %Y}"
    if first.day == 1 and last.day == monthrange(last.year, last.month)[1]:
        return f"{last:%b %Y}"
    return f"{f'{first.day} to ' * (first != last)}{last.day} {last:%b %Y}"


def size(length: int) -> str:
    for unit, unit_length in (("MB", 1e6), ("kB", 1e3)):
        if length >= unit_length:
            return f"{length / unit_length:.1f} {unit}"
    return counted(length, "byte")


def is_number(value: object) -> bool:
    return isinstance(value, Number) and not isinstance(value, bool)


def plain(value: object) -> str:
    """A JSON value on one line, and text without its quotes."""
    return value if isinstance(value, str) else compact(value)


def compact(value: object) -> str:
    return msgspec.json.format(wire.encode(value), indent=0).decode()


def indented(value: object) -> str:
    return msgspec.json.format(wire.encode(value), indent=2).decode()


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
