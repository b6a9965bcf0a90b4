"""The fields of an item that a person changes, for one item or for many."""

from typing import Any, NamedTuple

from worktray.server.console import formats
from worktray.server.console.forms import Form, fingerprint
from worktray.server.console.page_request import PageRequest

_TEXTS = ("name", "type", "stage", "priority", "tags", "remarks")
_TIMES = ("deadline", "not_before")
_MOST_MEMBERS = 60


class Member(NamedTuple):
    """A top-level value of a payload, with an input of its own."""

    key: str
    field: str
    text: str
    is_text: bool


def members(payload: object) -> list[Member]:
    """None, if the payload can only be edited whole."""
    if not isinstance(payload, dict) or len(payload) > _MOST_MEMBERS:
        return []
    return [
        Member(key, f"member-{fingerprint(key)}", formats.plain(value), isinstance(value, str))
        for key, value in payload.items()
    ]


def changes(request: PageRequest, payload: Any = None) -> dict[str, object]:
    """What was edited, as the arguments of `Changes`."""
    form = request.form
    edited: dict[str, object] = {name: None for name in form.texts("empty") if name in _TEXTS + _TIMES}
    for name in filter(form.is_edited, _TEXTS + _TIMES):
        text = form.text(name)
        edited[name] = (request.clock.from_field(text) if name in _TIMES else text) or None
    if form.is_edited("payload"):
        edited["payload"] = form.json("payload", "Payload")
    elif corrected := {each.key: _value(form, each) for each in members(payload) if form.is_edited(each.field)}:
        edited["payload"] = payload | corrected
    return edited


def _value(form: Form, member: Member) -> object:
    """Text stays text, so that 007 keeps its zeros."""
    return form.text(member.field) if member.is_text else form.json(member.field, member.key)
