"""The entries of the audit trail, and the rows of a report."""

from datetime import date, datetime
from typing import Any, Literal

from msgspec import Struct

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
    names: dict[int, str] = {}
    """The names of the first 100 items, or of those that the filter `item` or `name` asked for, by number."""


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
    total: int
    """How many items ended, with any outcome."""
    success_rate: float
    """The successes' share of the total, from 0 to 1."""
    first_day: date
    """With `last_day`, the part of the period that is counted. `since`, `until` or today may cut it short."""
    last_day: date
    time_zone: str
