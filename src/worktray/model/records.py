"""The entries of the audit trail, and the rows of a report."""

from datetime import datetime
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
