"""Handing items out."""

from typing import Any

from worktray.engine.context import Context, handles
from worktray.engine.items import adding, catch_up, choosing, holding
from worktray.engine.rules import breaker, secrets
from worktray.engine.sql import item_rows, queue_rows, status
from worktray.engine.sql.item_rows import PUBLIC
from worktray.engine.sql.phrases import SORTED_IN_QUEUE_ORDER
from worktray.engine.sql.queue_rows import QueueRow
from worktray.model.errors import WrongStatus
from worktray.model.items import HeldData
from worktray.model.operations.work import AddAndTake, Hold, Take, TakeMany, Taking
from worktray.model.parsing.json_text import decode
from worktray.storage.base import Row

_HELD = f"{item_rows.public_columns(':name')}, claim, lease, secret"


@handles(Take)
def take(ctx: Context, op: Take) -> HeldData | None:
    taken = _take(ctx, op, 1)
    return taken[0] if taken else None


@handles(TakeMany)
def take_many(ctx: Context, op: TakeMany) -> list[HeldData]:
    return _take(ctx, op, op.n)


@handles(AddAndTake)
def add_and_take(ctx: Context, op: AddAndTake) -> HeldData:
    added = adding.add(ctx, op)
    taken = take(ctx, Take(queue=op.queue, id=[added.id], lease=op.lease, claim=op.claim))
    if taken is None:
        raise WrongStatus("Nothing was added, because it could not be taken: it is not due, or the queue is stopped.")
    return taken


def _take(ctx: Context, op: Taking, wanted: int) -> list[HeldData]:
    ctx.db.lock(op.claim)  # the first sending of this call may still be on its way to its commit
    queue = catch_up.queue(ctx, op.queue)
    if earlier := _taken_before(ctx, queue, op):
        return earlier
    if queue.settings.max_in_progress or queue.breaker_until is not None:
        queue = queue_rows.get(ctx, op.queue, "FOR NO KEY UPDATE")
    limit = room(ctx, queue, wanted)
    chosen = choosing.choose(ctx, queue, op, limit) if limit and choosing.can_match(op) else []
    if not chosen:
        return []
    if queue.breaker_until is not None:
        breaker.note_probe(ctx, queue, chosen[0])
    claim, lot = (":lot || random_text()", _lot(op)) if isinstance(op, TakeMany) else (":claim", None)
    rows = ctx.db.rows(
        f"{status.starting(claim, ':time_limit')} WHERE number = ANY(:chosen) RETURNING {_HELD}",
        chosen=chosen,
        lot=lot,
        name=queue.name,
        time_limit=float(queue.settings.time_limit),
        **taker(ctx, op),
    )
    by_number = {item.number: item for item in map(_held, rows)}
    return [by_number[number] for number in chosen]


def _lot(op: TakeMany) -> str:
    """How the claims of its items begin. A repeat finds them by that, and yet one of them tells no other."""
    import hashlib  # slow to load

    return hashlib.sha256(op.claim.encode()).hexdigest()[:24]


def taker(ctx: Context, op: Taking) -> dict[str, Any]:
    """The parameters of `status.starting`."""
    return {"claim": op.claim, "lease": op.lease, "worker": ctx.caller.worker, "token_id": ctx.caller.token_id}


def room(ctx: Context, queue: QueueRow, wanted: int) -> int:
    """How many items the queue lets out now."""
    if queue.paused:
        return 0
    if queue.breaker_until is not None:
        wanted = min(wanted, breaker.lets_probe(queue, ctx.db.now()))
    if capacity := queue.settings.max_in_progress:
        wanted = min(wanted, max(0, capacity - in_progress(ctx, queue)))
    return wanted


def in_progress(ctx: Context, queue: QueueRow) -> int:
    count: int = ctx.db.value(
        "SELECT count(*) FROM items WHERE queue_number = :queue AND status = 'in_progress'", queue=queue.number
    )
    return count


def _taken_before(ctx: Context, queue: QueueRow, op: Taking) -> list[HeldData]:
    low, high = (_lot(op), f"{_lot(op)}~") if isinstance(op, TakeMany) else (op.claim, op.claim)
    claimed = "SELECT number FROM items WHERE queue_number = :queue AND claim >= :low AND claim <= :high AND status ="
    either = f"{claimed} 'in_progress' UNION ALL {claimed} 'abandoned'"
    if not (numbers := ctx.db.column(either, queue=queue.number, low=low, high=high)):
        return []
    # The outage that lost the answer may have outlasted the lease. The lock makes the commit wait for the standby.
    items = item_rows.lock(ctx, "number = ANY(:numbers)", numbers=numbers)
    items = [item for item in items if low <= (item.claim or "") <= high]
    held = [item.number for item in items if holding.may_go_on(ctx, queue, item, item.claim, has_begun=False)]
    in_order = f"SELECT {_HELD} FROM items WHERE number = ANY(:held) ORDER BY {SORTED_IN_QUEUE_ORDER}"
    return [_held(row) for row in ctx.db.rows(in_order, held=held, name=queue.name)]


def _held(row: Row) -> HeldData:
    """A secret that cannot be opened raises here, and so undoes the take."""
    claim, lease, sealed = row[-3:]
    return item_rows.public(row, HeldData, claim, lease, sealed and decode(secrets.unseal(sealed)))


@handles(Hold)
def hold(ctx: Context, op: Hold) -> HeldData:
    _, item = catch_up.item(ctx, op.id)
    claim = op.claim
    # A claim that is not good fails where it is used, so that repeating an ending stays harmless.
    is_holder = item.is_claimed and item.claim == claim
    (row,) = ctx.db.rows(f"SELECT {PUBLIC} FROM items WHERE number = :number", number=item.number)
    return item_rows.public(
        row, HeldData, claim, item.lease if is_holder else None, secret_for(ctx, item.number, claim)
    )


def secret_for(ctx: Context, number: int, claim: str) -> Any:
    sealed = ctx.db.value(
        """
        SELECT secret FROM items
        WHERE number = :number AND claim = :claim AND status <> 'success' AND retried_as IS NULL
        """,
        number=number,
        claim=claim,
    )
    return sealed and decode(secrets.unseal(sealed))
