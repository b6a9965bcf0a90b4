"""Refuses dependency cycles, in which an item would wait for itself.

Nothing can refer to an item before it is added, so every cycle runs through the batch of a new item that waits:
for other items, for a batch, or for its turn in a sequence.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import chain

from worktray.engine.batches import batches
from worktray.engine.core.context import Context
from worktray.engine.core.phrases import ORIGIN
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.sequences import turns
from worktray.model.errors import InvalidInput

Batch = tuple[int, str]
"""A queue's number and a label."""
Node = int | Batch

_WAITING = """
    SELECT prerequisite, dependant, (SELECT queue_number FROM items WHERE number = dependant),
        (SELECT batch FROM items WHERE number = dependant)
    FROM needs
"""


def lock(ctx: Context, shared: bool = False) -> None:
    """Serializes such adds across all queues, because two concurrent ones could each add half of a cycle.

    Adds can share the lock if nothing waits for their batches, and they wait only for their turn.
    """
    ctx.db.lock("circles", shared)


def refuse(ctx: Context, queue: QueueRow, labels: Collection[str]) -> None:
    """Collects everything that waits for these batches, directly or indirectly, and raises if there is a cycle."""
    waits_for: dict[Node, set[Node]] = defaultdict(set)
    ahead: set[Node] = {(queue.number, label) for label in labels}
    seen: set[Node] = set()
    followed: set[Node] = set()
    while ahead:
        seen |= ahead
        reached: set[Node] = set()
        for node, number, batch in chain(_waiting_for(ctx, ahead), _later_in_sequences(ctx, ahead, followed)):
            waits_for[number].add(node)
            reached.add(number)
            if batch[1]:
                waits_for[batch].add(number)
                reached.add(batch)
        ahead = reached - seen
    try:
        TopologicalSorter(waits_for).prepare()
    except CycleError as cycle:
        in_cycle = [node[1] for node in cycle.args[1] if isinstance(node, tuple)]
        raise InvalidInput(
            f"An item of the batch {max(in_cycle, key=labels.__contains__)!r} cannot wait for that batch, "
            "or for an item that does, such as an earlier one of its sequence: it would wait forever. "
            "Leave it out of the batch."
        ) from None


def _waiting_for(ctx: Context, nodes: set[Node]) -> Iterator[tuple[Node, int, Batch]]:
    """Each of the nodes, with an item that still waits for it and that item's own batch."""
    if items := [node for node in nodes if isinstance(node, int)]:
        is_open = "prerequisite = ANY(:items) AND batch IS NULL AND NOT met AND NOT is_final"
        for item, number, queue_number, label in ctx.db.rows(f"{_WAITING} WHERE {is_open}", items=items):
            yield item, number, (queue_number, label)
    for batch in (node for node in nodes if isinstance(node, tuple)):
        is_open = f"{batches.IN_BATCH} AND is_final = FALSE AND met = FALSE"
        rows = ctx.db.rows(f"{_WAITING} WHERE {is_open}", queue_number=batch[0], label=batch[1])
        yield from ((batch, number, (queue_number, label)) for _, number, queue_number, label in rows)


def _later_in_sequences(ctx: Context, nodes: set[Node], followed: set[Node]) -> Iterator[tuple[Node, int, Batch]]:
    """Like `_waiting_for`, for the turn. It follows each sequence to its end, and notes its items in `followed`."""
    if not (items := [node for node in nodes - followed if isinstance(node, int)]):
        return
    firsts = """
        SELECT queue_number, sequence, min(number) FROM items
        WHERE number = ANY(:items) AND coalesce(sequence, '') <> '' GROUP BY queue_number, sequence
    """
    later = f"SELECT {ORIGIN}, batch FROM items WHERE {turns.with_turn(':sequence', False)} AND {ORIGIN} > :first"
    for queue_number, sequence, before in ctx.db.rows(firsts, items=items):
        for number, label in sorted(ctx.db.rows(later, queue=queue_number, sequence=sequence, first=before)):
            yield before, number, (queue_number, label)
            followed.add(before := number)
