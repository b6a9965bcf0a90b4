"""What stays on record: the audit trail's entries, and the rows of a report."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from operator import attrgetter
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from worktray.model import wire

PeriodLength = Literal["day", "week", "month"]


class AuditEntry(Struct):
    """One entry of the audit trail, which records everything except the robots' routine work."""

    number: int
    at: datetime
    who: str | None
    """The caller, with its token's name in brackets if that differs. None for an automatic action."""
    action: str
    forced: bool
    queue: str | None
    items: list[int]
    """The numbers of the items that it concerned."""
    before: dict[str, Any]
    """The values before the change. If they differ between items, `before["items"]` has them by item number."""
    after: dict[str, Any]
    note: str | None


class ReportRow(Struct):
    """The items of one queue whose last attempt ended in one day, week or month."""

    queue: str
    start: datetime
    """The period's first moment, in the report's time zone."""
    success: int
    failed_business: int
    failed_application: int
    abandoned: int
    late: int
    """How many of them ended after their deadline."""
    mean_handling_time: float | None
    """Seconds from take to ending, without the items that were abandoned or settled."""
    hours_saved: float
    """The successes times the queue's present `minutes_saved`, in hours."""


class ChangedValue(NamedTuple):
    """One changed value. `old` and `new` are JSON text, or empty if there is no value."""

    path: str
    old: str
    new: str

    def __str__(self) -> str:
        values = f"{self.old} -> {self.new}" if self.old and self.new else self.new or f"was {self.old}"
        return f"{self.path}: {values}"


def changed_values(before: Mapping[str, Any], after: Mapping[str, Any], prefix: str = "") -> Iterator[ChangedValue]:
    """Flattens `before` and `after` into one entry for each value, such as `payload.amount`."""
    for name, latest in {**before, **after}.items():
        old, new = before.get(name, {}), after.get(name, {})
        if isinstance(old, dict) and isinstance(new, dict) and (old or new):
            yield from changed_values(old, new, f"{prefix}{name}.")
        # A value added or removed as empty is not worth a line.
        elif (name in before and name in after) or latest not in (None, []):
            yield ChangedValue(prefix + name, _as_text(before, name), _as_text(after, name))


def _as_text(values: Mapping[str, Any], name: str) -> str:
    if name not in values:
        return ""
    return "none" if values[name] is None else wire.encode(values[name]).decode()


def joined(ranges: Iterable[range]) -> list[range]:
    """Merges ranges that overlap or touch."""
    fewest: list[range] = []
    for each in sorted(ranges, key=attrgetter("start")):
        if fewest and each.start <= fewest[-1].stop:
            fewest[-1] = range(fewest[-1].start, max(fewest[-1].stop, each.stop))
        else:
            fewest.append(each)
    return fewest


def numbers_in_words(numbers: Iterable[int]) -> str:
    """Formats numbers as `1 to 3; 7`, which no spreadsheet mistakes for a date or a decimal."""
    ranges = joined(range(number, number + 1) for number in numbers)
    return "; ".join(f"{each[0]} to {each[-1]}" if len(each) > 1 else str(each[0]) for each in ranges)
