"""Which item has each sequence's turn, and how many wait for it."""

from worktray.engine.core import item_rows
from worktray.engine.core.context import Context, handles
from worktray.engine.core.matching import Match
from worktray.engine.core.phrases import IN_QUEUE, ORIGIN, numbered
from worktray.engine.items import catch_up
from worktray.engine.questions.progress_rows import IS_IN_DOUBT
from worktray.engine.sequences.turns import with_turn
from worktray.model.reports import SequenceData
from worktray.protocol.operations.queues import ListSequences

_STATE = f"""
    CASE WHEN status = 'in_progress' THEN 'held' WHEN status = 'abandoned' OR {IS_IN_DOUBT} THEN 'abandoned'
        WHEN asking THEN 'asking' WHEN draft THEN 'draft' WHEN blocked THEN 'blocked'
        WHEN status = 'postponed' AND wake_at IS NULL THEN 'parked' ELSE status END
"""


@handles(ListSequences)
def list_sequences(ctx: Context, op: ListSequences) -> list[SequenceData]:
    queue = catch_up.queue(ctx, op.queue)
    match = Match(ctx.db, op)
    if not ctx.db.value(f"SELECT 1 FROM items WHERE {IN_QUEUE} AND sequence IS NOT NULL LIMIT 1", queue=queue.number):
        return []
    match.terms.append("has_turn = TRUE")
    heads = " UNION ALL ".join(f"SELECT number FROM items WHERE {part}" for part in match.parts(queue.number))
    return read(ctx, queue.number, numbered(heads), op.limit, op.count_up_to, **match.parameters)


def read(
    ctx: Context, queue_number: int, heads: str, limit: int, count_up_to: int | None, /, **parameters: object
) -> list[SequenceData]:
    """The sequences of the items that meet the condition `heads`. Those in which most items wait come first."""
    behind = f"SELECT 1 FROM items WHERE {with_turn('head.sequence', False)}"
    up_to = f"LIMIT {count_up_to}" if count_up_to else ""
    rows = ctx.db.rows(
        f"""
        SELECT sequence, id, number, name, state, (SELECT count(*) FROM ({behind} {up_to}) AS behind) AS waiting
        FROM (SELECT sequence, id, number, name, {_STATE} AS state, {ORIGIN} AS place FROM items WHERE {heads}) AS head
        ORDER BY waiting DESC, place LIMIT {limit}
        """,
        queue=queue_number,
        **parameters,
    )
    return [SequenceData(*row) for row in rows]


def of_item(ctx: Context, item: item_rows.ItemState, count_up_to: int) -> SequenceData | None:
    found = read(ctx, item.queue_number, with_turn(":sequence", True), 1, count_up_to, sequence=item.sequence)
    return found[0] if found else None
