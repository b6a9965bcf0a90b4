"""Why a take would get nothing."""

from worktray.engine import gate
from worktray.engine.core import item_rows
from worktray.engine.core.context import Context, handles
from worktray.engine.core.matching import Match
from worktray.engine.core.phrases import IS_ITS_TURN, IS_PARKED
from worktray.engine.core.queue_rows import QueueRow, among_allowed
from worktray.engine.items import catch_up, choosing, reading
from worktray.engine.sequences import listing
from worktray.model.enums import Status
from worktray.model.filters import Filters
from worktray.model.parsing.times import to_datetime, utc_text
from worktray.model.reports import Explanation, Reason
from worktray.protocol.operations.queues import Explain, GetTurn
from worktray.storage.freezing import current_move

_COUNT_UP_TO = 10_000


@handles(Explain)
def explain(ctx: Context, op: Explain) -> Explanation:
    queue = catch_up.queue(ctx, op.queue)
    match = Match(ctx.db, op)
    reasons = gate.reasons(ctx, queue)
    if move := current_move(ctx.db):
        reasons.insert(0, Reason("moved", str(move)))
    wants_new = op.status is None or Status.NEW in op.status
    ready = wants_new and reading.count_where(
        ctx, match.in_queue(queue.number, Status.NEW), _COUNT_UP_TO, **match.parameters
    )
    if not ready:
        reasons += _why_none_ready(ctx, queue, match)
    if reasons:
        return Explanation(False, reasons)
    return Explanation(True, [Reason("ready", f"{_items(ready)} can be taken.")])


@handles(GetTurn)
def get_turn(ctx: Context, op: GetTurn) -> float | None:
    queue = catch_up.queue(ctx, op.queue)
    if queue.settings.rate is None or not choosing.any_ready(ctx, queue, op):
        return None
    match gate.reasons(ctx, queue):
        case []:
            return 0
        case [Reason("rate_limited", until=until)] if until:
            return max(until.timestamp() - queue.now, 0)
    return None


def _why_none_ready(ctx: Context, queue: QueueRow, match: Match) -> list[Reason]:
    reasons = []
    if waiting := reading.count(ctx, queue, Filters(status=[Status.NEW]), _COUNT_UP_TO):
        reasons.append(Reason("no_match", f"The filters matched none of {_items(waiting)} that could be taken."))
    postponed = match.in_queue(queue.number, Status.POSTPONED)
    next_due = ctx.db.value(
        f"SELECT wake_at FROM items WHERE {postponed} AND wake_at IS NOT NULL AND NOT asking ORDER BY wake_at LIMIT 1",
        **match.parameters,
    )
    if next_due is not None:
        due = to_datetime(next_due)
        reasons.append(Reason("next_due", f"The next item is due at {utc_text(next_due)}.", due))
    if queue.scheduled_at is not None:
        due = to_datetime(queue.scheduled_at)
        reasons.append(Reason("next_due", f"The next scheduled time is {utc_text(queue.scheduled_at)}.", due))
    waits = f"{postponed} AND blocked AND NOT draft AND NOT asking AND {IS_ITS_TURN}"
    if blocked := ctx.db.column(f"SELECT number FROM items WHERE {waits} LIMIT {_COUNT_UP_TO}", **match.parameters):
        example = f"item {blocked[0]} is waiting for {_awaited_by(ctx, blocked[0])}"
        reasons.append(Reason("waiting_for", f"{_items(len(blocked))} must wait for others: {example}."))
    reasons += _waiting_for_turn(ctx, postponed, match)
    if asking := reading.count_where(ctx, f"{postponed} AND asking", _COUNT_UP_TO, **match.parameters):
        reasons.append(Reason("asking", f"{_items(asking)} must wait for an approval or an answer."))
    is_parked = f"{postponed} AND {IS_PARKED}"
    if parked := reading.count_where(ctx, is_parked, _COUNT_UP_TO, **match.parameters):
        reasons.append(Reason("parked", f"{_items(parked)} must be released first (parked)."))
    if drafts := reading.count_where(ctx, f"{postponed} AND draft", _COUNT_UP_TO, **match.parameters):
        reasons.append(Reason("draft", f"{_items(drafts)} must be released first (added as a draft)."))
    return reasons or [Reason("empty", "No item is waiting.")]


def _waiting_for_turn(ctx: Context, postponed: str, match: Match) -> list[Reason]:
    waits = f"SELECT number FROM items WHERE {postponed} AND has_turn = FALSE LIMIT {_COUNT_UP_TO}"
    if not (behind := ctx.db.column(waits, **match.parameters)):
        return []
    (item,) = item_rows.states(ctx, "number = :number", number=min(behind))
    head = listing.of_item(ctx, item, _COUNT_UP_TO)
    example = f"in {item.sequence!r}, item {item.number} is waiting"
    if head:
        example += f" for item {head.item_number}, which {head.state_in_words}"
    return [Reason("sequence", f"{_items(len(behind))} must wait for others of the same sequence: {example}.")]


def _awaited_by(ctx: Context, dependant: int) -> str:
    needs = ctx.db.rows(
        f"""
        SELECT prerequisite, batch, name FROM needs JOIN queues ON queues.number = queue_number
        WHERE dependant = :dependant AND met = FALSE AND {among_allowed(ctx.is_limited)} LIMIT 1
        """,
        dependant=dependant,
    )
    for prerequisite, batch, queue_name in needs:
        if batch:
            return f"the batch {batch!r} in {queue_name!r}"
        last = item_rows.attempts(ctx, [prerequisite])[-1]
        return f"item {last.number} in {queue_name!r}, which is {last.status}"
    return "work in another queue"


def _items(count: int) -> str:
    return "1 item" if count == 1 else f"{count:,}{' or more' if count == _COUNT_UP_TO else ''} items"
