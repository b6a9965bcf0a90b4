"""Reading a queue's row. Queues that the caller's token does not cover are never found."""

from functools import lru_cache

import msgspec

from worktray.engine.core import phrases
from worktray.engine.core.context import Context
from worktray.engine.core.phrases import NEVER
from worktray.model.errors import NotAllowed, QueueNotFound, did_you_mean
from worktray.model.ids import as_guid
from worktray.model.parsing.times import to_datetime, to_datetime_or_none
from worktray.model.settings import QueueData, Settings
from worktray.storage import schema
from worktray.storage.base import Row

CLOCK_WENT_BACK_SECONDS = 3600
_HAS_DUE_SCHEDULES = f"(scheduled_at <= :now OR schedules_checked_at > :now + {CLOCK_WENT_BACK_SECONDS})"
RETENTION_IS_DUE = f"(retention_at <= :now OR retention_at > :now + {CLOCK_WENT_BACK_SECONDS})"
ALARM_CHECK_IS_DUE = f"(check_at <= :now OR check_at > :now + {CLOCK_WENT_BACK_SECONDS})"
IS_PAUSED = f"(paused AND coalesce(paused_until, {NEVER}) > :now)"
# SQL on `queues`: whether something has come due in the queue, so that it must catch up.
IS_BEHIND = f"""(
    coalesce({RETENTION_IS_DUE}, FALSE)
    OR coalesce({ALARM_CHECK_IS_DUE}, FALSE)
    OR coalesce({_HAS_DUE_SCHEDULES}, FALSE)
    OR EXISTS (SELECT 1 FROM items WHERE queue_number = queues.number AND wake_at <= :now)
)"""
IS_WATCHED = "waiters_until > :now"

_FORMAT = f"(SELECT version FROM {schema.VERSION_TABLE})"
FORMAT_IS_KNOWN = f"{_FORMAT} <= {schema.FORMAT_VERSION}"
_SELECT = f"""
    SELECT number, id, name, {IS_PAUSED}, failures_in_row, breaker_until, probe, retention_at, created_at,
        copied_at, paused_until, scheduled_at, schedules_checked_at, {_HAS_DUE_SCHEDULES},
        {IS_WATCHED}, {IS_BEHIND}, :now, {phrases.ROW_VERSION}, {_FORMAT},
        assets_version, settings, subscribers
    FROM queues
"""


class Subscriber(msgspec.Struct, array_like=True):
    name: str
    target_queue: int | None
    of: list[str] | None = None
    """The only groups whose approvals it gets."""


Subscribers = dict[str, list[Subscriber]]
"""For each event, its subscriptions."""


class QueueRow(msgspec.Struct):
    number: int
    id: str
    name: str
    paused: bool
    failures_in_row: int
    breaker_until: float | None
    probe: int | None
    retention_at: float | None
    created_at: float
    copied_at: float | None
    paused_until: float | None
    scheduled_at: float | None
    schedules_checked_at: float | None
    has_due_schedules: bool | None
    is_watched: bool
    is_behind: bool
    now: float
    """The database's time when the row was read."""
    version: str | None
    format: int
    assets_version: str | None
    stored_settings: str
    stored_subscribers: str | None

    def __post_init__(self) -> None:
        schema.require_known_format(self.format)  # a newer process may have migrated the tray under this one

    @property
    def settings(self) -> Settings:
        return _cached_settings(self.stored_settings)

    @property
    def subscribers(self) -> Subscribers:
        return _cached_subscribers(self.stored_subscribers or "{}")

    def has_subscriber(self, event: str) -> bool:
        """Whether anybody has subscribed to this event."""
        return event in self.subscribers

    def public(self) -> QueueData:
        return QueueData(
            self.id,
            self.number,
            self.name,
            msgspec.json.decode(self.stored_settings, type=Settings),  # the caller's own copy
            bool(self.paused),
            to_datetime_or_none(self.breaker_until),
            to_datetime(self.created_at),
            to_datetime_or_none(self.paused_until if self.paused else None),
        )


@lru_cache(maxsize=256)
def _cached_settings(stored: str) -> Settings:
    return msgspec.json.decode(stored, type=Settings)


@lru_cache(maxsize=256)
def _cached_subscribers(stored: str) -> Subscribers:
    return msgspec.json.decode(stored, type=Subscribers)


@lru_cache(maxsize=1024)
def naming(name_or_id: str, is_limited: bool) -> str:
    """The condition for the queue `:queue`, among those that the caller may use. No name has the form of a GUID."""
    return f"queues.{'id' if as_guid(name_or_id) else 'name'} = :queue AND {among_allowed(is_limited)}"


def among_allowed(is_limited: bool) -> str:
    """Reads the token again, because a queue may have been deleted and created anew since the caller's was read."""
    of_token = "SELECT tokens.queues FROM tokens WHERE tokens.id = :limiting_token"
    its_queues = f"SELECT value FROM json_elements(coalesce(:granted_queues, ({of_token})))"
    return f"queues.name IN ({its_queues})" if is_limited else "TRUE"


def item_is_allowed(is_limited: bool) -> str:
    return f"queue_number IN (SELECT number FROM queues WHERE {among_allowed(True)})" if is_limited else "TRUE"


def find(ctx: Context, name_or_id: str, lock: str = "") -> QueueRow | None:
    condition = naming(name_or_id, ctx.is_limited)
    return _first(ctx.db.rows(f"{_SELECT} WHERE {condition} {lock}", queue=name_or_id))


def get(ctx: Context, name_or_id: str, lock: str = "") -> QueueRow:
    queue = find(ctx, name_or_id, lock)
    if queue is None:
        require_allowed(ctx, name_or_id)
        hint = did_you_mean(name_or_id, (other.name for other in visible(ctx))) or " Create it first."
        raise QueueNotFound(f"There is no queue {name_or_id!r}.{hint}")
    return queue


def is_allowed(ctx: Context, name: str) -> bool:
    return ctx.caller.queues is None or name in ctx.caller.queues


def require_allowed(ctx: Context, name: str) -> None:
    if not is_allowed(ctx, name):
        allowed = ", ".join(ctx.caller.queues or ()) or "none, because they were deleted"
        whose = "This token is" if ctx.caller.token else "For this, your grants are"
        raise NotAllowed(f"{whose} limited to these queues: {allowed}.")


def by_number(ctx: Context, number: int, lock: str = "") -> QueueRow | None:
    """Ignores the caller's rights. For queues that the engine reaches by itself."""
    return _first(ctx.db.rows(f"{_SELECT} WHERE number = :number {lock}", number=number))


def of_item(ctx: Context, item_id: str) -> QueueRow | None:
    """The item's queue. It ignores the caller's rights."""
    is_the_item, item = phrases.naming(item_id)
    return _first(
        ctx.db.rows(f"{_SELECT} WHERE number = (SELECT queue_number FROM items WHERE {is_the_item})", item=item)
    )


def visible(ctx: Context, condition: str = "TRUE") -> list[QueueRow]:
    rows = ctx.db.rows(f"{_SELECT} WHERE {among_allowed(ctx.is_limited)} AND {condition} ORDER BY name")
    return [QueueRow(*row) for row in rows]


def wake_robots(ctx: Context, queue: QueueRow) -> None:
    if queue.is_watched:
        ctx.db.wake(queue.name)
        ctx.db.wake(queue.id)


def _first(rows: list[Row]) -> QueueRow | None:
    return QueueRow(*rows[0]) if rows else None
