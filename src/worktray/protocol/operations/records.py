"""Operations on the audit trail, and reports."""

from collections.abc import Mapping
from typing import Annotated, ClassVar, Self

from worktray.model.calendar.fields import TimeZone
from worktray.model.calendar.zones import zone_named
from worktray.model.enums import Role
from worktray.model.errors import InvalidInput
from worktray.model.parsing.checked import Checked, one_or_several, parse_choice
from worktray.model.parsing.fields import (
    EndTime,
    ItemId,
    Name,
    NameOrGuid,
    Number,
    PageSize,
    StartTime,
    Text,
    parse_item_id,
)
from worktray.model.parsing.text import parse_name_or_guid
from worktray.model.parsing.times import parse_end_time, parse_start_time
from worktray.model.records import AuditEntry, PeriodLength, ReportRow
from worktray.protocol.operations import all_operations
from worktray.protocol.operations.base import ROUTINE, Operation, route

_ACTIONS_OF_NO_ROUTE = (
    "asset read",
    "backed up",
    "imported",
    "queue created",
    "schedule skipped",
    "signed in",
    "signed out",
)


def audit_actions() -> list[str]:
    declared = {operation.audit for operation in all_operations() if operation.audit and operation.audit != ROUTINE}
    return sorted({*declared, *_ACTIONS_OF_NO_ROUTE})


def _parse_action(value: object) -> str:
    """A misspelt action must not look as if nobody had done it."""
    return parse_choice(audit_actions(), value)


def _parse_item(value: object) -> str:
    try:
        return parse_item_id(value)
    except InvalidInput as error:
        raise InvalidInput(f"{error} For an item's name, use the name filter.") from None


@route("GET /v1/audit", Role.OPERATOR)
class ListAudit(Checked, Operation[list[AuditEntry]], kw_only=True):
    """A page of the audit trail, oldest first, after the entry number `after`. An empty list is the end."""

    since: StartTime | None = None
    until: EndTime | None = None
    who: Text | None = None
    queue: NameOrGuid | None = None
    item: Annotated[str, _parse_item] | None = None
    name: Name | None = None
    action: Annotated[list[str], one_or_several(_parse_action)] | None = None
    after: Number | None = None
    newest_first: bool = False
    limit: PageSize = 1000


class OnTrail(Checked, kw_only=True):
    needs_all_queues: ClassVar[bool] = True

    note: Text | None = None


@route("POST /v1/audit/prune", Role.ADMIN, audit="audit pruned")
class PruneAudit(OnTrail, Operation[int], kw_only=True):
    """Remove the entries older than `before`, and return how many."""

    before: StartTime


@route("POST /v1/audit/blank", Role.ADMIN, audit="audit blanked")
class BlankAudit(OnTrail, Operation[int], kw_only=True):
    """Remove one item's old and new values from the audit trail and its history. Returns how many entries changed."""

    item: ItemId


@route("GET /v1/report", Role.VIEWER)
class GetReport(Checked, Operation[list[ReportRow]], kw_only=True):
    """Outcomes and hours saved, for each queue and period in which an item ended. Deleted items still count."""

    since: StartTime | None = None
    until: EndTime | None = None
    by: PeriodLength = "week"
    time_zone: TimeZone | None = None
    queues: Annotated[list[str], one_or_several(parse_name_or_guid)] | None = None

    @classmethod
    def parse(cls, given: object) -> Self:
        """Reads naive times in the report's time zone, so that a date is one whole day of the report."""
        checked = super().parse(given)
        if isinstance(given, Mapping):
            zone = zone_named(checked.time_zone or "UTC")
            checked.since = checked.since and parse_start_time(given["since"], zone)
            checked.until = checked.until and parse_end_time(given["until"], zone)
        return checked
