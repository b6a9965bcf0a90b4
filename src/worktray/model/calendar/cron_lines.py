"""Reads a cron line, in cron's own dialect or in that of Quartz, which UiPath uses.

cronsim knows neither Quartz, working days nor ranges that wrap around. So a line is rewritten as rules that it
can read, and each rule says which of cronsim's days count.
"""

import re
from collections.abc import Callable, Iterator
from datetime import UTC, date, datetime
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from worktray.model.errors import InvalidInput, did_you_mean, shown

if TYPE_CHECKING:
    from cronsim import CronSim

_DAY_FROM_THE_CALENDAR = re.compile(r"L-([12]?[0-9]|30)(W?)|(L|0?[1-9]|[12][0-9]|3[01])W")
_RANGE = re.compile(r"(\w{1,4})(?:-(\w{1,4}))?(?:/(0*[1-9][0-9]{0,3}))?", re.ASCII)
_WEEKDAY_NUMBER = re.compile(r"(?<![#/0-9])[0-9]+")
_YEARS = range(1970, 2100)


class _Field(NamedTuple):
    name: str
    """As cronsim's errors call it."""
    values: range
    allowed: str
    names: tuple[str, ...] = ()

    def number(self, text: str) -> int | None:
        if text in self.names:
            return self.values[self.names.index(text)]
        is_sunday = self.names == _DAY_NAMES and text == "7"
        return int(text) if is_sunday or (text.isdigit() and int(text) in self.values) else None


_MONTH_NAMES = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_DAY_NAMES = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
_FIELDS = (
    _Field("second", range(60), "0-59"),
    _Field("minute", range(60), "0-59"),
    _Field("hour", range(24), "0-23"),
    _Field("day-of-month", range(1, 32), "1-31, L for the last day, 1W or LW for the first or last working day"),
    _Field("month", range(1, 13), "1-12 or JAN-DEC", _MONTH_NAMES),
    _Field("day-of-week", range(7), "SUN-SAT, or 0-7 from Sunday (1-7 in a line with ? or a year)", _DAY_NAMES),
    _Field("year", _YEARS, "1970-2099"),
)
_MINUTE, _HOUR, _DAY, _WEEKDAY, _YEAR = 1, 2, 3, 5, 6


class MonthDay(NamedTuple):
    """A day such as `LW`, `15W` or `L-3`."""

    day: int
    """Counted from 1, or back from the month's last day, which is 0."""
    is_working_day: bool

    def in_month_of(self, some_day: date, is_holiday: Callable[[date], bool]) -> date | None:
        """A working day is the nearest one in the month, and of two as near, the earlier."""
        from calendar import SATURDAY, monthrange  # slow to load

        days = range(1, monthrange(some_day.year, some_day.month)[1] + 1)
        wanted = self.day if self.day > 0 else len(days) + self.day
        if wanted not in days:
            return None
        nearest = (some_day.replace(day=day) for day in sorted(days, key=lambda day: abs(day - wanted)))
        if self.is_working_day:
            nearest = (day for day in nearest if day.weekday() < SATURDAY and not is_holiday(day))
        return next(nearest, None)

    def in_words(self) -> str:
        if self.is_working_day and self.day in (0, 1):
            return f"the {'first' if self.day else 'last'} working day"
        before = f"the day that is {-self.day} before " if self.day < 0 else ""
        day = f"day {self.day}" if self.day > 0 else f"{before}the last day"
        return f"the working day nearest to {day}" if self.is_working_day else day


class Rule(NamedTuple):
    fields: tuple[str, ...]
    """Six fields for cronsim."""
    month_day: MonthDay | None = None
    """If set, only this one of the fields' days counts."""

    def times_after(self, start: datetime) -> "CronSim":
        from cronsim import CronSim

        return CronSim(" ".join(self.fields), start)

    def in_words(self) -> str:
        if not self.month_day:
            return self.times_after(datetime.now(UTC)).explain()
        words = Rule(_with(self.fields, _DAY, "L")).in_words()
        return words.replace("the last day", self.month_day.in_words(), 1)


class CronLine(NamedTuple):
    rules: tuple[Rule, ...]
    """The line runs at the times of each."""
    years: frozenset[int] | None
    has_two_kinds_of_day: bool
    is_interval: bool
    """Whether it goes by elapsed time when clocks change. Otherwise it goes by the wall clock, and runs once."""

    def in_words(self) -> str:
        first, *others = (rule.in_words() for rule in self.rules)
        words = ", and also ".join([first, *(each[0].lower() + each[1:] for each in others)])
        if not self.years:
            return words
        years = sorted(self.years)
        is_span = len(years) == years[-1] - years[0] + 1 > 1
        return f"{words}, in {f'{years[0]} through {years[-1]}' if is_span else ', '.join(map(str, years))}"


class _BadField(Exception):
    """Its argument is the field's index."""


@lru_cache(maxsize=256)
def read_line(line: str) -> CronLine:
    given = line.split()
    if len(given) == 5 and "?" in given:
        raise InvalidInput(f"{shown(line)} has a ?, as in Quartz, but such a line has the second as its first field.")
    if len(given) not in (5, 6, 7):
        raise InvalidInput(
            f"{shown(line)} is not a cron line. That has five fields (minute, hour, day of month, month, day of "
            "week), six with the second first, or seven with the year last. '0 7 * * MON-FRI' is 07:00 on weekdays."
        )
    given = ["0", *given] if len(given) == 5 else given
    try:
        return _read([field.upper() for field in given])
    except _BadField as bad:
        text, field = given[bad.args[0]], _FIELDS[bad.args[0]]
        unknown = [word for word in re.findall("[A-Z]+", text.upper()) if word not in field.names]
        hint = did_you_mean(unknown[0], field.names) if unknown else ""
        raise InvalidInput(
            f"{shown(line)} has {text!r} as its {field.name.replace('-', ' ')}. "
            f"Use {field.allowed}, or lists, ranges and steps.{hint}"
        ) from None


def _read(given: list[str]) -> CronLine:
    if len(given) > _YEAR or "?" in (given[_DAY], given[_WEEKDAY]):
        given = _from_quartz(given)
    fields = tuple(
        ",".join(_unwrapped(term, field) for term in text.split(","))
        for text, field in zip(given[:_YEAR], _FIELDS, strict=False)
    )
    # Cron runs on the days of either field, unless one of them begins with a star.
    is_either = not (fields[_DAY].startswith("*") or fields[_WEEKDAY].startswith("*"))
    rules = list(_rules_by_day_of_month(_with(fields, _WEEKDAY, "*") if is_either else fields))
    if is_either:
        # Such a line has times even if its day of month never comes, as with 30 February.
        rules = [*(rule for rule in rules if _bad_field(rule) != _DAY), Rule(_with(fields, _DAY, "*"))]
    for rule in rules:
        if (index := _bad_field(rule)) is not None:
            raise _BadField(index)
    years = None if given[_YEAR:] in ([], ["*"]) else frozenset(_years(given[_YEAR]))
    return CronLine(tuple(rules), years, is_either, _is_interval(rules[0]))


def _from_quartz(given: list[str]) -> list[str]:
    """Quartz counts the days of the week from Sunday as 1, where cron has Sunday as 0."""

    def renumbered(found: re.Match[str]) -> str:
        if found[0].lstrip("0") not in list("1234567"):
            raise _BadField(_WEEKDAY)
        return str(int(found[0]) - 1)

    fields = [
        "*" if text == "?" and at in (_DAY, _WEEKDAY) else re.sub("^/", "*/", text) for at, text in enumerate(given)
    ]
    weekdays = "SAT" if fields[_WEEKDAY] == "L" else _WEEKDAY_NUMBER.sub(renumbered, fields[_WEEKDAY])
    # A step ends on Saturday, and not on cron's second Sunday.
    fields[_WEEKDAY] = re.sub(r"(^|,)(\w+)/", r"\1\2-6/", weekdays)
    return fields


def _unwrapped(term: str, field: _Field) -> str:
    """Writes `SAT-SUN` or `22-2` as a list, and `FRIL` with a number. cronsim judges all other terms."""
    if field.names == _DAY_NAMES and term.endswith("L") and term[:-1] in field.names:
        return f"{field.number(term[:-1])}L"
    found = _RANGE.fullmatch(term)
    first, last = (field.number(found[1]), field.number(found[2] or "")) if found else (None, None)
    if not found or first is None or last is None or first <= last:
        return term
    size, lowest = len(field.values), field.values.start
    return ",".join(str((each - lowest) % size + lowest) for each in range(first, last + size + 1, int(found[3] or 1)))


def _rules_by_day_of_month(fields: tuple[str, ...]) -> Iterator[Rule]:
    terms = {term: _DAY_FROM_THE_CALENDAR.fullmatch(term) for term in fields[_DAY].split(",")}
    if plain := [term for term, found in terms.items() if not found]:
        yield Rule(_with(fields, _DAY, ",".join(plain)))
    for found in filter(None, terms.values()):
        day = -int(found[1]) if found[1] else 0 if found[3] == "L" else int(found[3])
        yield Rule(_with(fields, _DAY, "*"), MonthDay(day, is_working_day=found[0].endswith("W")))


def _years(text: str) -> Iterator[int]:
    for term in text.split(","):
        found = _RANGE.fullmatch(term.replace("*", f"{_YEARS[0]}-{_YEARS[-1]}"))
        if not found:
            raise _BadField(_YEAR)
        last_given = found[2] or (str(_YEARS[-1]) if found[3] else found[1])
        first, last = map(_FIELDS[_YEAR].number, (found[1], last_given))
        if not first or not last or first > last:
            raise _BadField(_YEAR)
        yield from range(first, last + 1, int(found[3] or 1))


def _is_interval(rule: Rule) -> bool:
    minute, hour = rule.fields[_MINUTE], rule.fields[_HOUR]
    hours = Rule(("0", "0", hour, "*", "*", "*")).times_after(datetime(2000, 1, 1, tzinfo=UTC))
    is_hourly = len({next(hours).hour for _ in range(24)}) == 24
    return is_hourly or hour.startswith("*") or bool(re.match(r"\*|[0-9]+/|0-59", minute))


def _bad_field(rule: Rule) -> int | None:
    from cronsim import CronSimError

    try:
        rule.times_after(datetime.now(UTC))
    except CronSimError as error:
        return [field.name for field in _FIELDS].index(str(error).removeprefix("Bad "))
    return None


def _with(fields: tuple[str, ...], index: int, text: str) -> tuple[str, ...]:
    return *fields[:index], text, *fields[index + 1 :]
