"""Asking a question, which postpones the held item until it is answered."""

from msgspec import UNSET

from worktray.engine.core import history, item_rows, redaction, status
from worktray.engine.core.context import Context, handles
from worktray.engine.core.item_rows import ItemState
from worktray.engine.evidence import logs
from worktray.engine.items import catch_up, consequences, holding, schemas
from worktray.engine.notifications import events
from worktray.engine.questions import forms, four_eyes, question_rows, what_changed
from worktray.engine.questions.progress_rows import NO_GROUP, QuestionState
from worktray.engine.steps import open_steps
from worktray.model.enums import Status
from worktray.model.errors import InvalidInput
from worktray.model.items import ItemData
from worktray.model.notifications import EventType
from worktray.protocol.operations.questions import Ask, AskApproval


@handles(Ask, AskApproval)
def ask(ctx: Context, op: Ask | AskApproval) -> ItemData:
    queue, item = catch_up.item(ctx, op.id)
    ctx.is_guessing = ctx.memory is not None
    said = f"{op.name}, of {op.of}: {op.text}" if isinstance(op, AskApproval) else op.name
    event = (history.ASKED, False, history.stored_note(ctx, [item], said))
    if op.claim and op.claim != item.claim and event in history.under_claim(ctx, item, op.claim):
        return item_rows.read(ctx, item.number)  # the call was sent again
    if not holding.may_end(ctx, item, op.claim, is_done=False):
        holding.refuse(ctx, item, op.claim, f"{history.ASKED} {said}")
    if isinstance(op, AskApproval):
        four_eyes.refuse_operator(ctx, "ask for an approval")
    if op.form is not None:
        schemas.compile_schema(op.form.value(), "form")
    open_steps.require_none(ctx, item)
    logs.store_one(ctx, queue, item, op.log)
    if item.has_progress:
        _void_earlier_answer(ctx, item, op)
    four_eyes.note_author(ctx, [item])  # whoever asks chooses the text, the group, the form or the default
    outcome = consequences.Outcome(status=Status.POSTPONED, asks=True, note=said, claim=op.claim)
    consequences.end(ctx, queue, [item], outcome)
    if isinstance(op, Ask) and item.has_progress and _accept_early_answer(ctx, item, op):
        question_rows.resume(ctx, queue, [item])
    else:
        _open_question(ctx, item, op, queue.now)
        of = op.of if isinstance(op, AskApproval) else None
        events.tell(ctx, queue, EventType.ASKING, [events.about(item) | {"question": op.name, "of": of}])
    read = item_rows.read_later(ctx, "number = :number", [item.origin], number=item.number)
    ctx.commit_early()
    return read()[0]


def _void_earlier_answer(ctx: Context, item: ItemState, op: Ask | AskApproval) -> None:
    """Asking again under the same name voids the earlier answer."""
    is_same_kind = f"approvers {'<>' if isinstance(op, AskApproval) else '='} '{NO_GROUP}'"
    question_rows.void(ctx, [item.origin], f"name = :name AND {is_same_kind}", name=op.name)


def _accept_early_answer(ctx: Context, item: ItemState, op: Ask) -> bool:
    early = question_rows.latest_message(ctx, item, op.name)
    if early is None or early.state != QuestionState.EARLY or early.value is None:
        return False
    try:
        forms.check(ctx, item, op.name, op.form, early.value)
    except InvalidInput as error:
        question_rows.change(ctx, early, state=QuestionState.VOID)
        history.record(ctx, [item], "early answer dropped", str(error))
        return False
    question_rows.change(ctx, early, state=QuestionState.ANSWERED)
    return True


def _open_question(ctx: Context, item: ItemState, op: Ask | AskApproval, now: float) -> None:
    """Stores the question, and blocks the item until it is answered or times out."""
    timeout_at = None if op.timeout is None else now + op.timeout
    columns: dict[str, object] = {**forms.columns(ctx, item, op.form), "asked_at": now, "timeout_at": timeout_at}
    if isinstance(op, AskApproval):
        columns |= {
            "approvers": op.of,
            "text": redaction.hidden(ctx, [item], op.text),
            "earlier": what_changed.earlier_decision(ctx, item, op.name) if item.has_progress else None,
            "other_values": what_changed.other_values(ctx, item),
        }
    elif op.default is not UNSET:
        columns["fallback"] = op.default
    question_rows.add(ctx, item, op.name, QuestionState.OPEN, **columns)
    status.wait_for_answer(ctx, item, timeout_at)
