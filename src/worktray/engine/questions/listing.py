"""Lists open questions. Each queue and group is one index range, so a long list does not slow a page down."""

import heapq
from collections.abc import Iterator
from itertools import islice

from worktray.engine.access import grants
from worktray.engine.core import queue_rows
from worktray.engine.core.context import Context, handles
from worktray.engine.core.phrases import ATTEMPTS, ORIGIN
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.items import catch_up, reading
from worktray.engine.questions.progress_rows import QuestionState
from worktray.model.items import ItemData
from worktray.model.parsing.times import to_datetime
from worktray.model.progress import Awaited
from worktray.protocol.operations.questions import ListAwaited, ListQuestions, OnQuestions

_OPEN_IN_QUEUE = f"questions WHERE queue_number = :queue AND state = '{QuestionState.OPEN}'"
_OLDEST_FIRST = f"{_OPEN_IN_QUEUE} AND approvers = :group ORDER BY asked_at, origin"


@handles(ListQuestions)
def list_questions(ctx: Context, op: ListQuestions) -> list[ItemData]:
    end = op.offset + op.limit
    ranges = [
        ctx.db.rows(f"SELECT asked_at, origin FROM {_OLDEST_FIRST} LIMIT {end}", queue=queue.number, group=group)
        for queue, group in _queues_and_groups(ctx, op)
    ]
    origins = [origin for _, origin in islice(heapq.merge(*ranges), op.offset, end)]
    asking = ctx.db.pairs(f"SELECT {ORIGIN}, number FROM items WHERE {ATTEMPTS} AND asking", origins=origins)
    return reading.read_page(ctx, [asking[origin] for origin in origins])


@handles(ListAwaited)
def list_awaited(ctx: Context, op: ListAwaited) -> list[Awaited]:
    limit = f"LIMIT {op.count_up_to}" if op.count_up_to else ""
    figures = f"SELECT count(*), min(asked_at) FROM (SELECT asked_at FROM {_OLDEST_FIRST} {limit}) AS oldest"
    found = [
        Awaited(
            queue.name,
            group or None,
            count,
            to_datetime(since),
            not group or grants.has_approver(ctx.db, queue.name, group),
        )
        for queue, group in _queues_and_groups(ctx, op)
        for count, since in ctx.db.rows(figures, queue=queue.number, group=group)
        if count
    ]
    return sorted(found, key=lambda each: each.since)


def _queues_and_groups(ctx: Context, op: OnQuestions) -> Iterator[tuple[QueueRow, str]]:
    for queue in _queues(ctx, op):
        caller, groups = ctx.caller.in_queue(queue.name), op.of
        if op.mine or caller.is_approver:
            groups = [group for group in caller.groups if op.of is None or group in op.of]
        queue = catch_up.apply(ctx, queue)
        for group in _groups_awaited(ctx, queue) if groups is None else set(groups):
            yield queue, group


def _queues(ctx: Context, op: OnQuestions) -> list[QueueRow]:
    if op.queue and not ctx.caller.is_approver:  # its error suggests other queues, which an approver must not see
        return [queue_rows.get(ctx, op.queue)]
    is_asking = f"(SELECT 1 FROM {_OPEN_IN_QUEUE.replace(':queue', 'queues.number')} LIMIT 1) IS NOT NULL"
    asking = set(ctx.db.column(f"SELECT number FROM queues WHERE {is_asking}"))
    return [
        each for each in queue_rows.visible(ctx) if each.number in asking and op.queue in (None, each.name, each.id)
    ]


def _groups_awaited(ctx: Context, queue: QueueRow) -> Iterator[str]:
    """A skip scan from each group to the next. DISTINCT would read every question."""
    first = f"SELECT approvers FROM {_OPEN_IN_QUEUE} AND approvers {{}} :group ORDER BY approvers LIMIT 1"
    group = ctx.db.value(first.format(">="), queue=queue.number, group="")
    while group is not None:
        yield group
        group = ctx.db.value(first.format(">"), queue=queue.number, group=group)
