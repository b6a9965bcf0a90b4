"""Making, editing, listing, testing and removing subscriptions."""

from collections.abc import Collection
from functools import partial
from graphlib import CycleError, TopologicalSorter

from msgspec import UNSET, structs

from worktray.engine.audit import audit
from worktray.engine.batches import batch_events, batches
from worktray.engine.core import cipher, item_rows, queue_rows
from worktray.engine.core.context import Context, handles
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.notifications import addresses, deliveries, events, subscription_rows
from worktray.engine.notifications.subscription_rows import COLUMNS, SubscriptionRow
from worktray.model.errors import InvalidInput, QueueNotFound, WrongStatus, did_you_mean
from worktray.model.notifications import DEFAULT_EVENTS, QUEUE_PREFIX, TEST_EVENT, EventType, Subscription
from worktray.model.parsing.checked import parse_argument
from worktray.model.parsing.json_text import decode
from worktray.model.parsing.text import parse_name_or_guid
from worktray.model.parsing.times import to_datetime_or_none
from worktray.protocol import wire
from worktray.protocol.operations.subscriptions import (
    EditSubscription,
    ListSubscriptions,
    Resend,
    SendTest,
    Subscribe,
    Unsubscribe,
)


@handles(Subscribe)
def subscribe(ctx: Context, op: Subscribe) -> Subscription:
    ctx.db.lock(subscription_rows.LOCK)
    old = next(iter(subscription_rows.read(ctx, "name = :name", name=op.name)), None)
    row = _new_row(ctx, op, old)
    if old and row != old and not op.replace:
        raise InvalidInput("there is a subscription of this name already.", field="name")
    return _save(ctx, row, old, op.secret, op.spare_secret)


@handles(EditSubscription)
def edit_subscription(ctx: Context, op: EditSubscription) -> Subscription:
    ctx.db.lock(subscription_rows.LOCK)
    old = _get(ctx, op.name)
    if old.owner:
        raise WrongStatus(f"This subscription belongs to the file {old.owner}. Change it there.")
    row = structs.replace(old)
    if op.on:
        row.events = _events_column(op.on)
    if op.queues is not UNSET:
        row.queues = _queues_column(ctx, op.queues)
    if op.of is not UNSET:
        row.approvers = _groups_column(op.of)
    if op.to:
        _set_target(ctx, row, op.to, has_secret=bool(op.secret or op.new_secret))
    _set_secret(row, op.secret or (op.spare_secret if op.new_secret else None), op.spare_secret)
    return _save(ctx, row, old, op.secret, op.spare_secret)


def _save(ctx: Context, row: SubscriptionRow, old: SubscriptionRow | None, *known: str | None) -> Subscription:
    """The answer has the signing secret only if the caller sent it, as one of `known`."""
    if row.of and EventType.ASKING not in decode(row.events):
        raise InvalidInput("it chooses among the events 'asking', and this subscription gets none.", field="of")
    if row == old:
        audit.skip(ctx)
    else:
        _store(ctx, row)
        audit.values(ctx, _audit_values(old) if old else None, _audit_values(row, old))
        _refuse_cycle(ctx)
        _update_queues(ctx)
    subscription = _public(ctx, row)
    if row.secret and (secret := (cipher.unseal_if_able(row.secret) or b"").decode()) in known:
        subscription.secret = secret
    return subscription


def _new_row(ctx: Context, op: Subscribe, old: SubscriptionRow | None) -> SubscriptionRow:
    """Keeps the old ciphertext of an unchanged address or secret, so that subscribing again is not a change."""
    on = _events_column(op.on or ([EventType.ASKING] if op.of else DEFAULT_EVENTS))
    queues, address = _queues_column(ctx, op.queues), old.address if old else None
    row = SubscriptionRow(op.name, "queue", "", None, on, queues, op.owner, address, None, _groups_column(op.of))
    _set_target(ctx, row, op.to, has_secret=bool(op.secret))
    if old and old.address == row.address:
        row.secret = old.secret
    _set_secret(row, op.secret, op.spare_secret)
    return row


def _events_column(chosen: Collection[EventType]) -> str:
    return wire.encode([event for event in EventType if event in chosen]).decode()


def _queues_column(ctx: Context, names: list[str] | None) -> str | None:
    return item_rows.list_column(names and sorted({_queue(ctx, "queues", name).name for name in names}))


def _groups_column(groups: list[str] | None) -> str | None:
    return item_rows.list_column(groups and sorted(set(groups)))


def _set_target(ctx: Context, row: SubscriptionRow, to: str, has_secret: bool) -> None:
    if to.startswith(QUEUE_PREFIX):
        queue = _queue(ctx, "to", to.removeprefix(QUEUE_PREFIX))
        row.kind, row.target, row.target_queue, row.address = "queue", QUEUE_PREFIX + queue.name, queue.number, None
    else:
        row.kind, row.target = parse_argument("to", partial(addresses.describe, has_secret=has_secret), to)
        row.target_queue, row.address = None, _encrypted(to, row.address)


def _set_secret(row: SubscriptionRow, given: str | None, spare: str) -> None:
    if row.kind == "webhook":
        row.secret = _encrypted(given, row.secret) if given else row.secret or cipher.seal(spare)
    elif given:
        raise InvalidInput("only a webhook is signed, so leave it out.", field="secret")
    else:
        row.secret = None


def _queue(ctx: Context, argument: str, name: str) -> queue_rows.QueueRow:
    try:
        return queue_rows.get(ctx, parse_name_or_guid(name), "FOR KEY SHARE")
    except (InvalidInput, QueueNotFound) as error:
        raise type(error)(str(error), field=argument) from None


def _encrypted(text: str, old: str | None) -> str:
    try:
        return old if old and cipher.unseal_if_able(old) == text.encode() else cipher.seal(text)
    except InvalidInput as error:
        raise InvalidInput(f"it is stored as a secret. {error}", field="to") from None


def _store(ctx: Context, row: SubscriptionRow) -> None:
    """Inserts or replaces the subscription. Its pending events go to the new address without delay."""
    ctx.db.run(
        f"""
        INSERT INTO subscriptions ({", ".join(COLUMNS)}) VALUES (:{", :".join(COLUMNS)}) ON CONFLICT (name)
        DO UPDATE SET {", ".join(f"{column} = excluded.{column}" for column in COLUMNS[1:])}, error = NULL
        """,
        **structs.asdict(row),
    )
    if row.target_queue is not None and ctx.db.value(
        "SELECT 1 FROM deliveries WHERE subscription = :name LIMIT 1", name=row.name
    ):
        raise InvalidInput(
            "events still wait for the old address. Have them delivered, or unsubscribe first.", field="to"
        )
    deliveries.restart(ctx, row.name)


def _audit_values(row: SubscriptionRow, old: SubscriptionRow | None = None) -> dict[str, object]:
    values = {
        "to": row.target,
        "on": decode(row.events),
        "queues": row.queues and decode(row.queues),
        "owner": row.owner,
    } | ({"of": row.of} if row.of else {})
    hidden = [name for name in ("address", "secret") if old and getattr(old, name) != getattr(row, name)]
    return {f"subscription {row.name}": values | dict.fromkeys(hidden, "changed")}


def _refuse_cycle(ctx: Context) -> None:
    """An item made from an event can raise events itself, so a cycle of queues would never end."""
    into_queues = subscription_rows.read(ctx, "target_queue IS NOT NULL")
    targets = {each.target_queue or 0: each.target.removeprefix(QUEUE_PREFIX) for each in into_queues}
    sources = TopologicalSorter[str]()
    for subscription in into_queues:
        covered = (name for number, name in targets.items() if subscription.covers(number, name))
        sources.add(targets[subscription.target_queue or 0], *covered)
    try:
        sources.prepare()
    except CycleError as error:
        cycle = " to ".join(map(repr, error.args[1]))
        raise InvalidInput(
            f"events would go in a circle, from {cycle}. Name only the other queues.", field="queues"
        ) from None


def _update_queues(ctx: Context) -> None:
    def with_batch_events() -> dict[int, QueueRow]:
        return {queue.number: queue for queue in queue_rows.visible(ctx) if queue.has_subscriber(EventType.BATCH_DONE)}

    before = with_batch_events()
    subscription_rows.copy_to_queues(ctx)
    after = with_batch_events()
    ctx.db.run("DELETE FROM open_batches WHERE queue_number = ANY(:queues)", queues=list(before.keys() - after.keys()))
    for number in sorted(after.keys() - before.keys()):
        batch_events.watch(ctx, after[number], batches.unfinished_labels(ctx, number))


def _get(ctx: Context, name: str) -> SubscriptionRow:
    for row in subscription_rows.read(ctx, "name = :name FOR NO KEY UPDATE", name=name):
        return row
    hint = did_you_mean(name, (each.name for each in subscription_rows.read(ctx)))
    raise InvalidInput(f"There is no subscription {name!r}.{hint}")


@handles(Unsubscribe)
def unsubscribe(ctx: Context, op: Unsubscribe) -> None:
    ctx.db.lock(subscription_rows.LOCK)
    audit.values(ctx, _audit_values(_get(ctx, op.name)), None)
    ctx.db.run("DELETE FROM subscriptions WHERE name = :name", name=op.name)
    ctx.db.run("DELETE FROM deliveries WHERE subscription = :name", name=op.name)
    _update_queues(ctx)


@handles(SendTest)
def send_test(ctx: Context, op: SendTest) -> Subscription:
    row = _get(ctx, op.name)
    audit.values(ctx, None, {"subscription": row.name})
    events.send(ctx, row.name, row.target_queue, TEST_EVENT, [{"queue": None, "subscription": row.name}], ctx.db.now())
    deliveries.cancel_backoff(ctx, row.name)
    return _public(ctx, row)


@handles(Resend)
def resend(ctx: Context, op: Resend) -> int:
    count = deliveries.resend_undelivered(ctx, _get(ctx, op.name).name)
    audit.values(ctx, None, {"subscription": op.name, "events": count})
    return count


@handles(ListSubscriptions)
def list_subscriptions(ctx: Context, op: ListSubscriptions) -> list[Subscription]:
    return [_public(ctx, row) for row in subscription_rows.read(ctx)]


def _public(ctx: Context, row: SubscriptionRow) -> Subscription:
    ((tried_at, delivered_at, error, waiting, undelivered, failing_since),) = ctx.db.rows(
        """
        SELECT tried_at, delivered_at, error,
            (SELECT count(*) FROM deliveries WHERE subscription = name AND due_at IS NOT NULL),
            (SELECT count(*) FROM deliveries WHERE subscription = name AND due_at IS NULL),
            (SELECT min(failing_since) FROM deliveries WHERE subscription = name AND due_at IS NOT NULL)
        FROM subscriptions WHERE name = :name
        """,
        name=row.name,
    )
    return Subscription(
        name=row.name,
        kind=row.kind,
        target=row.target,
        on=[EventType(event) for event in decode(row.events)],
        queues=decode(row.queues) if row.queues else None,
        of=row.of,
        owner=row.owner,
        waiting=waiting,
        undelivered=undelivered,
        tried_at=to_datetime_or_none(tried_at),
        delivered_at=to_datetime_or_none(delivered_at),
        failing_since=to_datetime_or_none(failing_since),
        error=error,
    )
