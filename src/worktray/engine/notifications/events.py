"""Raising events. Each is written in the same commit as its change, so none is lost and none is spurious."""

from collections.abc import Mapping, Sequence

from worktray.engine.core import guesses, item_rows, queue_rows, redaction
from worktray.engine.core.context import Context
from worktray.engine.core.item_rows import ItemState
from worktray.engine.core.queue_rows import QueueRow
from worktray.model.enums import Status
from worktray.model.ids import new_ids
from worktray.model.items import ItemData
from worktray.model.notifications import EventType
from worktray.model.parsing.times import to_datetime
from worktray.protocol import wire

_ENDINGS = {Status.SUCCESS: EventType.SUCCESS, Status.ABANDONED: EventType.ABANDONED}
_LONGEST_ERROR = 1000
# Each list element is a new id followed by the event's JSON, because both databases can split that the same way.
_ID, _EVENT = "substr(value, 1, 36)", "substr(value, 37)"


def tell(ctx: Context, queue: QueueRow, event: EventType, details: Sequence[Mapping[str, object]]) -> None:
    """Raises one event for each of the details."""
    if details and queue.has_subscriber(event):
        data = [{"queue": queue.name, **each} for each in details]
        # In a copy, the item may have ended otherwise in the original, so a person decides what is sent.
        is_due = queue.copied_at is None
        for subscriber in queue.subscribers[event]:
            if wanted := [each for each in data if subscriber.of is None or each["of"] in subscriber.of]:
                send(ctx, subscriber.name, subscriber.target_queue, event, wanted, queue.now, is_due)


def tell_once(ctx: Context, queues: Sequence[QueueRow], event: EventType, details: Mapping[str, object]) -> None:
    """For an event that concerns several queues. A subscription gets it once, for the first queue that it covers."""
    first = {each.name: (each, queue) for queue in reversed(queues) for each in queue.subscribers.get(event, ())}
    for subscriber, queue in first.values():
        data = [{"queue": queue.name, **details}]
        send(ctx, subscriber.name, subscriber.target_queue, event, data, queue.now, is_due=queue.copied_at is None)


def send(
    ctx: Context,
    subscription: str,
    target_queue: int | None,
    event: str,
    data: Sequence[object],
    now: float,
    is_due: bool = True,
) -> None:
    bodies = (wire.encode({"type": event, "timestamp": to_datetime(now), "data": each}).decode() for each in data)
    rows = item_rows.list_column([key + body for key, body in zip(new_ids(len(data)), bodies, strict=True)])
    if target_queue is None:
        ctx.db.run(
            f"""
            INSERT INTO deliveries (id, subscription, type, created_at, due_at, body)
            SELECT {_ID}, name, :type, :now, CASE WHEN :is_due THEN :now END, {_EVENT}
            FROM subscriptions, json_elements(:rows)
            WHERE name = :subscription FOR KEY SHARE OF subscriptions
            """,
            subscription=subscription,
            is_due=is_due,
            type=event,
            rows=rows,
        )
    elif target := guesses.queue_by_number(ctx, target_queue, "FOR KEY SHARE"):
        # Bypasses the checks of a normal add: a refusal here would roll back the change that raised the event.
        ctx.db.run(
            f"""
            INSERT INTO items (queue_number, id, type, deadline, created_at, created_by, payload)
            SELECT :queue, {_ID}, :type, :now + :sla, :now, :who, {_EVENT} FROM json_elements(:rows)
            """,
            queue=target.number,
            type=event,
            sla=target.settings.sla,
            who=f"subscription {subscription}",
            rows=rows,
        )
        queue_rows.wake_robots(ctx, target)


def about(item: ItemState | ItemData) -> dict[str, object]:
    return {"id": item.id, "number": item.number, "name": item.name}


def about_ending(item: ItemState | ItemData, status: Status, error: str | None) -> dict[str, object]:
    return about(item) | {"status": status, "error": first_line(error)}


def tell_endings(ctx: Context, queue: QueueRow, items: Sequence[ItemState], status: Status) -> None:
    """Raises the events for items that have just ended, except those that got a retry or already had this status."""
    event = _ENDINGS.get(status, EventType.FAILED)
    if not queue.has_subscriber(event):
        return
    if status == Status.SUCCESS:
        tell(ctx, queue, event, [about_ending(item, status, None) for item in items])
        return
    rows = ctx.db.rows(
        f"""
        SELECT number, name, substr(error, 1, {_LONGEST_ERROR}), CASE WHEN error IS NOT NULL THEN payload END
        FROM items WHERE number = ANY(:numbers) AND retried_as IS NULL
        """,
        numbers=[item.number for item in items if item.status != status],
    )
    errors = {
        number: error and redaction.without_payload(error, payload, name) for number, name, error, payload in rows
    }
    details = [about_ending(item, status, errors[item.number]) for item in items if item.number in errors]
    tell(ctx, queue, event, details)


def first_line(error: str | None) -> str | None:
    return error and error.strip().partition("\n")[0].strip()
