"""Handing items out."""

from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from worktray.engine import gate
from worktray.engine.core import cipher, item_rows, queue_rows, status
from worktray.engine.core.context import Context, handles
from worktray.engine.core.phrases import SORTED_IN_QUEUE_ORDER, numbered
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.items import adding, catch_up, choosing, holding
from worktray.engine.shortcuts import MISSED, QUEUE_FLAGS, Missed, Statement, by_item, for_several, shortcut, uses_only
from worktray.model.errors import Error, Unavailable, WrongStatus
from worktray.model.filters import Filters
from worktray.model.items import HeldData
from worktray.protocol import wire
from worktray.protocol.operations.work import AddAndTake, Take, TakeMany, Taking
from worktray.storage.base import Conflict, Row

_HELD = f"{item_rows.public_columns(':name')}, claim, lease, secret"
_QUEUE_ALLOWS = f"plain_work AND {gate.IS_OPEN}"
_is_ordinary = uses_only(Take, "queue", "wait", "lease", "parked", "claim", *Filters.__struct_fields__)
guarded_queues: set[str] = set()
"""The queues whose takes need more than the plain statement, as last seen. Only a hint, for which statement to try."""


@shortcut(Take)
def take_ordinary(ctx: Context, op: Take) -> HeldData | Missed:
    statement = ordinary_statement(ctx, op)
    rows = ctx.db.query(*statement) if statement else []
    return item_rows.public(ctx, rows[0], HeldData, op.claim, op.lease) if rows else MISSED


def ordinary_statement(ctx: Context, op: Take, queue_allows: str = _QUEUE_ALLOWS) -> Statement | None:
    """The whole take as one statement with its parameters, if its arguments allow that."""
    if not (_is_ordinary(op) and choosing.can_match(op)):
        return None
    asked, parameters = choosing.take_filter(ctx, op)
    statement = _statement(*queue_rows.naming_for_shortcut(ctx, op.queue), asked, queue_allows)
    return statement, {"queue": op.queue, **parameters, **_taker(ctx, op)}


@lru_cache
def _statement(is_the_queue: str, queue_name: str, asked: choosing.TakeFilter, queue_allows: str) -> str:
    # A repeat fails on the unique index over claims, or misses if its item has lapsed. The handler then finds the item.
    is_no_repeat = f"hold_lock(:claim) AND NOT EXISTS ({_held_under_claim('abandoned')})"
    queue_number = _number_if(f"{is_the_queue} AND {queue_allows}", is_no_repeat)
    return f"""
        {status.starting(":claim")} WHERE number = {choosing.first_in_line(queue_number, asked)} AND secret IS NULL
        RETURNING {item_rows.public_columns(queue_name)}
    """


def _number_if(queue_allows: str, also: str = "TRUE") -> str:
    return f"(SELECT number FROM queues WHERE {queue_allows} AND NOT {queue_rows.IS_BEHIND} AND {also})"


def statement_for_several(ctx: Context, ops: list[Take]) -> Statement | None:
    """Alike takes that are not repeats as one statement, if their filter allows that. Each row ends with its claim."""
    asked, parameters = choosing.take_filter(ctx, ops[0])
    statement = _for_several(*queue_rows.naming_for_shortcut(ctx, ops[0].queue), asked, len(ops))
    parameters |= {"queue": ops[0].queue, "claims": by_item(enumerate((op.claim for op in ops), 1))}
    return (statement, parameters | _taker(ctx, ops[0])) if statement and choosing.can_match(ops[0]) else None


@lru_cache
def _for_several(is_the_queue: str, queue_name: str, asked: choosing.TakeFilter, count: int) -> str | None:
    query = choosing.first_few(_number_if(f"{is_the_queue} AND {_QUEUE_ALLOWS}"), asked, count)
    if query is None:
        return None
    return f"""
        WITH chosen AS MATERIALIZED (SELECT number AS item, row_number() OVER () AS place FROM ({query}) AS next)
        {status.starting("(SELECT value_for(place, :claims) FROM chosen WHERE item = number)")}
        WHERE {numbered("SELECT item FROM chosen")} AND secret IS NULL
        RETURNING {item_rows.public_columns(queue_name)}, claim
    """


def take_after_ending(ctx: Context, op: Take) -> HeldData | None:
    """Takes within an ending's commit, which an error of the take must not undo. The next take raises that error."""
    # The ending has waited for any earlier try of this call, so a repeat can be ruled out without a savepoint.
    is_no_repeat = f"NOT EXISTS ({_held_under_claim('in_progress')})"
    if (statement := ordinary_statement(ctx, op, f"{_QUEUE_ALLOWS} AND {is_no_repeat}")) and (
        rows := ctx.db.query(*statement)
    ):
        return item_rows.public(ctx, rows[0], HeldData, op.claim, op.lease)
    try:
        with ctx.db.savepoint():
            return take(ctx, op)
    except Unavailable:
        raise
    except (Error, Conflict):
        return None


def _held_under_claim(status: str) -> str:
    return f"SELECT 1 FROM items WHERE queue_number = queues.number AND status = '{status}' AND claim = :claim"


def alike(op: Take) -> bytes | None:
    """A grouping key that is equal for takes which differ only in their claims."""
    return wire.encode(replace(op, claim="")) if _is_ordinary(op) else None


@for_several(Take, alike)
def take_several(ctx: Context, ops: list[Take]) -> list[Any]:
    claims = [op.claim for op in ops]
    # An earlier try of one of these calls may still be committing.
    ctx.db.run("SELECT hold_lock(value) FROM json_elements(:claims)", claims=item_rows.list_column(claims))
    queue = catch_up.for_take(ctx, ops[0], len(ops))
    is_repeat = ctx.db.value(_claimed("claim = ANY(:claims)"), queue=queue.number, claims=claims)
    return [MISSED] * len(ops) if is_repeat else start_several(ctx, queue, ops)


def start_several(ctx: Context, queue: QueueRow, ops: list[Take]) -> list[Any]:
    """For alike takes that are not repeats. Each gets an item, None, or MISSED if the next item is locked."""
    taken: list[Any] = []
    try:
        # Loop, because one round hands out only a page's worth of bytes.
        while (claims := [op.claim for op in ops[len(taken) :]]) and (
            more := _start(ctx, queue, ops[0], len(claims), claims)
        ):
            taken += more
    except Conflict:
        return taken + [MISSED] * (len(ops) - len(taken))
    return taken + [None] * (len(ops) - len(taken))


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
    ctx.db.lock(op.claim)  # an earlier try of this call may still be committing
    queue = catch_up.for_take(ctx, op, wanted)
    if earlier := _taken_before(ctx, queue, op):
        return earlier
    return _start(ctx, queue, op, wanted, [op.claim])


def _start(ctx: Context, queue: QueueRow, op: Taking, wanted: int, claims: list[str]) -> list[HeldData]:
    (guarded_queues.discard if QUEUE_FLAGS["plain_work"](queue.settings) else guarded_queues.add)(op.queue)
    queue, limit = gate.admit(ctx, queue, wanted)
    chosen = choosing.choose(ctx, queue, op, limit) if limit and choosing.can_match(op) else []
    if not chosen:
        # A robot that does not wait reads "nothing" as "all done". So retry if an item is ready but locked.
        if limit and op.wait == 0 and not op.offset and choosing.any_ready(ctx, queue, op):
            raise Conflict("another call has locked the next item")
        catch_up.restart_future_holds(ctx, queue)
        return []
    if isinstance(op, TakeMany):
        claim, parameter = ":claims || random_text()", _claim_prefix(op)
    else:
        claim, parameter = "value_for(number, :claims)", by_item(zip(chosen, claims, strict=False))
    rows = ctx.db.rows(
        f"{status.starting(claim, ':time_limit')} WHERE number = ANY(:chosen) RETURNING {_HELD}",
        chosen=chosen,
        claims=parameter,
        name=queue.name,
        time_limit=float(queue.settings.time_limit),
        **_taker(ctx, op),
    )
    gate.note_take(ctx, queue, chosen)
    started = {item.number: item for item in (_held(ctx, row) for row in rows)}
    return [started[number] for number in chosen]


def _claim_prefix(op: TakeMany) -> str:
    """Claims share a hashed prefix, so a resent call finds them all, but one claim does not reveal another."""
    import hashlib  # slow to load

    return hashlib.sha256(op.claim.encode()).hexdigest()[:24]


def _taker(ctx: Context, op: Taking) -> dict[str, Any]:
    """The parameters of `status.starting`."""
    return {"claim": op.claim, "lease": op.lease, "worker": ctx.caller.worker, "token_id": ctx.caller.token_id}


def _claimed(condition: str) -> str:
    """A query for the items that are held or have lapsed, and whose claim meets the condition."""
    claimed = f"SELECT number FROM items WHERE queue_number = :queue AND {condition} AND status ="
    return f"{claimed} 'in_progress' UNION ALL {claimed} 'abandoned'"


def _taken_before(ctx: Context, queue: QueueRow, op: Taking) -> list[HeldData]:
    low, high = (_claim_prefix(op), f"{_claim_prefix(op)}~") if isinstance(op, TakeMany) else (op.claim, op.claim)
    either = _claimed("claim >= :low AND claim <= :high")
    if not (numbers := ctx.db.column(either, queue=queue.number, low=low, high=high)):
        return []
    # The lease may have lapsed during the outage that lost the answer. The lock makes the commit wait for the standby.
    items = item_rows.lock(ctx, "number = ANY(:numbers)", numbers=numbers)
    items = [item for item in items if low <= (item.claim or "") <= high]
    held = [item.number for item in items if holding.may_go_on(ctx, queue, item, item.claim, has_begun=False)]
    in_order = f"SELECT {_HELD} FROM items WHERE number = ANY(:held) ORDER BY {SORTED_IN_QUEUE_ORDER}"
    return [_held(ctx, row) for row in ctx.db.rows(in_order, held=held, name=queue.name)]


def _held(ctx: Context, row: Row) -> HeldData:
    """A secret that cannot be decrypted raises here, which rolls the take back."""
    claim, lease, sealed = row[-3:]
    return item_rows.public(ctx, row, HeldData, claim, lease, sealed and ctx.read_json(cipher.unseal(sealed)))
