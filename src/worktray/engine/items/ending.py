"""Robots report how items ended, or a person decides it. This checks each report, and `consequences` applies them."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import UNSET, structs

from worktray.engine.audit import audit
from worktray.engine.core import history, item_rows, queue_rows, redaction
from worktray.engine.core.context import Context, handles_sets
from worktray.engine.core.item_rows import ItemState
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.dependencies import freeing
from worktray.engine.evidence import logs
from worktray.engine.items import adding_many, catch_up, consequences, editing, holding, names, retries, schemas
from worktray.engine.items.consequences import Outcome
from worktray.engine.steps import open_steps, step_rows
from worktray.engine.steps.open_steps import OpenSteps
from worktray.model.enums import WAITING, Status
from worktray.model.errors import NotAllowed, WrongStatus
from worktray.model.items import ItemData
from worktray.model.parsing.json_text import NULL
from worktray.protocol.operations.work import Abandon, Ending, Fail, Postpone, Release, Succeed
from worktray.storage.base import Reply


class Ended(NamedTuple):
    queues: dict[int, QueueRow]
    items: list[ItemState]
    """As they were before, in the order of the reports."""
    groups: list[tuple[Outcome, list[ItemState], Reply | None]]
    """The items that ended alike, each with what `consequences.end` returned. A repeated report is in none."""


def _can_end_with_others(op: Ending) -> bool | None:
    """A release may turn out to need an audit entry, and a follow-on may wait for one of the other items."""
    return None if isinstance(op, Release) or getattr(op, "then", None) else True


@handles_sets(Succeed, Fail, Postpone, Release, Abandon, alike=_can_end_with_others)
def report_each(ctx: Context, ops: list[Ending]) -> list[ItemData]:
    items = end(ctx, ops).items
    numbers = item_rows.numbers(items)
    read = item_rows.read_later(ctx, "number = ANY(:numbers)", item_rows.origins_with_progress(items), numbers=numbers)
    ctx.commit_early()
    by_number = {item.number: item for item in read()}
    return [by_number[number] for number in numbers]


def end(ctx: Context, ops: Sequence[Ending]) -> Ended:
    """Ends all the items, or raises."""
    queues, items = catch_up.items(ctx, [(op.id, op.claim) for op in ops])
    if len({item.number for item in items}) < len(items):  # a report on an item must see the effect of the one before
        each = [end(ctx, [op]) for op in ops]
        return Ended(queues, items, [group for ended in each for group in ended.groups])
    accepted = [
        (op, item, outcome)
        for op, item in zip(ops, items, strict=True)
        if (outcome := _accept(ctx, queues[item.queue_number], item, op))
    ]
    if parts := [
        (queues[item.queue_number], item, op.log)
        for op, item, how in accepted
        if op.log and how.claim is history.OWN_CLAIM
    ]:
        logs.store(ctx, parts)
    left_open = open_steps.of_items(ctx, [item for op, item, _ in accepted if not op.force])
    alike: dict[object, tuple[Outcome, list[ItemState]]] = {}
    results: dict[int, str] = {}
    for op, item, outcome in accepted:
        if item.origin in left_open:
            _abandon_if_in_doubt(ctx, item, outcome, left_open[item.origin])
        if isinstance(op, Succeed):
            _complete_success(ctx, queues[item.queue_number], item, op, outcome, results)
        key = item.queue_number, outcome.key()
        alike.setdefault(key, (outcome, []))[1].append(item)
    groups, must_reread = [], any(getattr(op, "then", None) for op in ops)
    for outcome, group in alike.values():
        # A follow-on, or a batch that waited for an item of an earlier group, may have begun to wait for these.
        now = item_rows.states(ctx, "number = ANY(:all)", all=item_rows.numbers(group)) if must_reread else group
        outcome.results = results
        groups.append((outcome, group, consequences.end(ctx, queues[group[0].queue_number], now, outcome)))
        must_reread = must_reread or any(item.awaited for item in now)
    return Ended(queues, items, groups)


def _accept(ctx: Context, queue: QueueRow, item: ItemState, op: Ending) -> Outcome | None:
    """Checks the caller's right, and writes the fields that the report changes. Returns None for a repeat."""
    outcome = _outcome(ctx, item, op)
    if op.by_token and op.claim:
        holding.accept_token(ctx, item, op.claim)
    if op.force:
        _prepare_forced_ending(ctx, item, outcome)
        if op.name not in (UNSET, item.name) and outcome.status in names.MAY_BE_DONE_STATUSES:
            names.keep(ctx, [item])  # the renaming comes first, when the item does not yet look done
    elif _is_repeat(ctx, item, outcome):
        return None
    elif _may_release(ctx, item, op):
        op = structs.replace(op, claim=None, by_token=False)  # nobody holds it, so a change is a correction
        audit.record_as(ctx, outcome.action)
        if item.draft or op.redo or op.changed():
            holding.require_draft_or_operator(ctx, item)
    elif holding.may_end(ctx, item, op.claim, is_done=isinstance(op, Succeed)):
        outcome.claim = history.OWN_CLAIM
    else:
        said = " ".join(filter(None, (outcome.action, outcome.error)))
        if op.log and op.claim and holding.has_held(ctx, item, op.claim):
            logs.store_one(ctx, queue, item, op.log)  # it is kept with the late report
        holding.refuse(ctx, item, op.claim, editing.describe(said, op))
    if op.changes_more_than_result() or (op.result is not UNSET and not _result_goes_with_status(ctx, queue, item, op)):
        outcome.changes = editing.apply_with_ending(ctx, queue, item, op)
    if op.force and outcome.status in WAITING:
        open_steps.require_safe_to_retry(ctx, item)
    return outcome


def _result_goes_with_status(ctx: Context, queue: QueueRow, item: ItemState, op: Ending) -> bool:
    """A result that needs no audit and no redaction is written together with the status, which saves a write."""
    is_plain = isinstance(op, Succeed) and not (op.force or item.has_own_secret or op.changes_more_than_result())
    return is_plain and not (queue.assets_version and op.result and redaction.may_quote_assets(ctx, queue, op.result))


def _complete_success(
    ctx: Context, queue: QueueRow, item: ItemState, op: Succeed, outcome: Outcome, results: dict[int, str]
) -> None:
    if op.result is not UNSET and _result_goes_with_status(ctx, queue, item, op):
        results[item.number] = op.result
    if outcome.status == Status.SUCCESS:
        if queue.settings.result_schema is not None:
            _check_result(ctx, queue, item, op)
        if op.then:
            _add_follow_ons(ctx, item, op)


def _outcome(ctx: Context, item: ItemState, op: Ending) -> Outcome:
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
            # A release respects a future not_before set earlier. Only force overrides it, and never on a draft.
            keeps_time = isinstance(op, Release) and op.not_before is UNSET and (item.draft or not op.force)
            if keeps_time and (item.not_before or 0) > ctx.db.now():
                outcome.not_before = item.not_before
    return outcome


def _abandon_if_in_doubt(ctx: Context, item: ItemState, outcome: Outcome, steps: OpenSteps) -> None:
    """Changes a robot's outcome to abandoned, if an open step that a person must look at is left behind."""
    if steps.status_for(outcome.status) != outcome.status:
        history.record(ctx, [item], _in_doubt(outcome), claim=outcome.claim)
        if outcome.status != Status.FAILED_APPLICATION:
            said = f"A later run reported {outcome.status}, and never found out whether that took effect."
            outcome.error = f"{said} {outcome.error or ''}"
        outcome.status, outcome.may_retry = Status.ABANDONED, False


def _in_doubt(outcome: Outcome) -> str:
    """The action in the history for a report that an open step overruled."""
    return f"{outcome.action} in doubt"


def _may_release(ctx: Context, item: ItemState, op: Ending) -> bool:
    """Any robot may release a parked item or a draft, except the one from which a person took it by force."""
    if ctx.caller.is_dispatcher and not item.draft:
        raise NotAllowed(f"{item} is no draft, and a dispatcher releases only its drafts.")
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


def _prepare_forced_ending(ctx: Context, item: ItemState, outcome: Outcome) -> None:
    if item.status == Status.SUCCESS:
        raise WrongStatus(f"{item} has succeeded, and that is final. To have it done again, add a new item.")
    if outcome.status == Status.POSTPONED:
        freeing.require_no_open_need(ctx, item, "To delay it too, update its not_before.")
    if not retries.withdraw(ctx, item, is_settled_as_done=outcome.status in names.MAY_BE_DONE_STATUSES):
        raise WrongStatus(f"{item} was retried as {item.retried_as}, which has been taken. Use that attempt instead.")
    # Unlike a settling (`consequences.end`), this reopens before the call's own changes, so that its `redo` stays.
    if item.status in WAITING and outcome.status == Status.ABANDONED:
        step_rows.reopen(ctx, [item])


def _check_result(ctx: Context, queue: QueueRow, item: ItemState, op: Succeed) -> None:
    check = schemas.checker(queue, "result")
    # A person who settles an item often has no result to give.
    if check and not (op.force and op.result is UNSET):
        result = op.result or redaction.result_as_given(ctx, item) or NULL
        redaction.check_without_leak(ctx, item, check, result, by_caller=True)


def _add_follow_ons(ctx: Context, item: ItemState, op: Succeed) -> None:
    for name, items in (op.then or {}).items():
        for each in items:
            each.remarks = redaction.hidden(ctx, [item], each.remarks)
        added = adding_many.add_all(ctx, queue_rows.get(ctx, name, "FOR KEY SHARE"), items, parent=item.id)
        if added.duplicates:
            history.record(ctx, [item], "follow-on skipped", f"These names were taken: {', '.join(added.duplicates)}")
