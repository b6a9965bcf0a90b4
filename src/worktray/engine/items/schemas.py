"""Checking payloads and results against a queue's JSON Schemas, and answers against their forms."""

from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NoReturn

from worktray.engine.core.queue_rows import QueueRow
from worktray.model.errors import InvalidInput, shown
from worktray.model.parsing.json_text import decode

if TYPE_CHECKING:
    from jsonschema_rs import Validator


def compile_schema(schema: Any, setting: str) -> "Validator":
    import jsonschema_rs

    if not isinstance(schema, dict | bool):
        raise InvalidInput("a JSON Schema is a dictionary.", field=setting)
    try:
        return jsonschema_rs.validator_for(schema, retriever=_fetch_nothing, validate_formats=True)
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        raise InvalidInput(f"this is not a usable JSON Schema. {str(error).splitlines()[0]}", field=setting) from None


def _fetch_nothing(uri: str) -> NoReturn:
    raise ValueError("references to other documents are never fetched, so put them under $defs")


def checker(queue: QueueRow, field: str, as_row: bool = False) -> Callable[[str], None] | None:
    """The check for a `payload` or a `result` as JSON text, or None if the queue has no schema for it."""
    if queue.settings[f"{field}_schema"] is None:
        return None
    validator = _validator(queue.stored_settings, field)
    return lambda text: check(validator, text, None if as_row else field, f"the schema of {queue.name!r}")


def check(validator: "Validator", text: str, field: str | None, schema_name: str) -> None:
    """Raises `InvalidInput` if the JSON text breaks the schema. With no `field`, the text is a row of a file."""
    if found := first_violation(validator, text):
        path, reason = found
        place = f"{field}{_short(path)}" if field else f"column {shown(path.removeprefix('.'))}" if path else "it"
        raise InvalidInput(f"{place} breaks {schema_name}: {reason}")


def first_violation(validator: "Validator", text: str) -> tuple[str, str] | None:
    """Where the JSON text breaks the schema, such as `.lines[0]`, and why. None if it fits."""
    from jsonschema_rs import ValidationError

    try:
        validator.validate(decode(text.encode()))
    except ValidationError as error:
        path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in error.instance_path)
        return path, f"{_short(error.message)}."
    return None


def _short(text: str) -> str:
    """Cuts out the middle: the library's message starts with the whole value, and ends with what is wrong."""
    return text if len(text) <= 300 else f"{text[:100]} ... {text[-195:]}"


@lru_cache(maxsize=64)
def _validator(stored_settings: str, field: str) -> "Validator":
    return compile_schema(decode(stored_settings)[f"{field}_schema"], f"{field}_schema")
