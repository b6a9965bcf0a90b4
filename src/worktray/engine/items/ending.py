"""A robot reports how an item ended, or a person decides it."""

from msgspec import UNSET

from worktray.engine.audit import audit
from worktray.engine.core import history, item_rows, queue_rows, redaction
from worktray.engine.core.context import Context, handles
from worktray.engine.core.item_rows import ItemState
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.items import adding_many, catch_up, consequences, editing, holding, retries, schemas
from worktray.engine.items.consequences import Outcome
from worktray.engine.steps import open_steps
from worktray.model.enums import WAITING, Status
from worktray.model.errors import WrongStatus
from worktray.model.items import ItemData
from worktray.model.parsing.json_text import NULL
from worktray.protocol.operations.work import Abandon, Ending, Failure, Postpone, Release, Success


@handles(Postpone, Release, Abandon)
def report(ctx: Context, op: Ending) -> ItemData:
    queue, item = catch_up.item(ctx, op.id)
    outcome = _outcome(ctx, item, op)
    if op.by_token and op.claim:
        holding.accept_token(ctx, item, op.claim)
    if op.force:
        _make_way_for_person(ctx, item)
    elif _is_repeat(ctx, item, outcome):
        return item_rows.read(ctx, item.number)
    elif _may_release(ctx, item, op):
        audit.record_as(ctx, outcome.action)
        if item.draft or op.redo or op.changed():
            holding.require_draft_or_operator(ctx, item)
    elif not holding.may_end(ctx, item, op.claim, is_done=isinstance(op, Success)):
        said = " ".join(filter(None, (outcome.action, outcome.error)))
        holding.refuse(ctx, item, op.claim, editing.describe(said, op))
    outcome.changes = editing.apply_with_ending(ctx, queue, item, op)
    if op.force and outcome.status in WAITING:
        open_steps.require_safe_to_retry(ctx, item)
    if not op.force:
        _abandon_if_in_doubt(ctx, item, outcome)
    if isinstance(op, Success) and outcome.status == Status.SUCCESS:
        _check_result(ctx, queue, item, op)
        _add_follow_ons(ctx, item, op)
        if op.then:  # a follow-on may have begun to wait for this very item
            (item,) = item_rows.states(ctx, "number = :number", number=item.number)
    consequences.end(ctx, queue, [item], outcome)
    return item_rows.read(ctx, item.number)


def _outcome(ctx: Context, item: ItemState, op: Ending) -> Outcome:
    outcome = Outcome(status=Status.SUCCESS, note=op.note, claim=op.claim, forced=op.force)
    match op:
        case Failure():
            outcome.status = Status.FAILED_BUSINESS if op.business else Status.FAILED_APPLICATION
            outcome.error = op.error
        case Abandon():
            outcome.status, outcome.error, outcome.may_retry = Status.ABANDONED, op.error, op.retry
        case Postpone() | Release():
            outcome.status = Status.POSTPONED if isinstance(op, Postpone) else Status.NEW
            outcome.not_before = op.not_before.at(ctx.db.now()) if op.not_before else None
            # A release respects a future not_before set earlier. Only force overrides it, and never on a draft.
            keeps_time = isinstance(op, Release) and op.not_before is UNSET and (item.draft or not op.force)
            if keeps_time and (item.not_before or 0) > ctx.db.now():
                outcome.not_before = item.not_before
    return outcome


def _abandon_if_in_doubt(ctx: Context, item: ItemState, outcome: Outcome) -> None:
    """Changes a robot's outcome to abandoned, if an open step that a person must look at is left behind."""
    if open_steps.of_item(ctx, item).status_for(outcome.status) != outcome.status:
        history.record(ctx, [item], _in_doubt(outcome), claim=outcome.claim)
        if outcome.status != Status.FAILED_APPLICATION:
            said = f"A later run reported {outcome.status}, and never found out whether that took effect."
            outcome.error = f"{said} {outcome.error or ''}"
        outcome.status, outcome.may_retry = Status.ABANDONED, False


def _in_doubt(outcome: Outcome) -> str:
    """The action in the history for a report that an open step overruled."""
    return f"{outcome.action} in doubt"


def _may_release(ctx: Context, item: ItemState, op: Ending) -> bool:
    """Anyone may release a parked item or a draft, except the robot from which a person took it by force."""
    if not (isinstance(op, Release) and (item.is_parked or item.draft)):
        return False
    return op.claim is None or not any(forced for _, forced, _ in history.under_claim(ctx, item, op.claim))


def _is_repeat(ctx: Context, item: ItemState, outcome: Outcome) -> bool:
    if outcome.claim is None:
        return False
    if item.claim == outcome.claim:
        return item.status == outcome.status == Status.SUCCESS
    events = history.under_claim(ctx, item, outcome.claim)
    return any(action in (outcome.action, _in_doubt(outcome)) and not forced for action, forced, _ in events)


def _make_way_for_person(ctx: Context, item: ItemState) -> None:
    if item.status == Status.SUCCESS:
        raise WrongStatus(f"{item} has succeeded, and that is final. To have it done again, add a new item.")
    if not retries.withdraw(ctx, item):
        raise WrongStatus(f"{item} was retried as {item.retried_as}, which has been taken. Use that attempt instead.")


def _check_result(ctx: Context, queue: QueueRow, item: ItemState, op: Success) -> None:
    check = schemas.checker(queue, "result")
    # A person who settles an item often has no result to give.
    if check and not (op.force and op.result is UNSET):
        check(op.result or redaction.result_as_given(ctx, item) or NULL)


def _add_follow_ons(ctx: Context, item: ItemState, op: Success) -> None:
    for name, items in (op.then or {}).items():
        added = adding_many.add_all(ctx, queue_rows.get(ctx, name, "FOR KEY SHARE"), items, parent=item.id)
        if added.duplicates:
            history.record(ctx, [item], "follow-on skipped", f"These names were taken: {', '.join(added.duplicates)}")
