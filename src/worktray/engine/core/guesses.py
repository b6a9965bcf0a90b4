"""Saves round trips to PostgreSQL, by guessing what a read would return.

A busy process has just seen the rows that its next call reads: the queue, and the items that it took. So the call goes
on with those, and in place of each read it sends a check that travels with its writes. If a check fails, nothing is
written, and the same handler runs again with real reads.
"""

import time
from collections.abc import Iterable, Sequence
from typing import Any

from msgspec import Struct, structs

from worktray.engine.core import queue_rows
from worktray.engine.core.context import Context, Memory
from worktray.engine.core.item_rows import ItemState
from worktray.engine.core.phrases import NUMBER, ROW_VERSION
from worktray.engine.core.queue_rows import QueueRow
from worktray.storage.base import Row

_FRESH_SECONDS = 2
"""Older rows have probably changed, and a process that calls so seldom has time to read them."""
_PAUSE_SECONDS = 1
"""How long to stop guessing after a wrong guess, because each one leaves a line in PostgreSQL's log."""
_MOST_HELD = 20_000


def queue(ctx: Context, key: str | int, lock: str = "") -> QueueRow | None:
    """The queue with this name, id or number, if it can be guessed. A number ignores the caller's rights."""
    known, seen_at = ctx.memory.queues.get(key, (None, 0)) if ctx.memory else (None, 0)
    if known is None or (age := time.monotonic() - seen_at) > _FRESH_SECONDS:
        return None
    guessed: QueueRow = structs.replace(known, now=known.now + age)
    is_limited = ctx.is_limited and isinstance(key, str)
    ctx.db.run(
        _QUEUE_IS_AS_GUESSED[is_limited].format(lock),
        number=known.number,
        version=known.version,
        moment=guessed.now,
        is_watched=known.is_watched,
    )
    ctx.is_guessing = True
    return guessed


_QUEUE_IS_AS_GUESSED = [
    f"""
    SELECT assume((
        SELECT {ROW_VERSION} = :version AND abs(:now - :moment) < 0.5 AND NOT {queue_rows.IS_BEHIND}
            AND ({queue_rows.IS_WATCHED}) = :is_watched AND {queue_rows.FORMAT_IS_KNOWN}
        FROM queues WHERE number = :number AND {queue_rows.among_allowed(is_limited)} {{}}
    ))
    """
    for is_limited in (False, True)
]


def remember_queue(ctx: Context, row: QueueRow) -> QueueRow:
    is_steady = not (row.is_behind or row.paused or row.failures_in_row or row.breaker_until)
    if ctx.memory and is_steady and _may_guess(ctx.memory):
        seen = structs.replace(row), time.monotonic()
        ctx.memory.queues.update(dict.fromkeys((row.number, row.name, row.id), seen))
    return row


def _may_guess(memory: Memory) -> bool:
    return time.monotonic() > memory.wrong_at + _PAUSE_SECONDS


def queue_or_read(ctx: Context, name_or_id: str, lock: str = "") -> QueueRow:
    return queue(ctx, name_or_id, lock) or remember_queue(ctx, queue_rows.get(ctx, name_or_id, lock))


def queue_by_number(ctx: Context, number: int, lock: str = "") -> QueueRow | None:
    """Guesses it, or else reads it."""
    if guessed := queue(ctx, number, lock):
        return guessed
    row = queue_rows.by_number(ctx, number, lock)
    return row and remember_queue(ctx, row)


def forget_queues(ctx: Context) -> None:
    """For a call that changes a queue's row."""
    if ctx.memory:
        ctx.memory.queues.clear()


class _Taken(Struct, gc=False):
    """The items of one take."""

    at: float
    queue_version: str | None
    """An item's state depends on its queue's row too."""
    version: str


def held(ctx: Context, proofs: Sequence[tuple[str, str | None]]) -> tuple[dict[int, QueueRow], list[ItemState]] | None:
    """Locks and returns the items with these ids and claims, and their queue, if this process just took them."""
    if ctx.memory is None:
        return None
    known: list[Any] = [ctx.memory.held.pop(claim or "", None) for _, claim in proofs]  # the call will change them
    if not all(known):
        return None
    items: list[ItemState] = [item for item, _ in known]
    if any(key != str(item.number) and key != item.id for (key, _), item in zip(proofs, items, strict=True)):
        return None
    takes, oldest = {id(take): take for _, take in known}.values(), time.monotonic() - _FRESH_SECONDS
    if any(item.queue_number != items[0].queue_number for item in items) or any(take.at < oldest for take in takes):
        return None
    its_queue = queue(ctx, items[0].queue_number)
    if its_queue is None or any(take.queue_version != its_queue.version for take in takes):
        return None
    numbers, versions = zip(*sorted((item.number, take.version) for item, take in known), strict=True)
    ctx.db.run(_ITEMS_ARE_AS_GUESSED, numbers=list(numbers), versions=" ".join(versions))
    return {its_queue.number: its_queue}, items


_ITEMS_ARE_AS_GUESSED = f"""
    SELECT assume(string_agg(version, ' ') = :versions) FROM (
        SELECT {ROW_VERSION} AS version FROM items WHERE number = ANY(:numbers) ORDER BY {NUMBER} FOR UPDATE
    ) AS locked
"""


def remember_held(memory: Memory, its_queue: QueueRow, items: Iterable[ItemState], version: str) -> None:
    """For the items that one statement has written. Their rows have the same version."""
    if len(memory.held) > _MOST_HELD:  # other processes have ended them
        memory.held.clear()
    take = _Taken(time.monotonic(), its_queue.version, version)
    memory.held.update({item.claim or "": (item, take) for item in items})


def forget_held(ctx: Context, items: Sequence[ItemState]) -> None:
    """For a call that may change these items."""
    if ctx.memory:
        for item in items:
            ctx.memory.held.pop(item.claim or "", None)


def has_no_secrets(ctx: Context, its_queue: QueueRow) -> bool:
    """Whether none of the items that this process has taken from the queue had a secret."""
    return ctx.memory is not None and _may_guess(ctx.memory) and its_queue.number not in ctx.memory.queues_with_secrets


def no_rows(ctx: Context, query: str, /, **parameters: object) -> list[Row]:
    """Runs a query that seldom finds anything. A call that is guessing already guesses that it finds nothing."""
    return _assume_none(ctx, query, parameters) if ctx.is_guessing else ctx.db.query(query, parameters)


def no_earlier_try(ctx: Context, query: str, /, **parameters: object) -> list[Row]:
    """Like `no_rows`, for a query that only finds something after a lost answer. Any call may guess that."""
    return _assume_none(ctx, query, parameters) if ctx.memory else ctx.db.query(query, parameters)


def _assume_none(ctx: Context, query: str, parameters: dict[str, Any]) -> list[Row]:
    ctx.db.send(f"SELECT assume((SELECT 1 FROM ({query}) AS found LIMIT 1) IS NULL)", parameters)
    return []


def note_wrong_guess(memory: Memory) -> None:
    memory.wrong_at = time.monotonic()
    memory.queues.clear()
    memory.held.clear()
