"""Pydantic models as JSON values. They are detected by duck typing, so that Pydantic is never imported."""

from typing import Any

import msgspec

from worktray.model.errors import InvalidInput


def is_model(kind: type) -> bool:
    return hasattr(kind, "model_validate_json")


def dump(model: Any) -> Any:
    """Serializes the model so that its class can validate the result."""
    _refuse_secrets(model.model_dump())
    return model.model_dump(mode="json", by_alias=True, round_trip=True)


def load(kind: Any, value: object) -> Any:
    """A `dec_hook` for msgspec."""
    if not is_model(kind):
        raise TypeError(f"JSON cannot hold a {kind.__name__}")
    return kind.model_validate_json(msgspec.json.encode(value))


def _refuse_secrets(value: object) -> None:
    if hasattr(value, "get_secret_value"):
        raise InvalidInput(f"it holds a {type(value).__name__}, which would be stored as asterisks. Give its value.")
    if isinstance(value, dict | list | tuple | set):
        for member in value.values() if isinstance(value, dict) else value:
            _refuse_secrets(member)
