"""Applies the effects of a changed payload or file on an item's approvals and steps."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from msgspec import UNSET

from worktray.engine.audit import audit
from worktray.engine.core import history, item_rows
from worktray.engine.core.context import Context
from worktray.engine.core.item_rows import ItemState
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.questions import question_rows
from worktray.engine.questions.progress_rows import NO_GROUP, QuestionState, StepState
from worktray.engine.steps import step_rows
from worktray.model.errors import InvalidInput, WrongStatus, did_you_mean
from worktray.model.items import Changes
from worktray.model.parsing.json_text import JsonText
from worktray.protocol.operations.attachments import Attach, Detach

_AUTHORED = "changed by an approver"


def note_changes(ctx: Context, queue: QueueRow, items: Sequence[ItemState], changes: Changes) -> None:
    """Call it before the update. It compares with the old payload, because writing the same one is no change."""
    redo = None if changes.redo is UNSET else changes.redo
    concerned = items if ctx.caller.groups else [item for item in items if item.has_progress]
    if concerned and changes.payload is not UNSET:
        differs = "number = ANY(:numbers) AND payload <> :payload"
        changed = item_rows.states(ctx, differs, numbers=item_rows.numbers(concerned), payload=changes.payload)
        _note_author(ctx, changed)
        _note_change(ctx, changed, "the payload changed", must_name_steps=redo is None and not changes.is_by_holder())
    if redo:
        _run_again(ctx, queue, items, redo)


def note_file_change(ctx: Context, queue: QueueRow, item: ItemState, op: Attach | Detach) -> bool:
    """Call it before the change. Returns whether it voids an approval or a step's result.

    Attaching the same content is no change, and no step can have read a new file.
    """
    has_voided = False
    if item.has_progress or ctx.caller.groups:
        is_same = ctx.db.value(
            "SELECT content = :content FROM files WHERE origin = :origin AND name = :name",
            content=op.content if isinstance(op, Attach) else b"",
            origin=item.origin,
            name=op.name,
        )
        if isinstance(op, Detach) or not is_same:
            if is_replaced := is_same is not None:
                _note_author(ctx, [item])
            must_name_steps = is_replaced and op.claim is None and op.redo is None
            has_voided = _note_change(ctx, [item], f"the file {op.name} changed", must_name_steps)
    if op.redo:
        _run_again(ctx, queue, [item], op.redo)
    return has_voided or bool(op.redo)


def _note_change(ctx: Context, items: Sequence[ItemState], what: str, must_name_steps: bool) -> bool:
    """Voids the items' approvals, and returns whether there were any.

    With `must_name_steps`, it raises if an item has finished steps: the person must say which of them run again.
    """
    items = [item for item in items if item.has_progress]
    if not items:
        return False
    if must_name_steps and (finished := step_rows.having(ctx, items, StepState.DONE)):
        item = next(item for item in items if item.origin in finished)
        raise InvalidInput(
            f"{item} has finished {step_rows.listed(finished[item.origin])}, so a correction needs redo: "
            "the steps to run again, or for none an empty list (--no-redo on the command line)."
        )
    ctx.db.run(
        f"""
        UPDATE questions SET changed_at = :now, version = {question_rows.NEXT_VERSION.format("questions.origin")}
        WHERE origin = ANY(:origins) AND {question_rows.IS_OPEN}
        """,
        origins=[item.origin for item in items],
    )
    return _void_approvals(ctx, items, what)


def _run_again(ctx: Context, queue: QueueRow, items: Sequence[ItemState], names: list[str]) -> None:
    steps = step_rows.states(ctx, items)
    _require_known("redo", names, {name for of_one in steps.values() for name in of_one})
    items = [item for item in items if not steps[item.origin].keys().isdisjoint(names)]
    step_rows.redo(ctx, [item.origin for item in items], names)
    history.record(ctx, items, "steps to redo", ", ".join(names))
    audit.add_items(ctx, items, {item.number: ({}, {"redo": names}) for item in items})
    _void_approvals(ctx, items, "steps are to run again")
    # The text of an open approval may come from the old results, so the robot must ask anew.
    outdated = {question.origin for question in question_rows.open_ones(ctx, items) if question.is_approval}
    if asking := [item for item in items if item.origin in outdated]:
        question_rows.close(ctx, asking, QuestionState.WITHDRAWN)
        question_rows.resume(ctx, queue, asking)


def mark_done(ctx: Context, item: ItemState, results: Mapping[str, JsonText]) -> None:
    """Marks open steps as done, for a person who has checked that they took effect."""
    steps = step_rows.states(ctx, [item])[item.origin]
    _require_known("done", list(results), set(steps))
    for name, result in results.items():
        if steps[name] == StepState.DONE:
            raise WrongStatus(f"{item} has finished the step {name!r}, and its result stays. Only redo changes that.")
        step_rows.require_room_for_value(ctx, item, result)
        step_rows.change(ctx, item, [name], StepState.DONE, result)
        history.record(ctx, [item], "step marked done", name)
    audit.add_items(ctx, [item], {item.number: ({}, {"done": {name: each.value() for name, each in results.items()}})})
    _note_author(ctx, [item])


def _require_known(argument: str, names: list[str], known: set[str]) -> None:
    for name in names:
        if name not in known:
            raise InvalidInput(f"{argument}: there is no step {name!r}.{did_you_mean(name, known)}")


def _void_approvals(ctx: Context, items: Sequence[ItemState], why: str) -> bool:
    by_origin = {item.origin: item for item in items}
    by_name = defaultdict(list)
    for origin, name in question_rows.void(ctx, list(by_origin), f"approvers <> '{NO_GROUP}'"):
        by_name[name].append(by_origin[origin])
    for name, voided in by_name.items():
        history.record(ctx, voided, "approval void", f"{name}: {why}")
    return bool(by_name)


def _note_author(ctx: Context, items: Sequence[ItemState]) -> None:
    """Records who changed the items, so that they cannot approve them. Robots have no groups, and skip this."""
    if items and ctx.caller.groups:
        record_author(ctx, items)


def record_author(ctx: Context, items: Sequence[ItemState]) -> None:
    history.record(ctx, items, _AUTHORED, "Somebody else must approve it.")


def is_author(ctx: Context, item: ItemState) -> bool:
    """Whether the caller's token, or an earlier one of the same name, added the item or changed its content."""
    authors = ctx.db.column(
        f"""
        SELECT created_by FROM items WHERE number = :origin
        UNION SELECT who FROM events WHERE origin = :origin AND action = '{_AUTHORED}'
        """,
        origin=item.origin,
    )
    return any(ctx.caller.has_token_of(who) for who in authors if who)
