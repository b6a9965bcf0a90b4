"""Steps are recorded before and after their work. One that a robot died in runs again only if a person says so."""

from worktray.engine.core import history, item_rows, phrases
from worktray.engine.core.context import Context, handles
from worktray.engine.core.item_rows import ItemState
from worktray.engine.items import catch_up, holding
from worktray.engine.questions.progress_rows import StepState
from worktray.engine.steps import step_rows
from worktray.model.errors import WrongStatus
from worktray.model.parsing.json_text import NULL
from worktray.model.progress import Step
from worktray.protocol.operations.steps import BeginStep, FailStep, FinishStep, OnStep


def _held_step(ctx: Context, op: OnStep, report: str) -> tuple[ItemState, str | None, str]:
    """The item, and the step's state and result."""
    queue, item = catch_up.item(ctx, op.id)
    # Before a step begins, no work is at risk of being repeated, so a person's retry need not give way.
    if op.claim is None or not holding.may_go_on(ctx, queue, item, op.claim, has_begun=not isinstance(op, BeginStep)):
        holding.refuse(ctx, item, op.claim, report)
    state, result = step_rows.read(ctx, item, op.name, is_holder=True)
    return item, state, result or NULL


def answer_again(ctx: Context, op: OnStep, first: Step) -> Step | None:
    """The answer to a call that is sent again, or None if its item has been deleted."""
    if not first.done:
        # During the outage a person may have settled the item, or had another robot do the step.
        _held_step(ctx, op, f"begin the step {op.name!r}")
        return first
    is_the_item, key = phrases.naming(op.id)
    for item in item_rows.states(ctx, is_the_item, item=key):
        _, result = step_rows.read(ctx, item, op.name, is_holder=item.is_claimed and item.claim == op.claim)
        return Step(True, ctx.read_json(result or NULL))
    return None


@handles(BeginStep)
def begin(ctx: Context, op: BeginStep) -> Step:
    item, state, result = _held_step(ctx, op, f"begin the step {op.name!r}")
    if state == StepState.DONE:
        return Step(True, ctx.read_json(result))
    if state == StepState.OPEN:
        raise WrongStatus(f"{item} began the step {op.name!r} before, and never finished it.")
    if state is None:
        step_rows.require_room_for_name(ctx, item, "steps")
    ctx.db.run(
        f"""
        INSERT INTO steps (origin, name, state, begun_at) VALUES (:origin, :name, '{StepState.OPEN}', :now)
        ON CONFLICT (origin, name) DO UPDATE SET state = excluded.state, begun_at = excluded.begun_at
        """,
        origin=item.origin,
        name=op.name,
    )
    item_rows.mark_progress(ctx, item)
    return Step(False)


@handles(FinishStep)
def finish(ctx: Context, op: FinishStep) -> Step:
    item, state, result = _held_step(ctx, op, f"the step {op.name!r} is done, with the result {op.result}")
    if state == StepState.DONE:
        return Step(True, ctx.read_json(result))
    if state is None:
        raise WrongStatus(f"{item} has not begun the step {op.name!r}.")
    step_rows.require_room_for_value(ctx, item, op.result)
    step_rows.change(ctx, item, [op.name], StepState.DONE, op.result)
    history.record(ctx, [item], "step done", op.name)
    return Step(True, op.result.value())


@handles(FailStep)
def fail(ctx: Context, op: FailStep) -> None:
    item, state, _ = _held_step(ctx, op, f"the step {op.name!r} failed")
    if state == StepState.OPEN:
        step_rows.change(ctx, item, [op.name], StepState.NOT_DONE)
        history.record(ctx, [item], "step failed", op.name)
