"""The rows of subscriptions. Each queue's row caches its subscribers, so that raising an event needs no look-up."""

from collections import defaultdict

from msgspec import Struct

from worktray.engine.core.context import Context
from worktray.engine.core.queue_rows import Subscriber
from worktray.model.notifications import EventType, TargetKind
from worktray.model.parsing.json_text import decode
from worktray.protocol import wire

LOCK = "worktray subscriptions"


class SubscriptionRow(Struct):
    name: str
    kind: TargetKind
    target: str
    target_queue: int | None
    events: str
    queues: str | None
    owner: str | None
    address: str | None
    secret: str | None
    approvers: str | None

    @property
    def of(self) -> list[str] | None:
        groups: list[str] | None = decode(self.approvers or "null")
        return groups

    def as_subscriber(self, event: str) -> Subscriber:
        return Subscriber(self.name, self.target_queue, self.of if event == EventType.ASKING else None)

    def covers(self, queue_number: int, queue_name: str) -> bool:
        return queue_name in decode(self.queues) if self.queues else queue_number != self.target_queue


COLUMNS = SubscriptionRow.__struct_fields__


def read(ctx: Context, condition: str = "TRUE", /, **parameters: object) -> list[SubscriptionRow]:
    rows = ctx.db.query(f"SELECT {', '.join(COLUMNS)} FROM subscriptions WHERE {condition}", parameters)
    return sorted((SubscriptionRow(*row) for row in rows), key=lambda each: each.name)


def copy_to_queues(ctx: Context, condition: str = "TRUE", /, **parameters: object) -> None:
    """Refreshes the cached subscribers of these queues."""
    ctx.db.lock(LOCK)  # or a queue and a subscription created at once could miss each other
    subscriptions, changes = read(ctx), []
    for number, name, stored in ctx.db.query(
        f"SELECT number, name, subscribers FROM queues WHERE {condition}", parameters
    ):
        by_event = defaultdict(list)
        for subscription in subscriptions:
            for event in decode(subscription.events) if subscription.covers(number, name) else ():
                by_event[event].append(subscription.as_subscriber(event))
        subscribers = wire.encode(by_event).decode() if by_event else None
        if subscribers != stored:
            has_alarms = EventType.AT_RISK in by_event or EventType.UNATTENDED in by_event
            changes.append({"number": number, "subscribers": subscribers, "check_at": 0.0 if has_alarms else None})
    ctx.db.run_many(
        "UPDATE queues SET subscribers = :subscribers, check_at = :check_at WHERE number = :number", changes
    )
