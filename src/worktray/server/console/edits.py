"""The fields of an item that a person changes, for one item or for many."""

from contextlib import suppress
from typing import Any, NamedTuple

from worktray.model.errors import InvalidInput, shown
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
