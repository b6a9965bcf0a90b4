"""The inputs for a question's form, which is a JSON Schema. A value with no simpler input is entered as JSON."""

from typing import Any, NamedTuple

from worktray.engine.core import redaction
from worktray.engine.items import schemas
from worktray.model.errors import InvalidInput
from worktray.model.items import ItemData
from worktray.model.parsing.checked import NEEDS_A_NUMBER
from worktray.server.console import formats
from worktray.server.console.forms import Form, fingerprint

_MOST_FIELDS = 30


class AnswerField(NamedTuple):
    name: str
    key: str | None
    """Its key in the value, or None if it is the whole value."""
    schema: dict[str, Any]
    is_required: bool

    @property
    def label(self) -> str:
        words = self.schema.get("title") or formats.capital((self.key or "your answer").replace("_", " "))
        return formats.cut(words, 120) + ("" if self.is_required else " (optional)")

    @property
    def choices(self) -> dict[str, str]:
        """Maps each allowed value's JSON to its label."""
        if self.schema.get("type") == "boolean":
            return {"true": "Yes", "false": "No"}
        return {formats.compact(value): formats.plain(value) for value in self.schema.get("enum", ())}

    @property
    def kind(self) -> str:
        if self.choices:
            return "choice"
        if self.schema.get("type") == "string":
            return "date" if self.schema.get("format") == "date" else "text"
        return "number" if self.schema.get("type") in ("number", "integer") else "json"

    @property
    def default(self) -> str:
        if "default" not in self.schema:
            return ""
        return (formats.plain if self.kind in ("text", "date") else formats.compact)(self.schema["default"])


def of_item(item: ItemData) -> list[AnswerField]:
    form = item.question and item.question.form
    if not isinstance(form, dict) or not form:
        return []
    properties = form.get("properties")
    if not properties or len(properties) > _MOST_FIELDS:
        return [AnswerField(f"value-{item.number}", None, form, is_required=True)]
    return [
        AnswerField(
            f"value-{item.number}-{fingerprint(key)}",
            key,
            schema if isinstance(schema, dict) else {},
            key in form.get("required", ()),
        )
        for key, schema in properties.items()
    ]


def read(form: Form, item: ItemData) -> object:
    """The value that was entered. An optional field that is empty is left out."""
    if not (item.question and (fields := of_item(item))):
        return None
    entered = {field.key: _value(form, field) for field in fields if field.is_required or form.text(field.name).strip()}
    value = entered.get(None, entered)
    if redaction.MARKER not in formats.compact(item.question.form):  # otherwise only the engine has the real form
        _check(value, item.question.form, fields)
    return value


def _value(form: Form, field: AnswerField) -> object:
    text = form.text(field.name).strip()
    if not text:
        raise InvalidInput("fill this in to approve.", field=field.name)
    if field.kind in ("text", "date"):
        return text
    try:
        return form.json(field.name)
    except InvalidInput:
        if field.kind != "number":
            raise
        raise InvalidInput(NEEDS_A_NUMBER, field=field.name) from None


def _check(value: object, schema: object, fields: list[AnswerField]) -> None:
    """Names the input whose value breaks the form, so that the page can mark it. The engine reports any other fault."""
    if found := schemas.first_violation(schemas.compile_schema(schema, "form"), formats.compact(value)):
        path, reason = found
        for field in fields:
            if field.key is None or path == f".{field.key}":
                raise InvalidInput(reason, field=field.name)
