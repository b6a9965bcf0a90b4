"""Which items a take gets: the first that match, in queue order, that no other take has locked."""

from typing import Any

from msgspec import Struct

from worktray.engine.context import Context
from worktray.engine.sql.matching import Match, has_conditions
from worktray.engine.sql.phrases import DUE, IS_NEW, IS_PARKED, QUEUE_ORDER, SORTED_IN_QUEUE_ORDER, numbered, unindexed
from worktray.engine.sql.queue_rows import QueueRow
from worktray.model.enums import RANKS, Status
from worktray.model.operations.queues import GetTurn
from worktray.model.operations.work import Taking

_FRONT = 16


class TakeFilter(Struct, frozen=True):
    """What a take asks for, as far as that shapes its query."""

    matches: str = "TRUE"
    parked: bool = False
    is_new: str = IS_NEW
    has_own_index: bool = False
    needed_tag: str | None = None


def wish(ctx: Context, op: Taking) -> tuple[TakeFilter, dict[str, Any]]:
    """With the values of its parameters."""
    if not has_conditions(op):
        return TakeFilter(parked=op.parked), {}
    match = Match(ctx.db, op)
    is_new = IS_NEW if match.has_own_index else match.is_new
    return TakeFilter(match.condition, op.parked, is_new, match.has_own_index, match.needed_tag), match.parameters


def can_match(op: Taking | GetTurn) -> bool:
    return op.status is None or (Status.POSTPONED if op.parked else Status.NEW) in op.status


def next_in_line(queue_number: str, wish: TakeFilter, limit: int = 1, also: str = "TRUE") -> list[str]:
    """Queries that lock the next items and give their numbers. Where one finds too few, the one after it decides.

    `queue_number` and `also` are SQL. Each query leaves a planner just one index to choose.
    """
    in_queue = f"queue_number = {queue_number}"
    can_be_taken = f"{IS_PARKED if wish.parked else wish.is_new} AND {also}"
    in_line = f"{in_queue} AND {can_be_taken} ORDER BY {QUEUE_ORDER}"
    first = f"LIMIT {limit} FOR UPDATE OF items SKIP LOCKED"
    if wish.has_own_index:
        # An index on names or batches is not in queue order, so all its matches must be sorted. That is
        # quick if they are few. If they are many, some are most likely at the front of the queue.
        front = numbered(f"SELECT number FROM items WHERE {in_line} LIMIT {_FRONT * limit}")
        at_front = f"{front} AND {unindexed(wish.matches)}"
        first_of_them = f"{unindexed(can_be_taken)} ORDER BY {SORTED_IN_QUEUE_ORDER} {first}"
        return [
            f"SELECT number FROM items WHERE {found} AND {first_of_them}"
            for found in (at_front, f"{in_queue} AND {wish.matches}")
        ]
    if wish.needed_tag and not wish.parked:
        return [
            f"""
            SELECT number FROM ready_tags CROSS JOIN items
            WHERE queue = {queue_number} AND tag = {wish.needed_tag} AND number = item
                AND {unindexed(f"{can_be_taken} AND {wish.matches}")}
            ORDER BY rank, due, place {first}
            """
        ]
    return [f"SELECT number FROM items WHERE {wish.matches} AND {in_line} {first}"]


def choose(ctx: Context, queue: QueueRow, op: Taking, limit: int) -> list[int]:
    wished, parameters = wish(ctx, op)
    parameters["queue"] = queue.number
    groups = ["TRUE"]
    if queue.settings.overdue_first:
        # Within one priority the overdue items come first anyway, so each group is one stretch of the index.
        groups = [*(f"priority = {rank} AND {DUE} < :moment" for rank in RANKS.values()), f"{DUE} >= :moment"]
        parameters["moment"] = ctx.db.now()
    chosen: list[int] = []
    for group in groups:
        missing = op.offset + limit - len(chosen)
        for query in next_in_line(":queue", wished, missing, also=group):
            if len(found := ctx.db.column(query, **parameters)) == missing:
                return (chosen + found)[op.offset :]
        chosen += found
    return chosen[op.offset :]


def any_ready(ctx: Context, queue: QueueRow, op: Taking | GetTurn) -> bool:
    """Whether the take would get an item, if the gate let it. This locks nothing."""
    match = Match(ctx.db, op)
    is_ready = (
        f"{match.in_queue(queue.number, Status.POSTPONED)} AND {IS_PARKED}"
        if op.parked
        else match.in_queue(queue.number, Status.NEW)
    )
    return can_match(op) and bool(ctx.db.value(f"SELECT 1 FROM items WHERE {is_ready} LIMIT 1", **match.parameters))
