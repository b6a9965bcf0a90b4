"""A tray's audit trail and reports."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING
from uuid import UUID

from worktray.client.item import Item
from worktray.client.link import Link
from worktray.client.paging import walk
from worktray.model.parsing.times import TimeLike
from worktray.model.records import AuditEntry, PeriodLength, ReportRow
from worktray.protocol.operations.records import BlankAudit, GetReport, ListAudit, PruneAudit

if TYPE_CHECKING:
    from zoneinfo import ZoneInfo


class Records:
    """A part of `Tray`."""

    _link: Link

    def audit(
        self,
        *,
        since: TimeLike | None = None,
        until: TimeLike | None = None,
        who: str | None = None,
        queue: str | UUID | None = None,
        item: Item | str | int | UUID | None = None,
        name: str | None = None,
        action: str | Iterable[str] | None = None,
    ) -> Iterator[AuditEntry]:
        """Who changed what, oldest first. Deleted queues and items work too.

        `who` is a worker's or token's name. `item` is an item's number or GUID, and `name` is an item's name.
        """
        filters = {"since": since, "until": until, "who": who, "queue": queue, "name": name, "action": action}
        return walk(self._link.call, ListAudit.parse({**filters, "item": _number_or_id(item)}))

    def prune_audit(self, before: TimeLike, *, note: str | None = None) -> int:
        """Removes the audit entries from before this time, and returns how many. The removal is itself recorded."""
        return self._link.call(PruneAudit.parse({"before": before, "note": note}))

    def blank_audit(self, item: Item | str | int | UUID, *, note: str | None = None) -> int:
        """Removes one item's old and new values from the audit trail and its history. The removal is itself recorded.

        It returns how many entries had such values.
        """
        return self._link.call(BlankAudit.parse({"item": _number_or_id(item), "note": note}))

    def report(
        self,
        *,
        since: TimeLike | None = None,
        until: TimeLike | None = None,
        by: PeriodLength = "week",
        time_zone: "str | ZoneInfo | None" = None,
        queues: str | Iterable[str] | None = None,
    ) -> list[ReportRow]:
        """Outcomes and hours saved, for each queue and each day, week or month in which an item ended.

        The periods, and a `since` or `until` that names no zone, are in `time_zone`, by default UTC.
        """
        arguments = {"since": since, "until": until, "by": by, "time_zone": time_zone, "queues": queues}
        return self._link.call(GetReport.parse(arguments))


def _number_or_id(item: object) -> object:
    """Prefers an item's number: the trail has the GUIDs only of items that a person changed or deleted."""
    return item.number if isinstance(item, Item) else item
