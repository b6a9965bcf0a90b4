"""Times and durations. Stored times are seconds since 1970, by the database's clock."""

import re
from datetime import UTC, date, datetime, time, timedelta, tzinfo

import msgspec

from worktray.model import limits
from worktray.model.durations import UNIT_SECONDS
from worktray.model.errors import InvalidInput, shown

TimeLike = datetime | date | timedelta | str
DurationLike = float | timedelta | str

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DAY_FIRST = re.compile(r"(\d\d)\.(\d\d)\.(\d{4})( \d\d:\d\d(?::\d\d)?)?", re.ASCII)
_TIME_OF_DAY = re.compile(r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?", re.ASCII)
_DURATION = re.compile(r"(\d+(?:\.\d*)?(?:e-?\d+)?|\.\d+) ?([smhd]?)", re.ASCII)
_START_OF_DAY, _END_OF_DAY = time.min, time.max.replace(fold=1)
_EARLIEST = (datetime(1, 1, 2, tzinfo=UTC) - _EPOCH).total_seconds()
_LATEST = (datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC) - _EPOCH).total_seconds()


class When:
    """A point in time, or an offset from now. An offset is resolved later, against the database's clock."""

    __slots__ = ("from_now", "seconds")

    def __init__(self, seconds: float, from_now: bool = False) -> None:
        self.seconds = seconds
        self.from_now = from_now

    def at(self, now: float) -> float:
        return now + self.seconds if self.from_now else self.seconds

    def to_value(self) -> datetime | timedelta:
        return timedelta(seconds=self.seconds) if self.from_now else to_datetime(self.seconds)


stamp = datetime.fromtimestamp
"""With `UTC`, twice as fast as `to_datetime`. Only for recent times: Windows refuses distant ones."""


def to_datetime(seconds: float) -> datetime:
    return _EPOCH + timedelta(0, seconds)


def to_datetime_or_none(seconds: float | None) -> datetime | None:
    return None if seconds is None else _EPOCH + timedelta(0, seconds)


def utc_text(seconds: float) -> str:
    """Formats a time for a message. The console finds this format, and rewrites it in the viewer's zone."""
    return f"{to_datetime(seconds):%Y-%m-%d %H:%M:%S} UTC"


def parse_time(value: object, zone: tzinfo | None = None) -> When:
    """Parses a time to wait for. A naive time is in `zone`, or else in this machine's zone.

    A date means its start. A time that occurs twice when clocks go back means the later one, so nothing starts early.
    """
    return _parse(value, zone, _START_OF_DAY, fold=1)


def parse_start_time(value: object, zone: tzinfo | None = None) -> When:
    """Parses a lower bound. A date means its start, and an ambiguous local time the earlier one."""
    return _parse(value, zone, _START_OF_DAY, fold=0)


def parse_end_time(value: object, zone: tzinfo | None = None) -> When:
    """Parses a deadline or an upper bound. A date means its end, and an ambiguous local time the later one."""
    return _parse(value, zone, _END_OF_DAY, fold=1)


def parse_stop_time(value: object) -> When:
    """Parses an upper bound, or a time of day such as 18:00, which means its next occurrence."""
    if isinstance(value, str) and (clock := _TIME_OF_DAY.fullmatch(value.strip())):
        hour, minute, second = map(int, clock.groups("0"))
        value = time(hour, minute, second)
    if not isinstance(value, time):
        return parse_end_time(value)
    now = datetime.now(value.tzinfo)
    today = datetime.combine(now, value, tzinfo=None)
    shown_at = (_seconds(today + timedelta(days), value.tzinfo, fold) for days in (0, 1) for fold in (0, 1))
    return When(min(seconds for seconds in shown_at if seconds > now.timestamp()))


def _parse(value: object, zone: tzinfo | None, time_of_day: time, fold: int) -> When:
    if isinstance(value, When):
        return value
    try:
        moment = _read_time(value.strip()) if isinstance(value, str) else value
        if isinstance(moment, timedelta) and abs(moment.total_seconds()) <= limits.DURATION_SECONDS:
            return When(moment.total_seconds(), from_now=True)
        if isinstance(moment, datetime):
            return When(_seconds(moment, zone, fold or moment.fold))
        if isinstance(moment, date):
            return When(_seconds(datetime.combine(moment, time_of_day), zone, time_of_day.fold))
    except (ValueError, OverflowError, OSError):
        pass
    raise InvalidInput(
        f"{shown(value)} is not a valid time. Use a datetime, a timedelta from now, "
        "ISO 8601 (2027-02-28T10:00:00Z) or dd.MM.yyyy HH:mm:ss (28.02.2027 10:00:00).",
        in_a_form=f"{shown(value)} is not a valid time. Give a date and a time, such as 2027-02-28 10:00.",
    )


def _read_time(text: str) -> date | timedelta:
    if text.startswith(("P", "-P")):
        return msgspec.convert(text, timedelta)
    if day_first := _DAY_FIRST.fullmatch(text):
        day, month, year, clock = day_first.groups("")
        text = f"{year}-{month}-{day}{clock}"
    return date.fromisoformat(text) if len(text) <= len("2027-02-28") else datetime.fromisoformat(text)


def _seconds(moment: datetime, zone: tzinfo | None, fold: int) -> float:
    """`fold` chooses the first (0) or second (1) pass of a local time that the clocks repeat."""
    if moment.tzinfo is not None:
        seconds = moment.timestamp()
    elif zone or 1970 < moment.year < 3000:
        # For a time that the clocks skip, fold 0 is after the jump and fold 1 before it. Take the later one.
        seconds = max(moment.replace(tzinfo=zone, fold=each).timestamp() for each in {0, fold})
    else:
        # Business systems write 31.12.9999 for "never", where local time is not defined.
        seconds = moment.replace(tzinfo=UTC).timestamp()
    return min(max(seconds, _EARLIEST), _LATEST)


def parse_duration(value: object) -> float:
    seconds = value.total_seconds() if isinstance(value, timedelta) else value
    if isinstance(value, str) and (match := _DURATION.fullmatch(value.strip().lower())):
        seconds = float(match[1]) * UNIT_SECONDS[match[2] or "s"]
    if isinstance(seconds, bool) or not isinstance(seconds, int | float):
        raise InvalidInput(
            f"{shown(value)} is not a duration. Use seconds, or 90s, 15m, 24h or 7d.",
            in_a_form="type only a number, such as 30 or 1.5, and choose its unit beside it.",
        )
    if not 0 <= seconds <= limits.DURATION_SECONDS:
        raise InvalidInput(f"{shown(value)} is not a duration between zero and 100 years.")
    return float(seconds)


def parse_positive_duration(value: object) -> float:
    seconds = parse_duration(value)
    if not seconds:
        raise InvalidInput("it must be longer than zero.")
    return seconds
