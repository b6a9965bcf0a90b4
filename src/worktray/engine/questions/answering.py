"""A program answers a message, or a person decides on an approval. The first answer counts."""

from worktray.engine.audit import audit
from worktray.engine.core import history, item_rows, redaction
from worktray.engine.core.context import Context, handles
from worktray.engine.core.item_rows import ItemState
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.items import catch_up, consequences, editing
from worktray.engine.questions import forms, four_eyes, question_rows, what_changed
from worktray.engine.questions.progress_rows import QuestionState
from worktray.engine.questions.question_rows import QuestionRow
from worktray.engine.steps import step_rows
from worktray.model.enums import FINISHED, Status
from worktray.model.errors import NotAllowed, WrongStatus, shown
from worktray.model.items import ItemData
from worktray.model.parsing.json_text import NULL, JsonText
from worktray.model.parsing.times import utc_text
from worktray.protocol.operations.questions import Approve, Decision, Reject, SendAnswer

_QUOTED_CHARACTERS = 200


@handles(SendAnswer)
def answer(ctx: Context, op: SendAnswer) -> ItemData:
    queue, addressed = catch_up.item(ctx, op.id)
    # The sender knows the item that it added, and need not know of its retries.
    (item,) = item_rows.lock_last_attempts(ctx, [addressed.origin]) if addressed.retried_as else [addressed]
    if any(each.is_approval and each.name == op.name for each in question_rows.open_ones(ctx, [item])):
        raise WrongStatus(f"{item} waits for the approval {op.name!r}, which no answer can give. Approve or reject it.")
    question = question_rows.latest_message(ctx, item, op.name)
    if question and question.state == QuestionState.OPEN:
        _accept(ctx, queue, item, question, op, "answered")
    elif question and _is_decided(question, item):
        raise _already_closed(item, question)
    else:
        _store_early_answer(ctx, item, op)
    four_eyes.note_author(ctx, [item])
    return item_rows.read(ctx, addressed.number)


def _is_decided(question: QuestionRow, item: ItemState) -> bool:
    """A timed-out question stops counting as decided once the item is retried, because the retry will ask again."""
    has_answer = question.state in (QuestionState.EARLY, QuestionState.ANSWERED)
    return has_answer or (question.state == QuestionState.TIMED_OUT and item.status in FINISHED)


def _store_early_answer(ctx: Context, item: ItemState, op: SendAnswer) -> None:
    if item.status == Status.SUCCESS:
        raise WrongStatus(f"{item} has succeeded, so it will not ask for {op.name!r}.")
    early = f"SELECT count(*) FROM questions WHERE origin = :origin AND state = '{QuestionState.EARLY}'"
    step_rows.require_room_for_name(item, "questions", ctx.db.value(early, origin=item.origin))
    step_rows.require_room_for_value(step_rows.bytes_of(ctx, item), op.value)
    given = {"value": op.value, "answered_by": ctx.caller.who, "answered_at": ctx.db.now()}
    question_rows.add(ctx, item, op.name, QuestionState.EARLY, note=redaction.hidden(ctx, [item], op.note), **given)
    _record(ctx, item, "answered early", op.name, op.value, op.note)


def _accept(
    ctx: Context, queue: QueueRow, item: ItemState, question: QuestionRow, op: SendAnswer | Approve, action: str
) -> None:
    if sealed := forms.accept(ctx, item, question, op.value):
        question_rows.change(ctx, question, sealed_value=sealed)
    step_rows.require_room_for_value(step_rows.bytes_of(ctx, item), op.value)
    question_rows.close(ctx, [item], QuestionState.ANSWERED, value=op.value, by=ctx.caller.who, note=op.note)
    _record(ctx, item, action, question.name, op.value, op.note, question.text)
    question_rows.resume(ctx, queue, [item])


@handles(Approve)
def approve(ctx: Context, op: Approve) -> ItemData:
    queue, item, question = _approval_to_decide(ctx, op)
    four_eyes.require_somebody_else(ctx, item)
    if op.version is None and (question.other_values or question_rows.has_asked_before(ctx, queue.name, item)):
        why = "A file has other values for it" if question.other_values else "It has asked before"
        raise WrongStatus(
            f"{item} was not approved. {why}, so what you saw may be out of date. It now asks {shown(question.text)}. "
            f"Look at it, and approve with its version, which is {question.version}."
        )
    what_changed.keep_what_was_seen(ctx, item, question)
    _accept(ctx, queue, item, question, op, "approved")
    return item_rows.read(ctx, item.number)


@handles(Reject)
def reject(ctx: Context, op: Reject) -> ItemData:
    queue, item, question = _approval_to_decide(ctx, op)
    what_changed.keep_what_was_seen(ctx, item, question)
    question_rows.close(ctx, [item], QuestionState.REJECTED, by=ctx.caller.who, note=op.note)
    _record(ctx, item, history.REJECTED, question.name, NULL, op.note, question.text)
    outcome = consequences.Outcome(status=Status.FAILED_BUSINESS, error=f"Rejected: {op.note}", forced=True)
    consequences.end(ctx, queue, [item], outcome)
    return item_rows.read(ctx, item.number)


def _approval_to_decide(ctx: Context, op: Decision) -> tuple[QueueRow, ItemState, QuestionRow]:
    """Returns the open approval. Raises if the caller may not decide on it, or saw an outdated version."""
    principal = ctx.caller.principal
    if principal and not principal.groups:
        raise NotAllowed(f"Approving and rejecting need a group, and {principal.name!r} has none.")
    queue, item = catch_up.item(ctx, op.id)
    seen = question_rows.latest_approval(ctx, item, op.version)
    question = seen or question_rows.latest_approval(ctx, item)
    if question is None:
        raise WrongStatus(f"{item} is {item.status}, and has asked for no approval.")
    if principal and question.approvers not in ctx.caller.in_queue(queue.name).groups:
        raise NotAllowed(f"{item} asks the group {question.approvers!r}, and {principal.name!r} is not in it.")
    if question.state != QuestionState.OPEN:
        raise _already_closed(item, question)
    if seen is None:
        raise WrongStatus(f"{item} has changed since you looked at it, so nothing was decided. Look at it again.")
    editing.require_last(item)
    return queue, item, question


def _record(
    ctx: Context, item: ItemState, action: str, name: str, value: JsonText, note: str | None, text: str | None = None
) -> None:
    history.record(ctx, [item], action, _describe(name, value, note))
    asked = {"question": name, "asked": text} if text else {"question": name}
    audit.add_items(ctx, [item], {item.number: ({}, asked | {"value": value.value()})})


def _already_closed(item: ItemState, question: QuestionRow) -> WrongStatus:
    when = f"at {utc_text(question.answered_at or 0)}"
    given = _describe(f"by {question.answered_by} {when}", question.value or NULL, question.note)
    match question.state:
        case QuestionState.REJECTED:
            outcome = f"was rejected {given}"
        case QuestionState.WITHDRAWN:
            outcome = f"was withdrawn {when}" + (f", because {question.note}" if question.note else "")
        case QuestionState.VOID:
            outcome = f"was approved {given}, and that has since become void"
        case _ if question.answered_by is None:
            outcome = f"timed out {when}"
        case _:
            outcome = f"was {'approved' if question.is_approval else 'answered'} {given}"
    return WrongStatus(f"{item}: the {question} {outcome.removesuffix('.')}.")


def _describe(subject: str, value: str, note: str | None) -> str:
    quoted = value if len(value) <= _QUOTED_CHARACTERS else f"{value[:_QUOTED_CHARACTERS]}..."
    return subject + ("" if value == NULL else f", with {quoted}") + (f": {note}" if note else "")
