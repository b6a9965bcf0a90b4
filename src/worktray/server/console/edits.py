"""What a person changes on one item or on many: its fields, and what is to become of its steps."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

from worktray.model.errors import InvalidInput, shown
from worktray.model.items import ItemData
from worktray.server.console import formats
from worktray.server.console.forms import Form, fingerprint
from worktray.server.console.page_request import PageRequest

_FIELDS = ("payload", "name", "type", "stage", "priority", "tags", "remarks", "deadline", "not_before")
_MOST_MEMBERS = 60


class Member(NamedTuple):
    """A top-level value of a payload, with an input of its own."""

    key: str
    field: str
    value: object

    @property
    def text(self) -> str:
        return "" if self.value is None else formats.plain(self.value)


def members(payload: object) -> list[Member]:
    """Empty if the payload can only be edited whole."""
    if not isinstance(payload, dict) or len(payload) > _MOST_MEMBERS:
        return []
    return [Member(key, f"member-{fingerprint(key)}", value) for key, value in payload.items()]


def changes(request: PageRequest, payload: Any = None, parked: int = 0) -> dict[str, object]:
    """What was edited, as the arguments of `Changes`. `parked` is how many of the items are parked."""
    form = request.form
    edited: dict[str, object] = {name: None for name in form.texts("empty") if name in _FIELDS}
    edited |= form.edited(_FIELDS, request.clock)
    if (corrected := corrected_payload(form, payload)) is not payload:
        edited["payload"] = corrected
    inputs = [*_FIELDS, *(member.field for member in members(payload))]
    warnings = []
    if emptied := [form.fields[name].label for name in inputs if form.is_edited(name) and not form.text(name).strip()]:
        warnings.append(f"You have emptied {', '.join(emptied)}. What was there will be lost.")
    if parked and edited.get("not_before"):
        warnings.append(
            f"“Postpone until” frees {formats.counted(parked, 'parked item')}: from that time on, no release is needed."
        )
    if warnings:
        form.require_confirmation(" ".join(warnings), warnings)
    return edited


def corrected_payload(form: Form, payload: Any) -> Any:
    """The payload with what was typed into its members' inputs, or the payload itself if none was edited."""
    corrected = {member.key: _value(form, member) for member in members(payload) if form.is_edited(member.field)}
    return payload | corrected if corrected else payload


def _value(form: Form, member: Member) -> object:
    """A value keeps its type, so that the text 007 keeps its zeros and an amount stays a number."""
    text = form.text(member.field)
    if isinstance(member.value, str):
        return text
    if isinstance(member.value, dict | list) or not text.strip():
        return form.json(member.field)
    with suppress(InvalidInput):
        value = form.json(member.field)
        if member.value is None or (_kind(value) is not None and _kind(value) == _kind(member.value)):
            return value
    if member.value is None:
        return text
    raise InvalidInput(f"{shown(text)} is not {_kind(member.value)}.", field=member.field)


def _kind(value: object) -> str | None:
    if isinstance(value, bool):
        return "true or false"
    return "a number. Write decimals with a point, such as 1.5" if formats.is_number(value) else None


# No exponent: 4711E23 is a receipt's number, although JSON would read it as a float.
_PLAIN_VALUE = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?|true|false|null")


def finished_steps_to_redo(form: Form, item: ItemData, is_corrected: bool) -> list[str]:
    choices = {name: form.text(f"step-{fingerprint(name)}") for name in item.steps}
    undecided = [name for name, choice in choices.items() if not choice and name not in item.remembered_steps]
    if is_corrected and undecided:
        raise InvalidInput(f"You have changed the payload, so say whether the step {undecided[0]!r} is to run again.")
    return [name for name, choice in choices.items() if choice == "redo"]


def findings_on_open_steps(form: Form, item: ItemData, is_corrected: bool) -> tuple[list[str], dict[str, object]]:
    """The steps that were not done, and the results of those that were."""
    redo, done = [], {}
    for name in item.open_steps:
        match form.text(f"step-{fingerprint(name)}"):
            case "redo":
                redo.append(name)
            case "done":
                done[name] = _result(form, f"result-{fingerprint(name)}")
            case "check" if is_corrected:
                raise InvalidInput(
                    f"After this change the robot would look for other work. Say whether the step {name!r} was done."
                )
            case "check":
                pass
            case _:
                raise InvalidInput(f"This may pay twice, so nothing was done. Say whether the step {name!r} was done.")
    return redo, done


def _result(form: Form, field: str) -> object:
    """What starts like JSON must be JSON. Anything else is text, unless it is a plain number, true, false or null."""
    text = form.text(field).strip()
    return form.json(field) if not text or text.startswith(("{", "[", '"')) or _PLAIN_VALUE.fullmatch(text) else text
