"""Computes a cron line's run times in a time zone, skipping holidays."""

from collections import deque
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import takewhile
from typing import TYPE_CHECKING, NamedTuple

from worktray.model import limits
from worktray.model.calendar.holidays import is_holiday
from worktray.model.calendar.zones import first_moment, zone_named
from worktray.model.errors import InvalidInput, did_you_mean, shown
from worktray.model.parsing.text import parse_text

if TYPE_CHECKING:
    from cronsim import CronSim

_FIELDS = {
    "second": "0-59",
    "minute": "0-59",
    "hour": "0-23",
    "day-of-month": "1-31, L for the last day or LW for the last weekday",
    "month": "1-12 or JAN-DEC",
    "day-of-week": "0-7 or SUN-SAT",
}
_YEARS_AHEAD = 50


def parse_cron(value: object) -> str:
    from cronsim import CronSimError

    line = " ".join(parse_text(value, limits.NAME_LENGTH).split())
    try:
        _simulate(line, datetime.now(UTC))
    except CronSimError as error:
        raise InvalidInput(f"{shown(line)} {_what_is_wrong(line, str(error).removeprefix('Bad '))}") from None
    return line


def _what_is_wrong(line: str, field: str) -> str:
    from cronsim.cronsim import SYMBOLIC_DAYS, SYMBOLIC_MONTHS

    if field not in _FIELDS:
        return (
            "is not a cron line. That has five fields (minute, hour, day of month, month, day of week), "
            "or six with the second first. '0 7 * * MON-FRI' is 07:00 on weekdays."
        )
    given = line.split()[list(_FIELDS).index(field) - len(_FIELDS)]
    names = {"month": SYMBOLIC_MONTHS, "day-of-week": SYMBOLIC_DAYS}.get(field, [])
    words = "".join(letter if letter.isalpha() else " " for letter in given.upper()).split()
    hint = "".join([did_you_mean(word, names) for word in words if word not in names][:1])
    return f"has {given!r} as its {field.replace('-', ' ')}. Use {_FIELDS[field]}, or lists, ranges and steps.{hint}"


def _simulate(line: str, start: datetime) -> "CronSim":
    from cronsim import CronSim

    return CronSim(line, start)


class Timetable(NamedTuple):
    cron: str
    time_zone: str
    holidays: Sequence[str] | None

    def in_words(self) -> str:
        holidays = f", except on holidays ({', '.join(self.holidays)})" if self.holidays else ""
        return f"{_simulate(self.cron, datetime.now(UTC)).explain()}, {self.time_zone} time{holidays}"

    def times_after(self, moment: float) -> Iterator[float]:
        zone = zone_named(self.time_zone)
        start = datetime.fromtimestamp(moment, zone)
        # A line with a fixed hour and minute follows wall-clock time, so it runs once when clocks change. Any other
        # follows elapsed time. cronsim does that too, but only for lines of five fields.
        is_daily = not any(field.startswith("*") for field in self.cron.split()[-5:-3])
        last_year = start.year + _YEARS_AHEAD
        for time in _simulate(self.cron, start.replace(tzinfo=None) if is_daily else start):
            if time.year > last_year:
                return
            found = first_moment(time, zone) if is_daily else time.timestamp()
            if found > moment and not is_holiday(time.date(), self.holidays or ()):
                moment, last_year = found, time.year + _YEARS_AHEAD
                yield found

    def latest(self, count: int, first: float, last: float) -> list[float]:
        """The latest `count` times from `first` to `last`. The search window grows backwards only as far as needed."""
        look_back = float(count)
        while True:
            start = max(last - look_back, first - 0.5)
            found = deque(takewhile(lambda time: time <= last, self.times_after(start)), maxlen=count)
            if len(found) == count or start < first:
                return list(found)
            look_back *= 8
