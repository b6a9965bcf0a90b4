"""Ending items as successes: one, or many.

An ordinary success has no consequences and needs no history event, so it is one statement: `_ordinary`. Any other
success goes through `ending.report`, like every other ending.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from functools import cache
from typing import Any

from msgspec import UNSET

from worktray.engine import gate
from worktray.engine.core import item_rows, phrases, queue_rows, status
from worktray.engine.core.context import Context, RefusedOnRecord, handles
from worktray.engine.gate import breaker
from worktray.engine.items import ending, holding
from worktray.engine.notifications import events
from worktray.engine.questions.progress_rows import StepState, has_step
from worktray.engine.shortcuts import MISSED, Chain, Missed, Statement, by_item, for_several, shortcut, uses_only
from worktray.model.enums import Status
from worktray.model.errors import NotHolder
from worktray.model.items import ItemData
from worktray.model.notifications import EventType
from worktray.model.parsing.times import to_datetime
from worktray.protocol.operations.work import Done, Succeed, SucceedMany, Success
from worktray.storage.base import Row

_is_ordinary = uses_only(Success, "id", "claim", "by_token", "result")
_MERGED_RESULT_LENGTH = 65_536
_IGNORES_SUCCESSES = f"{breaker.IS_CLEAN} AND NOT tells_successes"
_QUEUE_ALLOWS = f"plain_successes AND {_IGNORES_SUCCESSES} AND {gate.ENDING_WAKES_NOBODY}"
# The caller holds the item, it has not lapsed, and nothing waits for it. With a secret, its result must be redacted.
_ITEM_ALLOWS = f"""
    {phrases.unindexed(phrases.IS_HELD_IN_TIME)} AND NOT awaited AND secret IS NULL
    AND worker = :worker AND coalesce(token_id, '') = coalesce(:token_id, '') AND NOT {has_step(StepState.OPEN)}
"""


def _ordinary(which: str, queue_allows: str, also_set: str = "") -> str:
    return f"{status.succeeding(also_set)} WHERE {which} AND {_ITEM_ALLOWS} AND {queue_allows}"


def _its_queue(allows: str, is_limited: bool) -> str:
    return f"(SELECT {allows} AND {queue_rows.among_allowed(is_limited)} FROM queues WHERE number = queue_number)"


def ordinary_chain(ctx: Context, op: Success, queue_allows: str) -> Chain | None:
    """The success before a take, if its arguments allow that."""
    statement = _ordinary_statement(ctx, op, f"{queue_allows} AND {_IGNORES_SUCCESSES}")
    return statement and ((statement[0],), statement[1])


def _ordinary_statement(ctx: Context, op: Success, queue_allows: str) -> Statement | None:
    if op.claim is None or not _is_ordinary(op):
        return None
    is_the_item, item = phrases.naming(op.id)
    parameters = {"item": item, "proof": op.claim, "result": None if op.result is UNSET else op.result}
    parameters["worker"], parameters["token_id"] = ctx.caller.worker, ctx.caller.token_id
    return _for_one(is_the_item, queue_allows, ctx.is_limited, op.by_token), parameters


@cache
def _for_one(is_the_item: str, queue_allows: str, is_limited: bool, by_token: bool) -> str:
    return _ordinary(
        f"{is_the_item} AND {'token_id = :token_id' if by_token else 'claim = :proof'}",
        _its_queue(queue_allows, is_limited),
        f", result = coalesce(:result, result){', claim = :proof' if by_token else ''}",
    )


@shortcut(Succeed)
def succeed_ordinary(ctx: Context, op: Success, queue_allows: str = _QUEUE_ALLOWS) -> ItemData | Missed:
    statement = _ordinary_statement(ctx, op, queue_allows)
    rows = ctx.db.query(f"{statement[0]} RETURNING {item_rows.PUBLIC}", statement[1]) if statement else []
    return item_rows.public(ctx, rows[0], ItemData) if rows else MISSED


@handles(Succeed)
def succeed(ctx: Context, op: Success) -> ItemData:
    """If its only consequences are an event and a wake-up, a success is still one statement, followed by those."""
    item = succeed_ordinary(ctx, op, f"plain_successes AND {breaker.IS_CLEAN}")
    if item is MISSED:
        return ending.report(ctx, op)
    queue = queue_rows.get(ctx, item.queue)
    events.tell(ctx, queue, EventType.SUCCESS, [events.about_ending(item, Status.SUCCESS, None)])
    queue_rows.wake_robots(ctx, queue)
    return item


def can_be_merged(op: Success) -> bool | None:
    is_small = op.result is UNSET or len(op.result or "") < _MERGED_RESULT_LENGTH
    return (op.claim is not None and not op.by_token and _is_ordinary(op) and is_small) or None


def end_ordinary(ctx: Context, ops: Sequence[Success], columns: str) -> list[Row | None]:
    """Ends the ordinary ones, with one statement for GUIDs and one for numbers. Returns `columns` for each, or None."""
    ended = {}
    for column, keys in phrases.by_column([op.id for op in ops]).items():
        statement = _for_several(column, columns, ctx.is_limited)
        for row in ctx.db.rows(statement, keys=keys, **_parameters_for_several(ctx, ops)):
            ended[row[-2:]] = row
    return [ended.pop((op.id, op.claim), None) for op in ops]


def all_or_none(ctx: Context, ops: Sequence[Success]) -> Statement:
    """The successes before several takes. They name their items by number."""
    keys = [int(op.id) for op in ops]
    return _all_or_none(ctx.is_limited), {"keys": keys, "count": len(ops), **_parameters_for_several(ctx, ops)}


def _parameters_for_several(ctx: Context, ops: Sequence[Success]) -> dict[str, Any]:
    return {
        "proofs": by_item((op.id, op.claim) for op in ops),
        "results": by_item((op.id, op.result) for op in ops if op.result is not UNSET),
        "worker": ctx.caller.worker,
        "token_id": ctx.caller.token_id,
    }


def _with_proofs(column: str) -> str:
    return f"{column} = ANY(:keys) AND {phrases.unindexed(f'claim = value_for({column}, :proofs)')}"


def _setting_results(column: str) -> str:
    return f", result = coalesce(value_for({column}, :results), result)"


@cache
def _for_several(column: str, columns: str, is_limited: bool) -> str:
    statement = _ordinary(_with_proofs(column), _its_queue(_QUEUE_ALLOWS, is_limited), _setting_results(column))
    return f"{statement} RETURNING {columns}, CAST({column} AS TEXT), claim"


@cache
def _all_or_none(is_limited: bool) -> str:
    queue_allows = _its_queue(f"plain_work AND {_IGNORES_SUCCESSES}", is_limited)
    # It locks in the order of `holding.lock_held`, so that it cannot deadlock with a renewal.
    return f"""
        WITH held AS MATERIALIZED (
            SELECT number FROM items WHERE {_with_proofs("number")} AND {_ITEM_ALLOWS} AND {queue_allows}
            ORDER BY {phrases.NUMBER} FOR UPDATE OF items
        )
        {status.succeeding(_setting_results("number"))}
        WHERE {phrases.numbered("SELECT number FROM held")} AND (SELECT count(*) FROM held) = :count
    """


@for_several(Succeed, can_be_merged)
def succeed_several(ctx: Context, ops: list[Succeed]) -> list[Any]:
    rows = end_ordinary(ctx, ops, item_rows.PUBLIC)
    return [item_rows.public(ctx, row, ItemData) if row else MISSED for row in rows]


@handles(SucceedMany)
def succeed_many(ctx: Context, op: SucceedMany) -> datetime:
    queue = queue_rows.get(ctx, op.queue)
    # The claims are checked below. A wrong one raises, which rolls this back.
    ended: dict[str, str] = {}
    for column, keys in phrases.by_column([done.id for done in op.items]).items():
        statement = _ordinary(
            f"{column} = ANY(:keys) AND {phrases.no_index('queue_number')} = :queue",
            f"(SELECT plain_successes AND {_IGNORES_SUCCESSES} FROM queues WHERE number = :queue)",
        )
        ended |= ctx.db.pairs(
            f"{statement} RETURNING CAST({column} AS TEXT), claim",
            queue=queue.number,
            worker=ctx.caller.worker,
            token_id=ctx.caller.token_id,
            keys=keys,
        )
    if queue.settings.max_in_progress is not None:
        queue_rows.wake_robots(ctx, queue)  # places are free
    holding.lock_held(ctx, [done.id for done in op.items if done.id not in ended])
    results = defaultdict(list)
    for done in op.items:
        if done.id not in ended:
            _succeed_one_of_many(ctx, done)
        elif ended[done.id] != done.claim:
            raise _not_all_held(done)
        elif done.result is not UNSET:
            is_the_item, item = phrases.naming(done.id)
            results[is_the_item].append({"item": item, "result": done.result})
    for is_the_item, each in results.items():
        ctx.db.run_many(f"UPDATE items SET result = :result WHERE {is_the_item}", each)
    return to_datetime(ctx.db.now())


def _succeed_one_of_many(ctx: Context, done: Done) -> None:
    try:
        ending.report(ctx, Succeed(id=done.id, claim=done.claim, result=done.result))
    except RefusedOnRecord:
        raise _not_all_held(done) from None


def _not_all_held(done: Done) -> NotHolder:
    return NotHolder(f"No item was ended, because item {done.id} is no longer yours. End them one by one.")
