"""Handing items out."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from math import inf
from operator import itemgetter
from typing import Any

from msgspec.structs import replace

from worktray.engine import gate
from worktray.engine.core import cipher, guesses, item_rows, status
from worktray.engine.core.context import Context, handles, handles_sets
from worktray.engine.core.item_rows import ItemState
from worktray.engine.core.phrases import ORIGIN, ROW_VERSION, numbered
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.items import adding, catch_up, choosing, holding
from worktray.engine.questions import progress_rows
from worktray.model.errors import NotAllowed, WrongStatus
from worktray.model.items import HeldData
from worktray.protocol import wire
from worktray.protocol.operations.work import AddAndTake, Exchange, Take, TakeMany, Taking
from worktray.storage.base import Conflict, Row

_PUBLIC = item_rows.PUBLIC_NAMES
_HELD = (*_PUBLIC, ORIGIN, "claim", "lease", "secret")
_FOR_GUESSES = (ROW_VERSION, *(column for column in item_rows.STATE_COLUMNS if column not in _HELD))
_NUMBER, _SECRET, _VERSION = _HELD.index("number"), _HELD.index("secret"), len(_HELD)
_state_of = itemgetter(*map((*_HELD, *_FOR_GUESSES).index, item_rows.STATE_COLUMNS))
_place_of = itemgetter(*map(_HELD.index, ("priority", "deadline", ORIGIN, "started_at")))


@handles_sets(Take, alike=lambda op: wire.encode(replace(op, claim="")))
def take_each(ctx: Context, ops: list[Take]) -> list[HeldData | None]:
    taken = take(ctx, guesses.queue_or_read(ctx, ops[0].queue), ops)
    return [items[0] if items else None for items in taken]


@handles(TakeMany)
def take_many(ctx: Context, op: TakeMany) -> list[HeldData]:
    return take(ctx, guesses.queue_or_read(ctx, op.queue), [op])[0]


@handles(AddAndTake)
def add_and_take(ctx: Context, op: AddAndTake) -> HeldData:
    ctx.memory = None  # a guess would commit the add before the take is known to have worked
    queue = adding.store(ctx, [op])
    (taken,) = take(ctx, queue, [Take(queue=op.queue, id=[op.id], lease=op.lease, claim=op.claim)])
    if not taken:
        raise WrongStatus(
            "Nothing was added, because it could not be taken: it is not due, it is not its turn in its sequence, "
            "or the queue is stopped."
        )
    return taken[0]


def take(
    ctx: Context, queue: QueueRow, ops: Sequence[Take | TakeMany | Exchange], after_endings: bool = False
) -> list[list[HeldData]]:
    """The items for each of these takes, which differ only in their claims. This is the last write of its call.

    After endings that took effect in this call, the call cannot be a repeat, and must not start over.
    """
    first, wanted = ops[0], getattr(ops[0], "n", 1)
    if not after_endings:
        for op in ops:
            ctx.db.lock(op.claim)  # an earlier try of this call may still be committing
    queue = catch_up.for_take(ctx, queue, first, wanted * len(ops), may_start_over=not after_endings)
    if queue.assets_version and ctx.caller.is_operator:  # a holder gets its steps and its result with nothing hidden
        raise NotAllowed(
            f"The items of {queue.name!r} may quote secret assets, so an operator takes none. Use a robot's token."
        )
    earlier = [[]] * len(ops) if after_endings else _taken_before(ctx, queue, ops)
    fresh = [op for op, items in zip(ops, earlier, strict=True) if not items]
    queue, room = gate.admit(ctx, queue, wanted * len(fresh)) if fresh and choosing.can_match(first) else (queue, 0)
    has_no_secrets = (ctx.is_guessing or after_endings) and guesses.has_no_secrets(ctx, queue)
    started = [_start(ctx, queue, op, min(wanted, room), has_no_secrets) for op in fresh[:room]]
    if gate.counts_takes(queue) and (numbers := [row[_NUMBER] for rows in started for row in rows()]):
        gate.note_take(ctx, queue, numbers)
    if has_no_secrets:  # a secret that cannot be decrypted must undo its take
        ctx.commit_early()
    taken = [_hand_out(ctx, queue, _remembered(ctx, queue, rows())) for rows in started]
    if fresh and not any(taken) and not after_endings:
        # A robot that does not wait reads "nothing" as "all done". So start over if an item is ready but locked.
        if room and first.wait == 0 and not first.offset and choosing.any_ready(ctx, queue, first):
            raise Conflict("another call has locked the next item")
        catch_up.restart_future_holds(ctx, queue)
    new = iter(taken)
    return [items or next(new, []) for items in earlier]


def _start(ctx: Context, queue: QueueRow, op: Taking, limit: int, has_no_secrets: bool) -> Callable[[], list[Row]]:
    """Sends the statement, and returns a function that waits for its rows."""
    asked, parameters = choosing.take_filter(ctx, op)
    chosen = choosing.next_numbers(asked, queue.settings.overdue_first, op.offset, limit)
    reply = ctx.db.run(
        _starting(chosen, isinstance(op, Take), ctx.memory is not None, has_no_secrets),
        queue=queue.number,
        name=queue.name,
        claim=_claim_stem(op),
        lease=op.lease,
        time_limit=float(queue.settings.time_limit),
        worker=ctx.caller.worker,
        token_id=ctx.caller.token_id,
        **parameters,
    )
    return lambda: reply.rows


@lru_cache(maxsize=512)
def _starting(chosen: str, is_one: bool, for_guesses: bool, has_no_secrets: bool) -> str:
    return f"""
        {status.starting(":claim" if is_one else ":claim || random_text()")} WHERE {numbered(chosen)}
        RETURNING {_columns(for_guesses)} {", assume(secret IS NULL)" if has_no_secrets else ""}
    """


def _columns(for_guesses: bool) -> str:
    return ", ".join([item_rows.public_columns(":name"), *_HELD[len(_PUBLIC) :], *(_FOR_GUESSES * for_guesses)])


def _remembered(ctx: Context, queue: QueueRow, rows: list[Row]) -> list[Row]:
    if ctx.memory and rows:
        guesses.remember_held(ctx.memory, queue, [ItemState(*_state_of(row)) for row in rows], rows[0][_VERSION])
        if any(row[_SECRET] for row in rows):
            ctx.memory.queues_with_secrets.add(queue.number)
    return rows


def _hand_out(ctx: Context, queue: QueueRow, rows: list[Row]) -> list[HeldData]:
    if len(rows) > 1:
        rows.sort(key=_overdue_first if queue.settings.overdue_first else _queue_order)
    return [_held(ctx, queue, row) for row in rows]


def _queue_order(row: Row) -> tuple[Any, ...]:
    priority, deadline, origin, _ = _place_of(row)
    return priority, inf if deadline is None else deadline, origin


def _overdue_first(row: Row) -> tuple[Any, ...]:
    _, deadline, _, now = _place_of(row)
    return deadline is None or deadline >= now, _queue_order(row)


def _held(ctx: Context, queue: QueueRow, row: Row) -> HeldData:
    claim, lease, sealed = row[_SECRET - 2 : _SECRET + 1]
    item = item_rows.public(ctx, row, HeldData, claim, lease, sealed and ctx.read_json(cipher.unseal(sealed)))
    if sealed or queue.assets_version:
        progress_rows.unhide(ctx, item)
    return item


def _claim_stem(op: Taking) -> str:
    """The claims of one call share a hashed prefix, so a resent call finds them all, but none reveals another."""
    if isinstance(op, Take):
        return op.claim
    import hashlib  # slow to load

    return hashlib.sha256(op.claim.encode()).hexdigest()[:24]


def _taken_before(ctx: Context, queue: QueueRow, ops: Sequence[Taking]) -> list[list[HeldData]]:
    """For each take, the items that an earlier try of it got."""
    claims = [(stem := _claim_stem(op), stem if isinstance(op, Take) else f"{stem}~") for op in ops]
    claimed = "SELECT number FROM items WHERE queue_number = :queue AND claim >= :low AND claim <= :high AND status ="
    held_or_lapsed = f"{claimed} 'in_progress' UNION ALL {claimed} 'abandoned'"
    found = [
        guesses.no_earlier_try(ctx, held_or_lapsed, queue=queue.number, low=low, high=high) for low, high in claims
    ]
    return [_resume(ctx, queue, rows, *span) if rows else [] for rows, span in zip(found, claims, strict=True)]


def _resume(ctx: Context, queue: QueueRow, numbers: list[Row], low: str, high: str) -> list[HeldData]:
    # The lease may have lapsed during the outage that lost the answer. The lock makes the commit wait for the standby.
    items = item_rows.lock(ctx, "number = ANY(:numbers)", numbers=[number for (number,) in numbers])
    items = [item for item in items if low <= (item.claim or "") <= high]
    held = [item.number for item in items if holding.may_go_on(ctx, queue, item, item.claim, has_begun=False)]
    rows = ctx.db.rows(f"SELECT {_columns(False)} FROM items WHERE number = ANY(:held)", held=held, name=queue.name)
    return _hand_out(ctx, queue, rows)
