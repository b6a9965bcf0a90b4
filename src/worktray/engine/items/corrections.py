"""What a change of an item's name, payload or files does to its approvals and steps."""

from collections.abc import Mapping, Sequence

from msgspec import UNSET

from worktray.engine.audit import audit
from worktray.engine.core import history, item_rows, redaction
from worktray.engine.core.context import Context
from worktray.engine.core.item_rows import ItemState
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.questions import four_eyes, outdating
from worktray.engine.questions.progress_rows import WITH_RESULT, StepState, step_is
from worktray.engine.sequences import turns
from worktray.engine.steps import step_rows
from worktray.model.enums import FINISHED
from worktray.model.errors import InvalidInput, WrongStatus, did_you_mean
from worktray.model.items import Changes
from worktray.model.parsing.json_text import JsonText
from worktray.protocol.operations.attachments import Attach, Detach


def note_changes(ctx: Context, queue: QueueRow, items: Sequence[ItemState], changes: Changes) -> None:
    """Call it before the update. It compares with the old values, because writing the same ones is no change."""
    redo = None if changes.redo is UNSET else changes.redo
    _require_steps(ctx, items, redo)
    by_holder = changes.is_by_holder()
    concerned = items if ctx.caller.author_id else [item for item in items if item.has_progress]
    if concerned and changes.payload is not UNSET:
        differs = "number = ANY(:numbers) AND payload <> :payload"
        found = set(
            item_rows.numbers_where(ctx, differs, numbers=item_rows.numbers(concerned), payload=changes.payload)
        )
        changed = [item for item in concerned if item.number in found]
        if redo is None and not by_holder:
            _require_no_finished_steps(ctx, changed)
        four_eyes.note_author(ctx, changed)
        _note_change(ctx, queue, changed, "the payload changed", by_holder)
    if renamed := [item for item in concerned if changes.name not in (UNSET, item.name)]:
        four_eyes.note_author(ctx, renamed)
        _note_change(ctx, queue, renamed, "the name changed", by_holder)
    if redo:
        _run_again(ctx, queue, items, redo)


def note_file_change(ctx: Context, queue: QueueRow, item: ItemState, op: Attach | Detach) -> bool:
    """Call it before the change. Returns whether a robot may be relying on what it replaces or voids.

    Attaching the same content is no change, and no step can have read a new file.
    """
    _require_steps(ctx, [item], op.redo)
    is_relied_on = False
    if item.has_progress or ctx.caller.author_id or op.claim is None:
        is_same = ctx.db.value(
            "SELECT content = :content FROM files WHERE origin = :origin AND name = :name",
            content=op.content if isinstance(op, Attach) else b"",
            origin=item.origin,
            name=op.name,
        )
        if isinstance(op, Detach) or not is_same:
            four_eyes.note_author(ctx, [item])
            was_there = is_same is not None
            if was_there and op.claim is None and op.redo is None:
                _require_no_finished_steps(ctx, [item])
            is_relied_on = _note_change(ctx, queue, [item], f"the file {op.name} changed", op.claim is not None)
            is_relied_on |= was_there
    if op.redo:
        _run_again(ctx, queue, [item], op.redo)
    return is_relied_on or bool(op.redo)


def _require_steps(ctx: Context, items: Sequence[ItemState], redo: list[str] | None) -> None:
    """Checks `redo` before the correction drops the remembered steps, which it may name."""
    if redo:
        _require_known("redo", redo, {name for steps in step_rows.states(ctx, items).values() for name in steps})


def _require_no_finished_steps(ctx: Context, items: Sequence[ItemState]) -> None:
    """A result may come from the data that is corrected, so a person must say which steps run again."""
    if finished := step_rows.having(ctx, items, step_is(StepState.DONE)):
        item = next(item for item in items if item.origin in finished)
        raise InvalidInput(
            f"{item} has finished {step_rows.listed(finished[item.origin])}, so a correction needs redo: "
            "the steps to run again, or for none an empty list (--no-redo on the command line)."
        )


def _note_change(ctx: Context, queue: QueueRow, items: Sequence[ItemState], what: str, by_holder: bool) -> bool:
    """Returns whether the change took away something that a robot may be relying on."""
    items = [item for item in items if item.has_progress]
    if not items:
        return False
    outdating.mark_awaited_messages(ctx, items)
    drops_steps = not by_holder and bool(step_rows.having(ctx, items, step_is(StepState.REMEMBERED)))
    if not by_holder:
        step_rows.note_correction(ctx, items)
    return outdating.drop_approvals(ctx, queue, items, what) or drops_steps


def _run_again(ctx: Context, queue: QueueRow, items: Sequence[ItemState], names: list[str]) -> None:
    steps = step_rows.states(ctx, items)
    items = [item for item in items if not steps[item.origin].keys().isdisjoint(names)]
    step_rows.redo(ctx, [item.origin for item in items], names)
    turns.note_change(ctx, queue, [item for item in items if item.status in FINISHED])  # it may be in doubt no more
    history.record(ctx, items, history.REDO, ", ".join(names))
    audit.add_items(ctx, items, {item.number: ({}, {"redo": names}) for item in items})
    outdating.drop_approvals(ctx, queue, items, "steps are to run again")


def mark_done(ctx: Context, item: ItemState, results: Mapping[str, JsonText]) -> None:
    """Marks open steps as done, for a person who has checked that they took effect."""
    steps = step_rows.states(ctx, [item])[item.origin]
    _require_known("done", list(results), set(steps))
    shown = {}
    for name, result in results.items():
        if steps[name] in WITH_RESULT:
            raise WrongStatus(f"{item} has finished the step {name!r}, and its result stays. Only redo changes that.")
        step_rows.require_room_for_value(step_rows.bytes_of(ctx, item), result)
        step_rows.change(ctx, item, [name], StepState.DONE, result)
        as_stored, _ = redaction.shown_and_sealed(ctx, [item], result)  # which hides keys too
        (shown[name],) = redaction.hidden_in_values(ctx, item, JsonText(as_stored).value())
        history.record(ctx, [item], "step marked done", name, changes=({}, {"result": shown[name]}))
    audit.add_items(ctx, [item], {item.number: ({}, {"done": shown})})


def _require_known(argument: str, names: list[str], known: set[str]) -> None:
    for name in names:
        if name not in known:
            raise InvalidInput(f"{argument}: there is no step {name!r}.{did_you_mean(name, known)}")
