"""A step is recorded before and after its work. An open one runs again only if a person or a check says so."""

from worktray.engine.core import history, item_rows, phrases
from worktray.engine.core.context import Context, handles
from worktray.engine.core.item_rows import ItemState
from worktray.engine.evidence import logs
from worktray.engine.items import catch_up, holding
from worktray.engine.questions import four_eyes, question_rows
from worktray.engine.questions.progress_rows import WITH_RESULT, StepState
from worktray.engine.steps import open_steps, step_rows
from worktray.engine.steps.step_rows import StepRow
from worktray.model.enums import Status
from worktray.model.errors import InvalidInput, WrongStatus
from worktray.model.progress import Step
from worktray.protocol.operations.steps import BeginStep, FailStep, FinishStep, OnStep
from worktray.storage.base import Reply


def _held_step(ctx: Context, op: OnStep, report: str) -> tuple[ItemState, StepRow]:
    replies: list[Reply] = []

    def send_query() -> None:
        replies.append(step_rows.send_query(ctx, op.id, op.name))

    queue, item = catch_up.item(ctx, op.id, send_query)
    has_lapsed = item.status != Status.IN_PROGRESS
    # Before a step begins, no work is at risk of being repeated, so a person's retry need not give way.
    is_safe_to_repeat = isinstance(op, BeginStep) or (isinstance(op, FinishStep) and op.remember)
    if op.claim is None or not holding.may_go_on(ctx, queue, item, op.claim, has_begun=not is_safe_to_repeat):
        holding.refuse(ctx, item, op.claim, report)
    if ctx.caller.is_operator and question_rows.latest_approval(ctx, item):
        four_eyes.refuse_operator(ctx, "run a step of an item that has asked for an approval")
    logs.store_one(ctx, queue, item, op.log)
    if has_lapsed:  # resuming the item may have reopened its steps
        send_query()
    return item, step_rows.read(ctx, item, replies[-1], is_holder=True)


def answer_again(ctx: Context, op: OnStep, first: Step) -> Step | None:
    """The answer to a call that is sent again, or None if its item has been deleted."""
    if not first.done:
        # During the outage a person may have settled the item, or had another robot do the step.
        _held_step(ctx, op, f"begin the step {op.name!r}")
        return first
    is_the_item, key = phrases.naming(op.id)
    for item in item_rows.states(ctx, is_the_item, item=key):
        is_holder = item.is_claimed_with(op.claim)
        step = step_rows.read(ctx, item, step_rows.send_query(ctx, op.id, op.name), is_holder)
        if step.state in WITH_RESULT:
            return _done(ctx, step)
        _held_step(ctx, op, f"get the step {op.name!r}")  # a correction has dropped it, and taken the item away
    return None


@handles(BeginStep)
def begin(ctx: Context, op: BeginStep) -> Step:
    item, step = _held_step(ctx, op, f"begin the step {op.name!r}")
    if step.state in WITH_RESULT:
        return _stored_result(ctx, item, op.name, step)
    if step.state == StepState.OPEN:
        if step.is_own or step.check_at is None or not op.check:
            raise _still_open(item, op.name)
        return Step(False, check_in=max(step.check_at - ctx.db.now(), 0))
    if op.remember:
        return Step(False)
    # This may be an open step of an earlier run, which new code has renamed. One that this run has checked is not.
    if step.has_other_open and not step.is_own and (earlier := open_steps.of_item(ctx, item).of_earlier_runs):
        raise WrongStatus(
            f"{item} cannot begin {op.name!r}, since an earlier run left {step_rows.listed(earlier)} open."
        )
    _start(ctx, item, op.name, step, has_check=op.check)
    return Step(False)


@handles(FinishStep)
def finish(ctx: Context, op: FinishStep) -> Step:
    item, step = _held_step(ctx, op, f"the step {op.name!r} is done, with the result {op.result}")
    if step.state in WITH_RESULT:
        if op.remember:
            return _stored_result(ctx, item, op.name, step)
        return _done(ctx, step)
    step_rows.require_room_for_value(step.stored_bytes, op.result)
    if op.remember:
        if step.state == StepState.OPEN:
            raise _still_open(item, op.name)
        _start(ctx, item, op.name, step, has_check=False)
        state, action = StepState.REMEMBERED, "step remembered"
    elif step.state is None:
        raise WrongStatus(f"{item} has not begun the step {op.name!r}.")
    else:
        state, action = StepState.DONE, "check found it done" if _is_check(ctx, item, op.name, step) else "step done"
    step_rows.change(ctx, item, [op.name], state, op.result)
    history.record(ctx, [item], action, op.name)
    return Step(True, op.result.value())


@handles(FailStep)
def fail(ctx: Context, op: FailStep) -> None:
    item, step = _held_step(ctx, op, f"the step {op.name!r} failed")
    if step.state == StepState.OPEN:
        action = "check found it not done" if _is_check(ctx, item, op.name, step) else "step failed"
        step_rows.change(ctx, item, [op.name], StepState.NOT_DONE)
        history.record(ctx, [item], action, op.name)


def _start(ctx: Context, item: ItemState, name: str, step: StepRow, has_check: bool) -> None:
    if step.state is None:
        step_rows.require_room_for_name(item, "steps", step.steps)
    ctx.db.run(
        f"""
        INSERT INTO steps (origin, name, state, begun_at, claim, has_check)
        VALUES (:origin, :name, '{StepState.OPEN}', :now, :claim, :has_check)
        ON CONFLICT (origin, name) DO UPDATE SET state = excluded.state, begun_at = excluded.begun_at,
            claim = excluded.claim, has_check = excluded.has_check, check_at = NULL
        """,
        origin=item.origin,
        name=name,
        claim=item.claim,
        has_check=has_check,
    )
    item_rows.mark_progress(ctx, item)


def _stored_result(ctx: Context, item: ItemState, name: str, step: StepRow) -> Step:
    """A run gets each result once. Otherwise a loop over three payments would make one, and report three."""
    if step.is_own:
        raise InvalidInput(
            f"name: this run has already got the result of the step {name!r}. "
            "Keep that result, or give each piece of work a name of its own, such as one with its line's number."
        )
    step_rows.claim(ctx, item, name)
    return _done(ctx, step)


def _done(ctx: Context, step: StepRow) -> Step:
    return Step(True, ctx.read_json(step.result or "null"))


def _is_check(ctx: Context, item: ItemState, name: str, step: StepRow) -> bool:
    """Whether this report is on a step that an earlier run left open. Only a check that is due may make one."""
    if step.is_own or step.state != StepState.OPEN:
        return False
    if step.check_at is None or step.check_at > ctx.db.now():
        raise _still_open(item, name)
    step_rows.claim(ctx, item, name)
    return True


def _still_open(item: ItemState, name: str) -> WrongStatus:
    return WrongStatus(f"{item} began the step {name!r} before, and never finished it.")
