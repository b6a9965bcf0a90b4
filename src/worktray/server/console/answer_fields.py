"""The inputs for a question's form, which is a JSON Schema. A value with no simpler input is entered as JSON."""

import re
from typing import Any, NamedTuple

from worktray.model.errors import InvalidInput
from worktray.model.items import ItemData
from worktray.server.console import formats
from worktray.server.console.forms import Form, fingerprint

_MOST_FIELDS = 30
_BROKEN_FORM = re.compile(r"value(.*?) breaks the form of .*?: (.*)", re.DOTALL)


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


def read(form: Form, fields: list[AnswerField]) -> object:
    """The value that was entered. An optional field that is empty is left out."""
    entered = {field.key: _value(form, field) for field in fields if field.is_required or form.text(field.name).strip()}
    return entered.get(None, entered) if fields else None


def _value(form: Form, field: AnswerField) -> object:
    text = form.text(field.name).strip()
    if not text:
        raise InvalidInput(f"{field.name}: fill this in to approve.")
    if field.kind in ("text", "date"):
        return text
    try:
        return form.json(field.name)
    except InvalidInput:
        if field.kind != "number":
            raise
        raise InvalidInput(f"{field.name}: this needs a number. Write decimals with a point, such as 1.5.") from None


def at_its_field(error: InvalidInput, fields: list[AnswerField]) -> InvalidInput:
    """The engine's error about the value, reworded so that the page marks the input."""
    if broken := _BROKEN_FORM.fullmatch(str(error)):
        for field in fields:
            if field.key is None or broken[1] == f".{field.key}":
                return InvalidInput(f"{field.name}: {broken[2]}")
    return error
