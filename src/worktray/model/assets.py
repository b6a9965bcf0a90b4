"""Assets: the passwords and settings that a tray keeps for its robots."""

from datetime import datetime
from typing import Any

from msgspec import DecodeError, Struct

from worktray.model.errors import InvalidInput
from worktray.model.parsing.digits import decode_input
from worktray.support.redacted_repr import RedactedRepr

MACHINE_VARIABLE = "WORKTRAY_MACHINE"
"""Names the machine whose own values this process reads."""
QUEUE_VARIABLE = "WORKTRAY_ROBOT_QUEUE"
"""Set by `run` and `up` for their robots, which are refused the assets of other queues."""


class Asset(Struct):
    """One value of an asset: the general one, or a machine's own. A secret's `value` is None."""

    name: str
    machine: str | None
    secret: bool
    queues: list[str] | None
    """The queues whose robots may read it, or None for all."""
    description: str
    value: Any
    fields: list[str]
    """The names of its fields, if the value is an object."""
    changed_at: datetime
    changed_by: str


class AssetValue(RedactedRepr, Struct):
    """What a read of an asset gives."""

    name: str
    machine: str | None
    secret: bool
    version: str
    """An id that is new whenever the value changes."""
    value: Any


def value_label(name: str, machine: str | None) -> str:
    return f"{name} on {machine}" if machine else name


def typed_value(text: str, is_secret: bool) -> Any:
    """The value that a person means. A secret is JSON only if it starts with `{`, `[` or `"`, so a PIN stays text."""
    must_be_json = text.lstrip().startswith(("{", "[", '"'))
    try:
        return decode_input(text.encode()) if must_be_json or not is_secret else text
    except (DecodeError, RecursionError):
        if not must_be_json:
            return text
        advice = "it starts like JSON, but is not valid. To store it as text, {}."
        in_a_form = advice.format("write it as a JSON string, in double quotes")
        raise InvalidInput(advice.format("use --text"), field="value", in_a_form=in_a_form) from None
