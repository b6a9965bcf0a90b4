"""Outside its `hours`, and on its `holidays`, a queue hands nothing out."""

from collections.abc import Iterator

from worktray.engine.core.context import Context
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.gate.rule import Outlook, Rule
from worktray.model.calendar.holidays import is_holiday
from worktray.model.calendar.hours import Span, open_spans
from worktray.model.calendar.zones import local_time, zone_named
from worktray.model.reports import Reason
from worktray.model.settings import Settings


def _open_spans(settings: Settings, now: float) -> Iterator[Span]:
    return open_spans(settings.hours, settings.holidays, settings.time_zone or "UTC", now)


class Hours(Rule):
    def room(self, ctx: Context, queue: QueueRow, wanted: int) -> int | Reason:
        settings = queue.settings
        if not settings.has_calendar:
            return wanted
        opens, _ = next(_open_spans(settings, queue.now), (None, None))
        if opens is None:
            return Reason("closed", "The queue is closed, and its hours and holidays never let it open.")
        if opens <= queue.now:
            return wanted
        zone = zone_named(settings.time_zone or "UTC")
        is_on_holiday = is_holiday(local_time(queue.now, zone).date(), settings.holidays or ())
        why = "for a holiday" if is_on_holiday else "outside its hours"
        until = local_time(opens, zone)
        return Reason("closed", f"The queue is closed {why}. It opens on {until:%a %Y-%m-%d at %H:%M} {zone}.", until)

    def follows_clock(self, queue: QueueRow) -> bool:
        return queue.settings.has_calendar

    def add_to_outlook(self, ctx: Context, queue: QueueRow, outlook: Outlook) -> None:
        if queue.settings.has_calendar:
            outlook.open_spans = _open_spans(queue.settings, queue.now)
