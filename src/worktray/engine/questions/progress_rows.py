"""Reading the questions and steps of items. They are kept by origin, so all attempts of an item share them."""

from enum import StrEnum
from typing import Any

from worktray.engine.core import cipher
from worktray.engine.core.context import Context
from worktray.engine.core.phrases import ORIGIN, any_row
from worktray.model.enums import Status
from worktray.model.items import ItemData
from worktray.model.parsing.times import to_datetime, to_datetime_or_none
from worktray.model.progress import Answer, EarlierDecision, OtherValues, Question
from worktray.protocol import wire
from worktray.storage.base import Reply, Row

NO_GROUP = ""
"""The `approvers` of a question that waits for a message instead of an approval."""


class QuestionState(StrEnum):
    EARLY = "early"
    """An answer whose question has not been asked yet."""
    OPEN = "open"
    ANSWERED = "answered"
    REJECTED = "rejected"
    TIMED_OUT = "timed_out"
    WITHDRAWN = "withdrawn"
    """Closed without an answer, because the item was corrected, or a person changed its status."""
    VOID = "void"
    """It was answered, and the answer no longer counts."""


class StepState(StrEnum):
    OPEN = "open"
    DONE = "done"
    NOT_DONE = "not_done"
    TO_REDO = "to_redo"
    """It was open, and a person has found that it did not take effect."""
    REMEMBERED = "remembered"
    """Done, and safe to repeat."""


WITH_RESULT = (StepState.DONE, StepState.REMEMBERED)


def step_is(*states: StepState) -> str:
    """SQL on `steps`."""
    listed = ", ".join(f"'{state}'" for state in states)
    return f"state IN ({listed})"


STEP_IS_OPEN = step_is(StepState.OPEN)
MAY_BE_DONE = f"{step_is(StepState.DONE, StepState.OPEN)} OR was_done"
"""SQL on `steps`: it may have taken effect. `was_done` covers a finished step that a person wants run again."""

_SEALED_RESULTS = "SELECT name, sealed FROM steps WHERE origin = :origin AND sealed IS NOT NULL"
_SEALED_ANSWERS = (
    "SELECT name, approvers, sealed_value FROM questions WHERE origin = :origin AND sealed_value IS NOT NULL"
)


def has_step(condition: str) -> str:
    """SQL on `items`: whether the item has such a step."""
    its_steps = f"steps WHERE steps.origin = coalesce(items.origin, items.number) AND ({condition})"
    return f"(has_progress AND {any_row(its_steps)})"


def has_question(condition: str = "TRUE") -> str:
    """SQL on `items`: whether the item has such a question, open or not."""
    return any_row(f"questions WHERE questions.origin = coalesce(items.origin, items.number) AND {condition}")


IS_IN_DOUBT = f"(status IN ('failed_application', 'failed_business') AND NOT settled AND {has_step(STEP_IS_OPEN)})"
"""SQL on last attempts: it failed with an open step. It may have been done, so it counts as abandoned."""
COUNTS_AS = f"CASE WHEN {IS_IN_DOUBT} THEN 'abandoned' ELSE status END"
"""SQL for the status that a last attempt counts as."""


def stored_bytes(origin: str) -> str:
    """SQL for the size of all the results and answers of one item. `origin` is SQL too."""
    return " + ".join(
        f"(SELECT coalesce(sum(octet_length({column})), 0) FROM {table} WHERE {table}.origin = {origin})"
        for table, column in (("steps", "result"), ("questions", "value"))
    )


def send_queries(ctx: Context, origins: list[int]) -> tuple[Reply, Reply]:
    # Early answers are left out: a robot that saw one would never ask, so its form would never be checked.
    questions = f"""
        SELECT origin, name, approvers, state, value, answered_by, answered_at, note,
            text, form, asked_at, timeout_at, changed_at, version, earlier, other_values
        FROM questions WHERE origin = ANY(:origins) AND state IN ('{QuestionState.OPEN}', '{QuestionState.ANSWERED}')
        ORDER BY answered_at, version
    """
    steps = """
        SELECT origin, name, state, result, has_check FROM steps WHERE origin = ANY(:origins) ORDER BY begun_at, name
    """
    return ctx.db.run(questions, origins=origins), ctx.db.run(steps, origins=origins)


def fill_in(
    ctx: Context, attempts_by_origin: dict[int, list[ItemData]], replies: tuple[Reply, Reply] | None = None
) -> None:
    """Gives the items their `Progress` fields. `replies` are from `send_queries`, if that was called already."""
    questions, steps = replies or send_queries(ctx, list(attempts_by_origin))
    _fill_in_questions(ctx, attempts_by_origin, questions.rows)
    for origin, name, state, result, has_check in steps.rows:
        for item in attempts_by_origin[origin]:
            if state in WITH_RESULT:
                item.steps[name] = ctx.read_json(result)
                if state == StepState.REMEMBERED:
                    item.remembered_steps.append(name)
            elif state == StepState.OPEN:
                item.open_steps.append(name)
                if has_check:
                    item.steps_to_check.append(name)


def _fill_in_questions(ctx: Context, attempts_by_origin: dict[int, list[ItemData]], rows: list[Row]) -> None:
    for origin, name, group, state, value, by, at, note, *asked in rows:
        for item in attempts_by_origin[origin]:
            if state == QuestionState.ANSWERED:
                answers = item.answers if group == NO_GROUP else item.approvals
                answers[name] = Answer(ctx.read_json(value), by, to_datetime(at), note)
            elif item.status == Status.POSTPONED:  # not an earlier attempt
                item.question = _question(ctx, name, group, asked)


def _question(ctx: Context, name: str, group: str, columns: list[Any]) -> Question:
    text, form, asked_at, timeout_at, changed_at, version, earlier, other_values = columns
    return Question(
        name,
        group or None,
        text,
        form and ctx.read_json(form),
        to_datetime(asked_at),
        to_datetime_or_none(timeout_at),
        to_datetime_or_none(changed_at),
        version,
        earlier and wire.decoder(EarlierDecision, ctx.caller.keeps_digits).decode(earlier),
        other_values and wire.decoder(OtherValues, ctx.caller.keeps_digits).decode(other_values),
    )


def unhide(ctx: Context, item: ItemData) -> None:
    """Gives the item's holder the results and answers in which everybody else reads `[secret]`."""
    if not (item.result or item.steps or item.answers or item.approvals):
        return
    its_row = f"SELECT {ORIGIN}, sealed_result FROM items WHERE number = :number"
    origin, sealed = next(iter(ctx.db.rows(its_row, number=item.number)), (0, None))  # it may be deleted by now
    if sealed:
        item.result = ctx.read_json(cipher.unseal(sealed))
    for name, result in ctx.db.rows(_SEALED_RESULTS, origin=origin) if item.steps else ():
        item.steps[name] = ctx.read_json(cipher.unseal(result))
    for name, group, value in ctx.db.rows(_SEALED_ANSWERS, origin=origin) if item.answers or item.approvals else ():
        (item.answers if group == NO_GROUP else item.approvals)[name].value = ctx.read_json(cipher.unseal(value))
