"""Machines that are not heard. Their state and their alert follow from the clock, so any call sees them.

An outage of the tray makes every machine look silent. So only the deliverer, which notices outages, raises the event:
it calls `watch`.
"""

from worktray.engine.core import queue_rows
from worktray.engine.core.context import Context
from worktray.engine.machines import machine_rows
from worktray.engine.machines.machine_rows import IS_SILENT, MachineRow
from worktray.engine.notifications import events
from worktray.model.alerts import Alert
from worktray.model.notifications import EventType
from worktray.model.parsing.times import to_datetime

_GRACE_SECONDS = 60
_IS_DUE = f"{IS_SILENT} AND NOT told_silent"
_NEEDS_GRACE = f"silent_at < :now + {_GRACE_SECONDS} AND NOT told_silent"
_TEXT = "It has not been heard for over two minutes, and did not stop cleanly. Start `worktray up` on it, or remove it."
_BACK = "It is heard again."


def alerts(ctx: Context, queue_name_or_id: str | None) -> list[Alert]:
    """One for each silent machine, under the given queue or else under its first."""
    found = []
    for machine in machine_rows.visible(ctx, IS_SILENT):
        queues = machine.queue_names or [""]
        if queue_name_or_id:
            asked = queue_rows.find(ctx, queue_name_or_id)
            queues = [asked.name] if asked and asked.name in queues else []
        if queues:
            found.append(Alert(queues[0], "machine_silent", machine.name, _TEXT, to_datetime(machine.silent_at or 0)))
    return found


def needs_watch(ctx: Context, after_outage: bool) -> bool:
    return bool(ctx.db.value(f"SELECT 1 FROM machines WHERE {_NEEDS_GRACE if after_outage else _IS_DUE} LIMIT 1"))


def watch(ctx: Context, after_outage: bool) -> None:
    """Raises the events about newly silent machines. After an outage, it gives them time to check in instead."""
    if after_outage:
        ctx.db.run(f"UPDATE machines SET silent_at = :now + {_GRACE_SECONDS} WHERE {_NEEDS_GRACE}")
        return
    for machine in machine_rows.read(ctx, f"{_IS_DUE} ORDER BY name FOR UPDATE SKIP LOCKED"):
        ctx.db.run("UPDATE machines SET told_silent = TRUE WHERE name = :name", name=machine.name)
        tell(ctx, machine, is_over=False)


def tell(ctx: Context, machine: MachineRow, is_over: bool) -> None:
    """Each subscription hears of it once, however many of the machine's queues it covers."""
    details = {"kind": "machine_silent", "subject": machine.name, "error": _BACK if is_over else _TEXT, "over": is_over}
    with ctx.acting_as(machine.name) as own:
        queues = [
            queue for queue in queue_rows.visible(own, "subscribers IS NOT NULL") if queue.name in machine.queue_names
        ]
        events.tell_once(own, queues, EventType.ALERT, details)
