"""Which items a take gets: the first that match, in queue order, that no other call has locked."""

from typing import Any

from msgspec import Struct

from worktray.engine.core import item_rows, paging
from worktray.engine.core.context import Context
from worktray.engine.core.matching import Match, has_conditions
from worktray.engine.core.phrases import DUE, IS_NEW, IS_PARKED, QUEUE_ORDER, SORTED_IN_QUEUE_ORDER, numbered, unindexed
from worktray.engine.core.queue_rows import QueueRow
from worktray.model.enums import RANKS, Status
from worktray.protocol.operations.queues import GetTurn
from worktray.protocol.operations.work import Taking
from worktray.storage.base import Row

_FRONT = 16
_TAG_SAMPLE = 24
_LOCK = "FOR UPDATE OF items SKIP LOCKED"
_PRIORITIES = [f"priority = {rank}" for rank in sorted(RANKS.values())]


class TakeFilter(Struct, frozen=True):
    """The parts of a take's filters that determine its SQL."""

    matches: str = "TRUE"
    parked: bool = False
    is_new: str = IS_NEW
    has_own_index: bool = False
    needed_tags: tuple[str, ...] = ()
    ranges: tuple[str, ...] = ("TRUE",)
    """Conditions that split the queue into index ranges, in queue order."""


def take_filter(ctx: Context, op: Taking | GetTurn) -> tuple[TakeFilter, dict[str, Any]]:
    """Returns the filter and the values of its parameters."""
    if not has_conditions(op):
        return TakeFilter(parked=op.parked), {}
    match = Match(ctx.db, op)
    is_new = IS_NEW if match.has_own_index else match.is_new
    ranges = ["TRUE"]
    if (op.deadline_from or op.deadline_to or op.overdue is not None) and not (
        match.has_own_index or match.needed_tags
    ):
        # The index is in order of deadline only within one priority.
        ranges = [f"{each} AND {DUE} >= :now" if op.overdue is False else each for each in _PRIORITIES]
    asked = TakeFilter(match.condition, op.parked, is_new, match.has_own_index, (*match.needed_tags,), (*ranges,))
    return asked, match.parameters


def can_match(op: Taking | GetTurn) -> bool:
    return op.status is None or (Status.POSTPONED if op.parked else Status.NEW) in op.status


def first_in_line(queue_number: str, asked: TakeFilter, lock: str = _LOCK) -> str:
    """SQL for the number of the next item, or null. `queue_number` is SQL too."""
    queries = (query for part in asked.ranges for query in _next_in_line(queue_number, asked, part, "number", 1, lock))
    return f"coalesce({', '.join(f'({query})' for query in queries)}, NULL)"


def first_few(queue_number: str, asked: TakeFilter, limit: int) -> str | None:
    """A query that locks the next items and returns their numbers, or None if the filter needs several queries."""
    first, *others = (
        query for part in asked.ranges for query in _next_in_line(queue_number, asked, part, "number", limit, _LOCK)
    )
    return None if others else first


def choose(ctx: Context, queue: QueueRow, op: Taking, limit: int) -> list[int]:
    """Locks the next items, up to `limit` and to the byte budget of one page."""
    asked, parameters = take_filter(ctx, op)
    parameters["queue"] = queue.number
    ranges = asked.ranges
    if queue.settings.overdue_first:
        ranges = tuple(f"{each} AND {DUE} {sign} :moment" for sign in ("<", ">=") for each in _PRIORITIES)
        parameters["moment"] = ctx.db.now()
    chosen: list[Row] = []
    for index_range in ranges:
        if missing := op.offset + limit - len(chosen):
            for query in _next_in_line(":queue", asked, index_range, f"number, {item_rows.SIZE}", missing, _LOCK):
                if len(found := ctx.db.query(query, parameters)) == missing:
                    break
            chosen += found
    return paging.within_budget(chosen[op.offset :])


def any_ready(ctx: Context, queue: QueueRow, op: Taking | GetTurn) -> bool:
    """Whether a matching item is ready, ignoring the gate and other calls' locks. This locks nothing."""
    asked, parameters = take_filter(ctx, op)
    first = f"SELECT {first_in_line(':queue', asked, lock='')}"
    return can_match(op) and ctx.db.value(first, queue=queue.number, **parameters) is not None


def _next_in_line(
    queue_number: str, asked: TakeFilter, index_range: str, columns: str, limit: int, lock: str
) -> list[str]:
    """Queries for the next items in one range. If a query finds too few, the next one is used instead.

    Each leaves the planner only one index to choose.
    """
    in_queue = f"queue_number = {queue_number}"
    can_be_taken = f"{IS_PARKED if asked.parked else asked.is_new} AND {index_range}"
    in_line = f"{in_queue} AND {can_be_taken} ORDER BY {QUEUE_ORDER}"
    first = f"LIMIT {limit} {lock}"
    if asked.has_own_index:
        # An index on names or batches is not in queue order, so all its matches must be sorted. That is fast if there
        # are few. If there are many, some are probably at the front of the queue, so look there first.
        front = numbered(f"SELECT number FROM items WHERE {in_line} LIMIT {_FRONT * limit}")
        at_front = f"{front} AND {unindexed(asked.matches)}"
        first_of_them = f"{unindexed(can_be_taken)} ORDER BY {SORTED_IN_QUEUE_ORDER} {first}"
        return [
            f"SELECT {columns} FROM items WHERE {found} AND {first_of_them}"
            for found in (at_front, f"{in_queue} AND {asked.matches}")
        ]
    if asked.needed_tags and not asked.parked:
        return [
            f"""
            SELECT {columns} FROM ready_tags CROSS JOIN items
            WHERE queue = {queue_number} AND tag = {_rarest(queue_number, asked.needed_tags)} AND number = item
                AND {unindexed(f"{can_be_taken} AND {asked.matches}")}
            ORDER BY rank, due, place {first}
            """
        ]
    return [f"SELECT {columns} FROM items WHERE {asked.matches} AND {in_line} {first}"]


def _rarest(queue_number: str, tags: tuple[str, ...]) -> str:
    """SQL that samples each tag and picks the rarest: the fewest items, or the sample that spans most of the queue."""
    if len(tags) == 1:
        return tags[0]
    samples = " UNION ALL ".join(
        f"""
        SELECT CAST({tag} AS TEXT) AS sampled, count(*) AS size, max(rank) AS rank, max(due) AS due, max(place) AS place
        FROM (
            SELECT rank, due, place FROM ready_tags WHERE queue = {queue_number} AND tag = {tag}
            ORDER BY rank, due, place LIMIT {_TAG_SAMPLE}
        ) AS sample
        """
        for tag in tags
    )
    return f"(SELECT sampled FROM ({samples}) AS samples ORDER BY size, rank DESC, due DESC, place DESC LIMIT 1)"
