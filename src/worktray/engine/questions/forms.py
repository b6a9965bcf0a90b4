"""A question's form. People see it with the item's secret hidden, and answers are checked against the real one."""

from functools import partial
from typing import Any

from worktray.engine.core import cipher, redaction
from worktray.engine.core.context import Context
from worktray.engine.core.item_rows import ItemState
from worktray.engine.items import schemas
from worktray.engine.questions.question_rows import QuestionRow
from worktray.model.errors import InvalidInput
from worktray.model.parsing.digits import decode_stored
from worktray.model.parsing.json_text import JsonText, decode
from worktray.protocol import wire


def columns(ctx: Context, item: ItemState, form: JsonText | None) -> dict[str, str | None]:
    """The form's columns in `questions`."""
    if form is None:
        return {"form": None}
    given = decode_stored(form.encode())
    (shown,) = redaction.hidden_in_values(ctx, item, given)
    return {"form": form} if shown == given else {"form": wire.encode(shown).decode(), "sealed_form": cipher.seal(form)}


def check(ctx: Context, item: ItemState, name: str, form: str | None, value: str) -> None:
    if form is not None:
        redaction.check_without_leak(ctx, item, partial(_check, name, value), form, by_caller=False)


def _check(name: str, value: str, form: str) -> None:
    schemas.check(schemas.compile_schema(decode(form.encode()), "form"), value, "value", f"the form of {name!r}")


def accept(ctx: Context, item: ItemState, question: QuestionRow, value: str) -> str | None:
    """Checks an answer. If it took a hidden default or choice, returns the value that the robot gets, encrypted."""
    if not (question.form and question.sealed_form):
        check(ctx, item, question.name, question.form, value)
        return None
    form, given = cipher.unseal(question.sealed_form).decode(), decode_stored(value.encode())
    meant = _unhidden(given, decode_stored(question.form), decode_stored(form))
    text = wire.encode(meant).decode()
    if redaction.MARKER in text:
        raise InvalidInput(f"{redaction.MARKER} stands for a hidden value. Give the value in full.", field="value")
    try:
        _check(question.name, text, form)
    except InvalidInput:
        redaction.raise_redacted_error(partial(_check, question.name, value), question.form)
    return None if meant == given else cipher.seal(text)


def _unhidden(value: Any, shown: Any, real: Any) -> Any:
    """Replaces each part of the value that equals a hidden default or choice of the form with the real one."""
    if not isinstance(shown, dict):
        return value
    offered = [(shown[key], real[key]) for key in ("default", "const") if key in shown]
    offered += zip(shown.get("enum", ()), real.get("enum", ()), strict=True)
    meant = [each for seen, each in offered if seen == value and seen != each]
    if meant and meant.count(meant[0]) == len(meant):  # two hidden choices look alike, so neither is assumed
        return meant[0]
    if isinstance(value, dict) and "properties" in shown:
        parts = shown["properties"], real["properties"]
        return {key: _unhidden(member, *(each.get(key) for each in parts)) for key, member in value.items()}
    return value
