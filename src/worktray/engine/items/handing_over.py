"""Ending an item and taking the next in one commit, as a robot's loop does for each item."""

from collections.abc import Callable
from datetime import UTC
from functools import cache
from typing import Any

from worktray.engine import gate
from worktray.engine.core import item_rows, phrases, queue_rows
from worktray.engine.core.context import Context, handles
from worktray.engine.gate import rate
from worktray.engine.items import catch_up, ending, failing, succeeding, taking
from worktray.engine.shortcuts import MISSED, Chain, Missed, for_several, in_one_step, shortcut
from worktray.model.items import HeldData, ItemData
from worktray.model.parsing.times import stamp
from worktray.protocol.operations.work import FailAndTake, FailureHandover, Handover, SucceedAndTake
from worktray.storage.base import Row

_ITEM_COLUMNS = len(item_rows.PUBLIC_NAMES)


@handles(SucceedAndTake)
def succeed_and_take(ctx: Context, op: SucceedAndTake) -> Handover:
    return Handover(succeeding.succeed(ctx, op).finished_at, taking.take_after_ending(ctx, op.take))


@handles(FailAndTake)
def fail_and_take(ctx: Context, op: FailAndTake) -> FailureHandover:
    failed = ending.report(ctx, op)
    return FailureHandover(failed.finished_at, taking.take_after_ending(ctx, op.take), failed)


@shortcut(SucceedAndTake)
def succeed_and_take_ordinary(ctx: Context, op: SucceedAndTake) -> Handover | Missed:
    finished_at, (row,) = _end_and_take(ctx, op, succeeding.ordinary_chain)
    return MISSED if finished_at is None else Handover(stamp(finished_at, UTC), _taken(ctx, op, row))


@shortcut(FailAndTake)
def fail_and_take_ordinary(ctx: Context, op: FailAndTake) -> FailureHandover | Missed:
    finished_at, (row,) = _end_and_take(ctx, op, failing.ordinary_chain)
    if finished_at is None:
        return MISSED
    failed = item_rows.public(ctx, row, ItemData)
    return FailureHandover(failed.finished_at, _taken(ctx, op, row[_ITEM_COLUMNS:]), failed)


def _end_and_take(
    ctx: Context, op: SucceedAndTake | FailAndTake, ordinary_ending: Callable[[Context, Any, str], Chain | None]
) -> tuple[float | None, list[Row]]:
    """Checks a capacity and a rate only where one is likely, because that would slow a queue with neither."""
    if op.take.queue in taking.guarded_queues:
        end = ordinary_ending(ctx, op, "plain_handovers")
        take = taking.ordinary_statement(ctx, op.take, _gate_allows(phrases.naming(op.id)[0]))
        after_take: tuple[str, ...] = (rate.noting_a_start(queue_rows.naming(op.take.queue, ctx.is_limited)),)
    else:
        end, take, after_take = ordinary_ending(ctx, op, "plain_work"), taking.ordinary_statement(ctx, op.take), ()
    return ctx.db.chain((*end[0], take[0], *after_take), end[1] | take[1]) if end and take else (None, [()])


@cache
def _gate_allows(is_the_item: str) -> str:
    return f"plain_handovers AND {gate.allows_handover(is_the_item)}"


def _taken(ctx: Context, op: SucceedAndTake | FailAndTake, row: Row) -> HeldData | None:
    if row and row[0] is not None:
        return item_rows.public(ctx, row, HeldData, op.take.claim, op.take.lease)
    if op.take.queue in taking.guarded_queues and (queue := queue_rows.of_item(ctx, op.id)):
        queue_rows.wake_robots(ctx, queue)  # a place is free
    return None


@for_several(SucceedAndTake, lambda op: succeeding.can_be_merged(op) and taking.alike(op.take))
def succeed_and_take_several(ctx: Context, ops: list[SucceedAndTake]) -> list[Any]:
    """The loop of a robot with slots. A success that takes effect here is not a repeat, so neither is its take."""
    rows = succeeding.end_ordinary(ctx, ops, "finished_at")
    takes = [op.take for op, row in zip(ops, rows, strict=True) if row]
    taken = iter(takes and taking.start_several(ctx, catch_up.for_take(ctx, takes[0], len(takes)), takes))
    return [
        Handover(stamp(row[0], UTC), None if (item := next(taken)) is MISSED else item) if row else MISSED
        for row in rows
    ]


@in_one_step(SucceedAndTake)
def succeed_and_take_all(ctx: Context, ops: list[SucceedAndTake]) -> list[Handover] | Missed:
    take = ops[0].take
    if take.queue in taking.guarded_queues or not all(op.id.isdigit() for op in ops):
        return MISSED
    end, takes = succeeding.all_or_none(ctx, ops), taking.statement_for_several(ctx, [op.take for op in ops])
    finished_at, rows = ctx.db.chain((end[0], takes[0]), end[1] | takes[1]) if takes else (None, [])
    if finished_at is None:
        return MISSED
    taken = {row[-1]: item_rows.public(ctx, row, HeldData, row[-1], take.lease) for row in rows if row and row[-1]}
    return [Handover(stamp(finished_at, UTC), taken.get(op.take.claim)) for op in ops]
