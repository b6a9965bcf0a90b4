"""Raising, dismissing and listing alerts."""

from worktray.engine.assets import refused_logins
from worktray.engine.audit import audit
from worktray.engine.core import item_rows, queue_rows, redaction
from worktray.engine.core.context import Context, handles
from worktray.engine.core.phrases import IN_QUEUE
from worktray.engine.machines import silence
from worktray.engine.notifications import events
from worktray.model import limits
from worktray.model.alerts import Alert
from worktray.model.notifications import EventType
from worktray.model.parsing.times import to_datetime
from worktray.protocol.operations.alerts import DismissAlert, ListAlerts, RaiseAlert

_THIS_ALERT = f"{IN_QUEUE} AND kind = :kind AND subject = :subject"


@handles(RaiseAlert)
def raise_alert(ctx: Context, op: RaiseAlert) -> None:
    if op.asset_versions and not refused_logins.are_current(ctx, op.asset_versions):
        return
    queue = queue_rows.get(ctx, op.queue, "FOR KEY SHARE")
    text = redaction.for_queues(ctx, [queue.number])(op.text)
    versions = item_rows.list_column(op.asset_versions)
    values = {"queue": queue.number, "kind": op.kind, "subject": op.subject, "text": text, "versions": versions}
    is_new = ctx.db.run(
        """
        INSERT INTO alerts (queue_number, kind, subject, raised_at, text, asset_versions)
        VALUES (:queue, :kind, :subject, :now, :text, :versions) ON CONFLICT DO NOTHING
        """,
        **values,
    )
    error = events.first_line(text)
    if not is_new:
        ctx.db.run(f"UPDATE alerts SET text = :text WHERE {_THIS_ALERT}", **values)
    elif op.kind == "file_refused":
        events.tell(ctx, queue, EventType.FILE_REFUSED, [{"file": op.subject, "error": error}])
    else:
        events.tell(ctx, queue, EventType.ALERT, [{"kind": op.kind, "subject": op.subject, "error": error}])


@handles(DismissAlert)
def dismiss_alert(ctx: Context, op: DismissAlert) -> bool:
    queue = queue_rows.get(ctx, op.queue)
    delete = f"DELETE FROM alerts WHERE {_THIS_ALERT}"
    stood = bool(ctx.db.run(delete, queue=queue.number, kind=op.kind, subject=op.subject))
    audit.values(ctx, {"kind": op.kind, "subject": op.subject} if stood else None, None)
    return stood


@handles(ListAlerts)
def list_alerts(ctx: Context, op: ListAlerts) -> list[Alert]:
    condition = queue_rows.naming(op.queue, ctx.is_limited) if op.queue else queue_rows.among_allowed(ctx.is_limited)
    rows = ctx.db.rows(
        f"""
        SELECT name, kind, subject, text, raised_at FROM alerts JOIN queues ON queues.number = queue_number
        WHERE {condition} ORDER BY raised_at DESC, subject LIMIT {limits.PAGE_ITEMS}
        """,
        queue=op.queue,
    )
    found = [Alert(queue, kind, subject, text, to_datetime(at)) for queue, kind, subject, text, at in rows]
    return sorted(found + silence.alerts(ctx, op.queue), key=lambda alert: alert.raised_at, reverse=True)
