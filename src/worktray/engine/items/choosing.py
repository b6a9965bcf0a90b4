"""Which items a take gets: the first that match, in queue order, that no other call has locked."""

from functools import lru_cache
from typing import Any

from msgspec import Struct

from worktray.engine.core import item_rows, paging
from worktray.engine.core.context import Context
from worktray.engine.core.matching import Match, has_conditions
from worktray.engine.core.phrases import (
    DUE,
    IN_QUEUE,
    IS_ITS_TURN,
    IS_NEW,
    IS_PARKED,
    QUEUE_ORDER,
    SORTED_IN_QUEUE_ORDER,
    numbered,
    unindexed,
)
from worktray.engine.core.queue_rows import QueueRow
from worktray.model.enums import RANKS, Status
from worktray.protocol.operations.queues import GetTurn
from worktray.protocol.operations.work import Taking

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
    if op.sequence:  # lets the index go straight to the one item that can be taken
        match.terms.append("has_turn = TRUE")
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


@lru_cache(maxsize=512)
def next_numbers(asked: TakeFilter, overdue_first: bool, offset: int, limit: int) -> str:
    """A query that locks the next items in `:queue` and returns their numbers, up to the byte budget of one page."""
    ranges = asked.ranges
    if overdue_first:
        ranges = tuple(f"{each} AND {DUE} {sign} :now" for sign in ("<", ">=") for each in _PRIORITIES)
    columns = f"number, {item_rows.SIZE} AS size" if limit > 1 else "number"
    query, *more = (each for part in ranges for each in _next_in_line(asked, part, columns, offset + limit, _LOCK))
    if more or offset:  # both databases run a later part only if the earlier ones found too few
        parts = " UNION ALL ".join(f"SELECT * FROM ({each}) AS part" for each in (query, *more))
        query = f"{parts} LIMIT {limit} OFFSET {offset}"
    if limit == 1:
        return query
    return f"""
        SELECT number FROM (
            SELECT number, sum(size) OVER (ROWS UNBOUNDED PRECEDING) - size AS bytes_before FROM ({query}) AS next
        ) AS sized WHERE bytes_before < {paging.PAGE_BYTES}
    """


def any_ready(ctx: Context, queue: QueueRow, op: Taking | GetTurn) -> bool:
    """Whether a matching item is ready, ignoring the gate and other calls' locks. This locks nothing."""
    asked, parameters = take_filter(ctx, op)
    queries = (f"({each})" for part in asked.ranges for each in _next_in_line(asked, part, "number", 1, lock=""))
    first = f"SELECT coalesce({', '.join(queries)}, NULL)"
    return can_match(op) and ctx.db.value(first, queue=queue.number, **parameters) is not None


def _next_in_line(asked: TakeFilter, index_range: str, columns: str, limit: int, lock: str) -> list[str]:
    """Queries for the next items in one range, in order. Each leaves the planner only one index to choose."""
    is_ready = f"{IS_PARKED} AND {IS_ITS_TURN}" if asked.parked else asked.is_new
    can_be_taken = f"{is_ready} AND {index_range}"
    in_line = f"{IN_QUEUE} AND {can_be_taken} ORDER BY {QUEUE_ORDER}"
    first = f"LIMIT {limit} {lock}"
    if asked.has_own_index:
        # An index on names or batches is not in queue order, so all its matches must be sorted. That is fast if there
        # are few. If there are many, some are probably at the front of the queue, so look there first.
        front = numbered(f"SELECT number FROM items WHERE {in_line} LIMIT {_FRONT * limit}")
        at_front = f"{front} AND {unindexed(asked.matches)}"
        further_back = f"{IN_QUEUE} AND {asked.matches} AND NOT {unindexed(front)}"
        first_of_them = f"{unindexed(can_be_taken)} ORDER BY {SORTED_IN_QUEUE_ORDER} {first}"
        return [f"SELECT {columns} FROM items WHERE {found} AND {first_of_them}" for found in (at_front, further_back)]
    if asked.needed_tags and not asked.parked:
        return [
            f"""
            SELECT {columns} FROM ready_tags CROSS JOIN items
            WHERE queue = :queue AND tag = {_rarest(asked.needed_tags)} AND number = item
                AND {unindexed(f"{can_be_taken} AND {asked.matches}")}
            ORDER BY rank, due, place {first}
            """
        ]
    return [f"SELECT {columns} FROM items WHERE {asked.matches} AND {in_line} {first}"]


def _rarest(tags: tuple[str, ...]) -> str:
    """SQL that samples each tag and picks the rarest: the fewest items, or the sample that spans most of the queue."""
    if len(tags) == 1:
        return tags[0]
    samples = " UNION ALL ".join(
        f"""
        SELECT CAST({tag} AS TEXT) AS sampled, count(*) AS size, max(rank) AS rank, max(due) AS due, max(place) AS place
        FROM (
            SELECT rank, due, place FROM ready_tags WHERE queue = :queue AND tag = {tag}
            ORDER BY rank, due, place LIMIT {_TAG_SAMPLE}
        ) AS sample
        """
        for tag in tags
    )
    return f"(SELECT sampled FROM ({samples}) AS samples ORDER BY size, rank DESC, due DESC, place DESC LIMIT 1)"
