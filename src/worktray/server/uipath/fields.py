"""Reading Orchestrator's request bodies."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, TypeVar

from worktray.model.enums import Priority
from worktray.model.errors import InvalidInput, shown
from worktray.model.items import NewItem
from worktray.model.parsing.checked import parse_argument
from worktray.model.parsing.json_text import JsonText, parse_json
from worktray.model.parsing.text import parse_label, parse_text
from worktray.model.parsing.times import When, parse_time

Value = TypeVar("Value")
New = TypeVar("New", bound=NewItem)

_REFERENCE_LENGTH = 128
_NO_CONTENT = JsonText("{}")


class Fields:
    """A JSON object with case-insensitive keys. Null counts as missing."""

    def __init__(self, given: object) -> None:
        self._values = {name.lower(): value for name, value in _object(given).items() if value is not None}

    def get(self, name: str, parse: Callable[[Any], Value]) -> Value | None:
        value = self._values.get(name.lower())
        return None if value is None else parse_argument(name, parse, value)

    def need(self, name: str, parse: Callable[[Any], Value]) -> Value:
        if (value := self.get(name, parse)) is None:
            raise InvalidInput(f"{name} is missing.")
        return value


def new_item(fields: Fields, kind: Callable[..., New], **more: str | int) -> New:
    return kind(
        payload=fields.get("SpecificContent", parse_content) or _NO_CONTENT,
        name=fields.get("Reference", parse_reference),
        priority=fields.get("Priority", Priority.parse),
        stage=fields.get("Progress", parse_label),
        deadline=fields.get("DueDate", parse_date),
        not_before=fields.get("DeferDate", parse_date),
        **more,
    )


def _object(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InvalidInput(f"{shown(value)} is not a JSON object.")
    return value


def parse_content(value: object) -> JsonText:
    """A key such as `Amount@odata.type` only declares the type of another."""
    return parse_json({key: each for key, each in _object(value).items() if not key.endswith("@odata.type")})


def parse_reference(value: object) -> str | None:
    reference = parse_label(value)
    return reference and parse_text(reference, _REFERENCE_LENGTH)


def parse_flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise InvalidInput(f"{shown(value)} is neither true nor false.")
    return value


def parse_moment(value: object) -> datetime:
    try:
        moment = datetime.fromisoformat(parse_text(value))
    except ValueError:
        raise InvalidInput(f"{shown(value)} is not a time in ISO 8601, such as 2027-02-28T10:00:00Z.") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def parse_date(value: object) -> When:
    return parse_time(parse_moment(value))


def one_of(*words: str) -> Callable[[object], str]:
    """Reads one of the words, in any letter case."""
    by_lower = {word.lower(): word for word in words}

    def parse(value: object) -> str:
        if not isinstance(value, str) or value.lower() not in by_lower:
            raise InvalidInput(f"{shown(value)} is not supported. Use one of {', '.join(words)}.")
        return by_lower[value.lower()]

    return parse
