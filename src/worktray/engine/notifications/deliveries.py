"""The events that wait to be sent to the outside. No operation reaches them, so no address crosses the network.

A deliverer leases a whole subscription, sends a batch of its events, and reports. If it dies, the lease lapses, and the
events are sent again under the same ids.
"""

from hashlib import sha256

from msgspec import Struct

from worktray.engine.core.context import Context
from worktray.engine.core.queue_rows import IS_BEHIND
from worktray.engine.notifications import subscription_rows
from worktray.engine.notifications.subscription_rows import SubscriptionRow
from worktray.model.notifications import TEST_EVENT

LEASE_SECONDS = 30
LONGEST_WAIT = 3600
_RETRY_FOR = 3 * 86_400
_LONGEST_BACKOFF = 60
_BATCH_SIZES = {"webhook": 100, "message": 10_000}
# Mail and chat messages wait for a burst of events to end. While bursts continue, the gap between messages doubles.
_QUIET_SECONDS, _LONGEST_GATHERING = 3, 60
_FIRST_GAP, _LONGEST_GAP = 10, 900

_ITS_DELIVERIES = "deliveries WHERE subscription = name"


def _is_reached(time: str) -> str:
    """SQL: the time has passed, or lies so far ahead that the clock must have been set back since."""
    return f"({time} <= :now OR {time} > :now + {2 * LONGEST_WAIT})"


_FIRST_DUE, _LAST_DUE = (
    f"(SELECT {end}(due_at) FROM {_ITS_DELIVERIES} AND due_at IS NOT NULL)" for end in ("min", "max")
)
_IS_GATHERED = f"""(
    kind = 'webhook' OR :hurry OR EXISTS (SELECT 1 FROM {_ITS_DELIVERIES} AND type = '{TEST_EVENT}')
    OR {_LAST_DUE} <= :now - {_QUIET_SECONDS} OR {_FIRST_DUE} <= :now - {_LONGEST_GATHERING} OR error IS NOT NULL
)"""
_IS_DUE = f"""
    {_is_reached("leased_until")} AND ({_is_reached("wait_until")} OR (:hurry AND error IS NULL))
    AND {_is_reached(_FIRST_DUE)} AND {_IS_GATHERED}
"""


class Delivery(Struct):
    id: str
    body: str
    reached: str | None
    """The `Recipients` who have this event already, as text."""


class DeliveryBatch(Struct):
    subscription: SubscriptionRow
    deliveries: list[Delivery]


class Failure(Struct):
    reason: str
    retry_after: float = 0
    is_final: bool = False
    """Whether the target, or one of its recipients, is permanently gone, so that retrying is pointless."""


class Recipients:
    """Some of a subscription's mail addresses or channels. Only hashes are kept, because its address is a secret."""

    def __init__(self, text: str | None) -> None:
        self._hashes = set((text or "").split())
        self.has_grown = False

    def __contains__(self, recipient: object) -> bool:
        return _hash(recipient) in self._hashes

    def add(self, recipient: object) -> None:
        self._hashes.add(_hash(recipient))
        self.has_grown = True

    def __str__(self) -> str:
        return " ".join(sorted(self._hashes))


def _hash(recipient: object) -> str:
    return sha256(ascii(recipient).encode()).hexdigest()[:12]


class Try(Struct):
    """How it went with one request or message."""

    ids: list[str]
    failure: Failure | None
    reached: Recipients | None = None

    def is_partly_sent(self) -> bool:
        return bool(self.failure and self.reached and self.reached.has_grown)


def last_failure(tries: list[Try]) -> Failure | None:
    return next((each.failure for each in reversed(tries) if each.failure), None)


def due_subscriptions(ctx: Context, hurry: bool) -> list[str]:
    """The subscriptions that have something to send. With `hurry`, messages do not wait to gather more events."""
    return ctx.db.column(f"SELECT name FROM subscriptions WHERE {_IS_DUE}", hurry=hurry)


def queues_behind(ctx: Context) -> list[str]:
    """The queues with subscribers that have to catch up, for example to abandon a lapsed item."""
    return ctx.db.column(f"SELECT name FROM queues WHERE subscribers IS NOT NULL AND {IS_BEHIND}")


def lease(ctx: Context, name: str, hurry: bool) -> DeliveryBatch | None:
    take = f"UPDATE subscriptions SET leased_until = :now + {LEASE_SECONDS} WHERE name = :name AND {_IS_DUE}"
    if not ctx.db.run(take, name=name, hurry=hurry):
        return None
    (subscription,) = subscription_rows.read(ctx, "name = :name", name=name)
    # One message carries all waiting events in the order that they happened, even those that are backing off.
    is_webhook = subscription.kind == "webhook"
    is_due, order = (_is_reached("due_at"), "due_at") if is_webhook else ("due_at IS NOT NULL", "created_at")
    rows = ctx.db.rows(
        f"SELECT id, body, reached FROM deliveries WHERE subscription = :name AND {is_due} "
        f"ORDER BY {order}, id LIMIT :most",
        name=name,
        most=_BATCH_SIZES[subscription.kind],
    )
    return DeliveryBatch(subscription, [Delivery(*row) for row in rows])


def report(ctx: Context, name: str, tries: list[Try]) -> None:
    """Ends the lease. The events of the batch that were not tried go on waiting."""
    sent, failure = [key for each in tries if not each.failure for key in each.ids], last_failure(tries)
    state = (
        "SELECT kind, failures_in_row, gap, delivered_at, :now FROM subscriptions WHERE name = :name FOR NO KEY UPDATE"
    )
    for kind, failures, gap, delivered_at, now in ctx.db.rows(state, name=name):
        ctx.db.run("DELETE FROM deliveries WHERE id = ANY(:sent)", sent=sent)
        wait = 0.0
        if sent or any(each.is_partly_sent() for each in tries):
            follows_closely = delivered_at is not None and now < delivered_at + gap + 2 * _LONGEST_GATHERING
            gap = 0 if kind == "webhook" else min(2 * gap, _LONGEST_GAP) if follows_closely and gap else _FIRST_GAP
            failures, delivered_at, wait = 0, now, gap
        if failure:
            failures += 1
            backoff = min(2 ** min(failures - 2, 10), _LONGEST_BACKOFF)
            wait = max(wait, backoff, min(failure.retry_after, LONGEST_WAIT))
        for each in tries:
            _note_failure(ctx, name, kind, each)
        ctx.db.run(
            """
            UPDATE subscriptions SET leased_until = 0, wait_until = :until, gap = :gap, failures_in_row = :failures,
                tried_at = :now, delivered_at = :delivered_at, error = :error
            WHERE name = :name
            """,
            name=name,
            until=now + wait,
            gap=float(gap),
            failures=failures,
            delivered_at=delivered_at,
            error=failure and failure.reason,
        )


def _note_failure(ctx: Context, name: str, kind: str, tried: Try) -> None:
    """Backs off the failed events, so that one which the target refuses does not block the others."""
    if not tried.failure:
        return
    waiting, failed = "subscription = :name AND due_at IS NOT NULL", tried.ids
    if tried.is_partly_sent():
        ctx.db.run(
            "UPDATE deliveries SET reached = :who WHERE id = ANY(:failed)", who=str(tried.reached), failed=failed
        )
    ctx.db.run(f"DELETE FROM deliveries WHERE id = ANY(:failed) AND type = '{TEST_EVENT}'", failed=failed)
    ctx.db.run(f"UPDATE deliveries SET failing_since = :now WHERE {waiting} AND failing_since IS NULL", name=name)
    ctx.db.run(
        f"""
        UPDATE deliveries SET due_at = :now + least(abs(:now - failing_since) / 4, {LONGEST_WAIT})
        WHERE id = ANY(:failed) AND due_at IS NOT NULL
        """,
        failed=failed,
    )
    give_up = f"UPDATE deliveries SET due_at = NULL WHERE {waiting}"
    if not tried.failure.is_final:
        ctx.db.run(f"{give_up} AND failing_since <= :now - {_RETRY_FOR}", name=name)
    elif kind == "webhook":
        ctx.db.run(give_up, name=name)
    else:  # its other recipients may be well, and must still get the events that were not tried
        ctx.db.run(f"{give_up} AND id = ANY(:failed)", name=name, failed=failed)


def cancel_backoff(ctx: Context, name: str) -> None:
    """Cancels all backoff, because a person has just fixed something or is waiting for the result."""
    ctx.db.run("UPDATE subscriptions SET wait_until = 0 WHERE name = :name", name=name)
    ctx.db.run("UPDATE deliveries SET due_at = :now WHERE subscription = :name AND due_at > :now", name=name)


def restart(ctx: Context, name: str) -> None:
    """Gives the waiting events their full time again."""
    ctx.db.run("UPDATE deliveries SET failing_since = NULL WHERE subscription = :name", name=name)
    cancel_backoff(ctx, name)


def resend_undelivered(ctx: Context, name: str) -> int:
    resent = ctx.db.run("UPDATE deliveries SET due_at = :now WHERE subscription = :name AND due_at IS NULL", name=name)
    restart(ctx, name)
    return resent.count
