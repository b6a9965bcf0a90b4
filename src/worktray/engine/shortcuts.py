"""The hottest calls as one statement each, because on PostgreSQL a round trip costs as much as the work.

Each is guarded in its WHERE. Where anything is out of the ordinary it changes nothing: it returns MISSED, or
a repeat raises Conflict. The operation's handler then runs instead.
"""

from collections.abc import Callable
from datetime import UTC
from enum import Enum, auto
from functools import cache, lru_cache
from operator import attrgetter, itemgetter
from typing import Any

from msgspec import UNSET

from worktray.engine.context import Context
from worktray.engine.items import choosing, taking
from worktray.engine.items.ending import is_plain_success
from worktray.engine.rules import names
from worktray.engine.sql import item_rows, phrases, queue_rows, status
from worktray.engine.sql.item_rows import PLAIN_FIELDS, PUBLIC
from worktray.engine.sql.queue_rows import IS_BEHIND, IS_PLAIN, IS_WATCHED
from worktray.engine.workflows import messages
from worktray.model.enums import RANKS, Priority, Status
from worktray.model.ids import as_guid
from worktray.model.items import HeldData, ItemData
from worktray.model.operations.items import Add
from worktray.model.operations.work import Handover, Succeed, SucceedAndTake, Success, Take
from worktray.model.operations.workflows import Receive, Send
from worktray.model.parsing.times import stamp
from worktray.model.workflows import Message


class Missed(Enum):
    MISSED = auto()


MISSED = Missed.MISSED

_NEW_ROW = dict.fromkeys(ItemData.__struct_fields__) | {"status": Status.NEW, "attempt": 1}
_public_values = itemgetter(*_NEW_ROW)
_plain_fields = attrgetter(*PLAIN_FIELDS)


def _the_queue(ctx: Context, name_or_id: str) -> tuple[str, str]:
    """The condition for the queue, and SQL for its name, which needs no look where the caller gave it."""
    return queue_rows.naming(name_or_id, ctx.is_limited), item_rows.QUEUE_NAME if as_guid(name_or_id) else ":queue"


def _add(ctx: Context, op: Add) -> ItemData | Missed:
    waits = op.not_before or op.after or op.after_batch or op.draft
    if waits or op.secret or op.files or op.parent or (op.deadline and op.deadline.from_now):
        return MISSED
    parameters = dict(
        zip(PLAIN_FIELDS, _plain_fields(op), strict=True),
        queue=op.queue,
        id=op.id,
        priority=RANKS[op.priority or Priority.NORMAL],
        tags=item_rows.list_column(op.tags),
        deadline=op.deadline and op.deadline.seconds,
        who=ctx.caller.who,
    )
    rows = ctx.db.query(_adding(*_the_queue(ctx, op.queue), op.name is not None), parameters)
    if not rows:
        return MISSED
    # Only what the database decided comes back, which spares a large payload the way.
    row: dict[str, Any] = {**_NEW_ROW, **parameters, "payload": op.payload.encode()}
    row["number"], row["queue"], row["created_at"], row["deadline"], watched_id = rows[0]
    if watched_id:
        ctx.db.wake(row["queue"])
        ctx.db.wake(watched_id)
    return item_rows.public(_public_values(row), ItemData)


@cache
def _adding(is_the_queue: str, queue_name: str, has_name: bool) -> str:
    # A repeat of the call fails on the unique index over ids. Its handler then finds the item.
    name_is_free = f"(NOT unique_names OR {names.IS_FREE})" if has_name else "TRUE"
    return f"""
        INSERT INTO items (
            queue_number, id, owns_name, priority, tags, deadline, created_at, created_by, {", ".join(PLAIN_FIELDS)}
        )
        SELECT number, :id, nullif(unique_names, FALSE), :priority, :tags, coalesce(:deadline, :now + sla), :now, :who,
            {", ".join(f":{name}" for name in PLAIN_FIELDS)}
        FROM queues WHERE {is_the_queue} AND plain_adds AND {name_is_free}
            AND NOT EXISTS (SELECT 1 FROM spent_ids WHERE id = :id)
        FOR KEY SHARE
        RETURNING number, {queue_name}, created_at, deadline,
            (SELECT id FROM queues WHERE queues.number = queue_number AND {IS_WATCHED})
    """


def _take(ctx: Context, op: Take) -> HeldData | Missed:
    statement, parameters = _taking(ctx, op)
    rows = ctx.db.query(statement, parameters) if statement else []
    return item_rows.public(rows[0], HeldData, op.claim, op.lease) if rows else MISSED


def _taking(ctx: Context, op: Take) -> tuple[str | None, dict[str, Any]]:
    if op.offset or not choosing.can_match(op):
        return None, {}
    wish, parameters = choosing.wish(ctx, op)
    statement = _taking_statement(*_the_queue(ctx, op.queue), wish)
    return statement, {"queue": op.queue, **parameters, **taking.taker(ctx, op)}


@lru_cache
def _taking_statement(is_the_queue: str, queue_name: str, wish: choosing.TakeFilter) -> str:
    # A repeat of the call fails on the unique index over claims, or has lapsed. Its handler then finds the item.
    queue_number = f"""(
        SELECT number FROM queues
        WHERE {is_the_queue} AND {IS_PLAIN} AND NOT paused AND NOT {IS_BEHIND} AND hold_lock(:claim)
        AND NOT EXISTS (
            SELECT 1 FROM items WHERE queue_number = queues.number AND status = 'abandoned' AND claim = :claim
        )
    )"""
    chosen = ", ".join(f"({query})" for query in choosing.next_in_line(queue_number, wish))
    return f"""
        {status.starting(":claim")} WHERE number = coalesce({chosen}, NULL) AND secret IS NULL
        RETURNING {item_rows.public_columns(queue_name)}
    """


def _succeed(ctx: Context, op: Succeed) -> ItemData | Missed:
    statement, parameters = _succeeding(ctx, op)
    rows = ctx.db.query(f"{statement} RETURNING {PUBLIC}", parameters) if statement else []
    return item_rows.public(rows[0], ItemData) if rows else MISSED


def _succeeding(ctx: Context, op: Success) -> tuple[str | None, dict[str, Any]]:
    if op.claim is None or op.force or op.note or op.then or op.changes_more_than_result():
        return None, {}
    is_the_item, item = phrases.naming(op.id)
    parameters = {"item": item, "proof": op.claim, "result": None if op.result is UNSET else op.result}
    parameters["worker"], parameters["token_id"] = ctx.caller.worker, ctx.caller.token_id
    return _succeeding_statement(is_the_item, ctx.is_limited, op.by_token), parameters


@cache
def _succeeding_statement(is_the_item: str, is_limited: bool, by_token: bool) -> str:
    is_holder = "token_id = :token_id" if by_token else "claim = :proof"
    return f"""
        {status.succeeding("coalesce(:result, result)")}{", claim = :proof" if by_token else ""}
        WHERE {is_the_item} AND {is_holder} AND {is_plain_success()} AND {queue_rows.item_is_allowed(is_limited)}
    """


def _succeed_and_take(ctx: Context, op: SucceedAndTake) -> Handover | Missed:
    (succeed, to_succeed), (take, to_take) = _succeeding(ctx, op), _taking(ctx, op.take)
    finished_at, row = ctx.db.chain(succeed, take, to_succeed | to_take) if succeed and take else (None, None)
    if finished_at is None:
        return MISSED
    taken = item_rows.public(row, HeldData, op.take.claim, op.take.lease) if row else None
    return Handover(stamp(finished_at, UTC), taken)


def _send(ctx: Context, op: Send) -> Message | Missed:
    return messages.try_send(ctx, op) or MISSED


def _receive(ctx: Context, op: Receive) -> Message | Missed | None:
    return messages.try_receive(ctx, op) or (None if messages.is_just_empty(ctx, op) else MISSED)


SHORTCUTS: dict[type, Callable[[Context, Any], Any]] = {
    Add: _add,
    Take: _take,
    Succeed: _succeed,
    SucceedAndTake: _succeed_and_take,
    Send: _send,
    Receive: _receive,
}
