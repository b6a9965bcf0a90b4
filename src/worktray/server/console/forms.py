"""Reads submitted forms.

Each input of `parts/fields.html` comes with a hidden `field-NAME`, which holds its kind, a fingerprint of the value
that it first showed, and its label. So a page can read a form without a second list of its fields.
"""

import hashlib
from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

import msgspec
from starlette.datastructures import FormData, UploadFile

from worktray.model.errors import Error, InvalidInput
from worktray.model.parsing.digits import decode_input
from worktray.server.console.clock import Clock

_SECRETS = ("proof", "key", "token")
SECRET_PREFIX = "secret-"
"""Starts the name of an input whose value must never come back in a page."""


class Unconfirmed(InvalidInput):
    """The form is shown again with this warning and a box to tick, whose value is `subject`."""

    def __init__(self, warning: str, subject: str) -> None:
        super().__init__(warning)
        self.subject = subject


class Field(NamedTuple):
    kind: str
    first_value: str
    """The fingerprint of the value that the input first showed."""
    label: str


def fingerprint(text: str) -> str:
    return hashlib.sha256(_with_plain_line_ends(text).encode(errors="replace")).hexdigest()[:24]


def _with_plain_line_ends(text: str) -> str:
    """A browser sends CR LF for every kind of line end."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


class Form:
    def __init__(self, data: FormData | None = None) -> None:
        self._data = data or FormData()
        self.fields = {
            name.removeprefix("field-"): Field(*parts)
            for name in self._data
            if name.startswith("field-") and len(parts := self.text(name).split(" ", 2)) == len(Field._fields)
        }

    @classmethod
    def from_draft(cls, draft: str) -> Self:
        try:
            return cls(FormData(list(msgspec.json.decode(draft, type=list[tuple[str, str]]))))
        except msgspec.DecodeError:
            return cls()

    def to_draft(self) -> str:
        """Serializes the entries, so that the sign-in form can carry them through a new sign-in."""
        kept = [entry for entry in self._entries() if not (entry[0] in _SECRETS or entry[0].startswith(SECRET_PREFIX))]
        return msgspec.json.encode(kept).decode()

    def without(self, name: str) -> Self:
        """This form as if the field had not been sent, so that it is empty when it is shown again."""
        return type(self)(FormData([entry for entry in self._entries() if entry[0] not in (name, f"field-{name}")]))

    def texts(self, name: str) -> list[str]:
        return [_with_plain_line_ends(value) for value in self._data.getlist(name) if isinstance(value, str)]

    def text(self, name: str) -> str:
        return ",".join(self.texts(name))

    def file(self, name: str) -> UploadFile | None:
        value = self._data.get(name)
        return value if isinstance(value, UploadFile) and value.filename else None

    def json(self, name: str) -> object:
        try:
            return decode_input(self.text(name).strip() or "null")
        except msgspec.ValidationError as error:  # such as a number out of range
            raise InvalidInput(f"{error}.", field=name) from None
        except (msgspec.DecodeError, RecursionError):
            reason = "this is not valid JSON. Check the brackets and commas, and put text in double quotes."
            raise InvalidInput(reason, field=name) from None

    def is_edited(self, name: str) -> bool:
        """Whether the field was changed. An unchanged one is not sent to the engine, so it loses no precision."""
        return name in self.fields and self.fields[name].first_value != fingerprint(self._entered(name))

    def words(self, name: str) -> list[str]:
        """The names that were typed into one input, with commas between them."""
        return [word for word in map(str.strip, self.text(name).split(",")) if word]

    def edited(self, names: Iterable[str], clock: Clock) -> dict[str, object]:
        """Those of the named fields that were edited, as an operation's arguments. An empty one is None."""
        return {name: self._value(name, clock) for name in names if self.is_edited(name)}

    def to_show(self, name: str, stored: str) -> str:
        """An input's text. When a form is shown again, edited fields keep what was typed, and others are refreshed."""
        return self._entered(name) if self.is_edited(name) else stored

    def first_value(self, name: str, stored: str, is_told: bool) -> str:
        """The fingerprint for an input that is shown again. A conflict stays marked until the person has been told."""
        return self.fields[name].first_value if self.is_edited(name) and not is_told else fingerprint(stored)

    def has_conflict(self, name: str, stored: str) -> bool:
        """Whether this person edited a field that somebody else has changed since."""
        known = (self.fields[name].first_value, fingerprint(self._entered(name))) if self.is_edited(name) else None
        return known is not None and fingerprint(stored) not in known

    def require_tick(self) -> None:
        """Requires the tick under the warning that the work may be done twice. Not every browser enforces it."""
        if not self.text("checked"):
            raise InvalidInput("This may pay twice, so nothing was done. Tick that you have checked it first.")

    def require_confirmation(self, warning: str, subject: object) -> None:
        """Asks before data is lost. A confirmation covers only this `subject`, so a different entry is asked again."""
        if self.text("agreed") != (key := fingerprint(repr(subject))):
            raise Unconfirmed(warning, key)

    def digest(self, address: str) -> str:
        """A hash that is equal only for repeats of one submission, because each rendered form has a random `once`."""
        return hashlib.sha256(ascii((address, self._entries())).encode()).hexdigest()

    def _entries(self) -> list[tuple[str, str]]:
        return [(name, value) for name, value in self._data.multi_items() if isinstance(value, str)]

    def _entered(self, name: str) -> str:
        text = self.text(name)
        if self.fields[name].kind == "duration":
            return text.strip() and f"{text.strip()} {self.text(f'{name}-unit')}"
        return text

    def _value(self, name: str, clock: Clock) -> object:
        text = self._entered(name).strip()
        match self.fields[name].kind:
            case "ticks":
                return self.texts(name)
            case "json":
                return self.json(name)
            case "datetime-local" if text:
                return clock.from_field(name, text)
        return text or None


class FieldError(NamedTuple):
    field: str | None
    """The input to mark, if the form has the one that is at fault."""
    reason: str
    text: str
    """The reason, after the field's label."""


def describe_error(error: Error | None, labels: Mapping[str, str], clock: Clock) -> FieldError:
    """Puts an error in the words of the form that caused it."""
    if error is None or error.field is None or error.field not in labels:
        message = clock.sentence(str(error or ""))
        return FieldError(None, message, message)
    reason = clock.sentence(error.in_a_form or error.reason)
    return FieldError(error.field, reason, f"{labels[error.field]}: {reason}")
