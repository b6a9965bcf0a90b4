"""A robot reports how an item ended, or a person decides it."""

from collections import defaultdict
from datetime import datetime

from msgspec import UNSET

from worktray.engine.context import Context, RefusedOnRecord, handles
from worktray.engine.items import adding, catch_up, consequences, editing, holding, taking
from worktray.engine.items.consequences import Outcome
from worktray.engine.rules import retries, schemas, secrets
from worktray.engine.sql import history, item_rows, phrases, queue_rows, status
from worktray.engine.sql.item_rows import ItemState
from worktray.engine.sql.phrases import no_index
from worktray.engine.sql.queue_rows import IS_PLAIN, QueueRow
from worktray.model.enums import Status
from worktray.model.errors import Error, NotHolder, Unavailable, WrongStatus
from worktray.model.items import ItemData
from worktray.model.operations.work import (
    Abandon,
    Done,
    Ending,
    Fail,
    Handover,
    Postpone,
    Release,
    Succeed,
    SucceedAndTake,
    SucceedMany,
    Success,
)
from worktray.model.parsing.json_text import NULL
from worktray.model.parsing.times import to_datetime


def is_plain_success(is_plain: str = f"(SELECT {IS_PLAIN} FROM queues WHERE number = queue_number)") -> str:
    """A success has no consequences where the queue has no use for one and nothing waits for the item.

    It leaves no event either, so it must be by the `:worker` and `:token_id` that the row names.
    """
    is_taker = "worker = :worker AND coalesce(token_id, '') = coalesce(:token_id, '')"
    return f"finished_at IS NULL AND NOT awaited AND {is_taker} AND {is_plain}"


@handles(Succeed, Fail, Postpone, Release, Abandon)
def report(ctx: Context, op: Ending) -> ItemData:
    queue, item = catch_up.item(ctx, op.id)
    outcome = _outcome(ctx, op)
    if item.has_secret and not op.force:
        _hide_secret(ctx, item, outcome)
    if op.by_token and op.claim:
        holding.accept_token(ctx, item, op.claim)
    if op.force:
        _make_way_for_person(ctx, item)
    elif _is_repeat(ctx, item, outcome):
        return item_rows.read(ctx, item.number)
    elif not (holding.may_end(ctx, item, op.claim, is_done=isinstance(op, Success)) or _may_release(ctx, item, op)):
        said = " ".join(filter(None, (outcome.action, outcome.error)))
        holding.refuse(ctx, item, op.claim, editing.describe(said, op))
    editing.apply_changes(ctx, queue, [item], op)
    if isinstance(op, Success):
        _check_result(ctx, queue, item, op)
        _add_follow_ons(ctx, item, op)
        if op.then:  # a follow-on may have begun to wait for this very item
            (item,) = item_rows.states(ctx, "number = :number", number=item.number)
    consequences.end(ctx, queue, [item], outcome)
    return item_rows.read(ctx, item.number)


def _outcome(ctx: Context, op: Ending) -> Outcome:
    outcome = Outcome(status=Status.SUCCESS, note=op.note, claim=op.claim, forced=op.force)
    match op:
        case Fail():
            outcome.status = Status.FAILED_BUSINESS if op.business else Status.FAILED_APPLICATION
            outcome.error = op.error
        case Abandon():
            outcome.status, outcome.error, outcome.may_retry = Status.ABANDONED, op.error, op.retry
        case Postpone() | Release():
            outcome.status = Status.POSTPONED if isinstance(op, Postpone) else Status.NEW
            outcome.not_before = op.not_before.at(ctx.db.now()) if op.not_before else None
    return outcome


def _hide_secret(ctx: Context, item: ItemState, outcome: Outcome) -> None:
    """An exception often quotes what it was given, and every viewer can read an error."""
    sealed = ctx.db.value("SELECT secret FROM items WHERE number = :number", number=item.number)
    outcome.error, outcome.note = (text and secrets.hidden_in(text, sealed) for text in (outcome.error, outcome.note))


def _may_release(ctx: Context, item: ItemState, op: Ending) -> bool:
    """Anyone may release a parked item or a draft. But a robot that lost the item must not undo a person's stop."""
    if not (isinstance(op, Release) and (item.is_parked or item.draft)):
        return False
    return op.claim is None or not any(forced for _, forced, _ in history.under_claim(ctx, item, op.claim))


def _is_repeat(ctx: Context, item: ItemState, outcome: Outcome) -> bool:
    if outcome.claim is None:
        return False
    if item.claim == outcome.claim:
        return item.status == outcome.status == Status.SUCCESS
    events = history.under_claim(ctx, item, outcome.claim)
    return any(action == outcome.action and not forced for action, forced, _ in events)


def _make_way_for_person(ctx: Context, item: ItemState) -> None:
    if item.status == Status.SUCCESS:
        raise WrongStatus(f"{item} has succeeded, and that is final. To have it done again, add a new item.")
    if not retries.withdraw(ctx, item):
        raise WrongStatus(f"{item} was retried as {item.retried_as}, and that has been taken. Go on with that attempt.")


def _check_result(ctx: Context, queue: QueueRow, item: ItemState, op: Success) -> None:
    check = schemas.checker(queue, "result")
    # A person who settles an item often has no result to give.
    if check and not (op.force and op.result is UNSET):
        check(ctx.db.value("SELECT result FROM items WHERE number = :number", number=item.number) or NULL)


def _add_follow_ons(ctx: Context, item: ItemState, op: Success) -> None:
    for name, items in (op.then or {}).items():
        added = adding.add_all(ctx, queue_rows.get(ctx, name, "FOR KEY SHARE"), items, parent=item.id)
        if added.duplicates:
            history.record(ctx, [item], "follow-on skipped", f"These names were taken: {', '.join(added.duplicates)}")


@handles(SucceedAndTake)
def succeed_and_take(ctx: Context, op: SucceedAndTake) -> Handover:
    finished_at = report(ctx, op).finished_at
    try:
        with ctx.db.savepoint():
            return Handover(finished_at, taking.take(ctx, op.take))
    except Unavailable:
        raise
    except Error:  # the caller meets it in its next take
        return Handover(finished_at, None)


@handles(SucceedMany)
def succeed_many(ctx: Context, op: SucceedMany) -> datetime:
    queue = queue_rows.get(ctx, op.queue)
    # The claims are checked below, where a wrong one undoes this.
    plain: dict[str, str] = {}
    for column, keys in phrases.by_column([done.id for done in op.items]).items():
        plain |= ctx.db.pairs(
            f"""
            {status.succeeding()}
            WHERE {column} = ANY(:keys) AND {no_index("queue_number")} = :queue AND claim IS NOT NULL
                AND {is_plain_success(":plain")}
            RETURNING CAST({column} AS TEXT), claim
            """,
            queue=queue.number,
            plain=bool(queue.is_plain),
            worker=ctx.caller.worker,
            token_id=ctx.caller.token_id,
            keys=keys,
        )
    results = defaultdict(list)
    for done in op.items:
        if done.id not in plain:
            _succeed_one_of_many(ctx, done)
        elif plain[done.id] != done.claim:
            raise _not_all_held(done)
        elif done.result is not UNSET:
            is_the_item, item = phrases.naming(done.id)
            results[is_the_item].append({"item": item, "result": done.result})
    for is_the_item, each in results.items():
        ctx.db.run_many(f"UPDATE items SET result = :result WHERE {is_the_item}", each)
    return to_datetime(ctx.db.now())


def _succeed_one_of_many(ctx: Context, done: Done) -> None:
    try:
        report(ctx, Succeed(id=done.id, claim=done.claim, result=done.result))
    except RefusedOnRecord:
        raise _not_all_held(done) from None


def _not_all_held(done: Done) -> NotHolder:
    return NotHolder(f"No item was ended, because item {done.id} is no longer yours. End them one by one.")
