"""What a person entered."""

import hashlib

import msgspec
from starlette.datastructures import FormData, UploadFile

from worktray.model.errors import InvalidInput
from worktray.model.parsing.json_text import decode


def fingerprint(text: str) -> str:
    return hashlib.sha256(_with_plain_line_ends(text).encode(errors="replace")).hexdigest()[:24]


def _with_plain_line_ends(text: str) -> str:
    """A browser sends CR LF for every kind of line end."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


class Form:
    def __init__(self, data: FormData | None = None) -> None:
        self._data = data or FormData()

    def texts(self, name: str) -> list[str]:
        return [_with_plain_line_ends(value) for value in self._data.getlist(name) if isinstance(value, str)]

    def text(self, name: str) -> str:
        return ",".join(self.texts(name))

    def file(self, name: str) -> UploadFile | None:
        value = self._data.get(name)
        return value if isinstance(value, UploadFile) and value.filename else None

    def is_edited(self, name: str) -> bool:
        """A field that was left alone is not sent on, so it neither loses precision nor undoes another's change."""
        was = self.text(f"was-{name}")
        return bool(was) and was != fingerprint(self.text(name))

    def shown(self, name: str, value: str) -> tuple[str, str]:
        """A field's text and the fingerprint of what it was at first. After an error, that is what was entered."""
        was = self.text(f"was-{name}")
        return (self.text(name), was) if was else (value, fingerprint(value))

    def json(self, name: str, label: str) -> object:
        try:
            return decode(self.text(name).strip() or "null")
        except (msgspec.DecodeError, RecursionError) as error:
            raise InvalidInput(f"{label}: {error}. Text needs quotes around it, and a decimal takes a point.") from None

    def require_tick(self) -> None:
        """Under the warning that the work may be done twice. Not every browser insists on it."""
        if not self.text("checked"):
            raise InvalidInput("This may pay twice, so nothing was done. Tick that you have checked it first.")

    def digest(self, address: str) -> str:
        """The same for the same sending. Each showing of a form has its own random field, `once`."""
        fields = [(name, value) for name, value in self._data.multi_items() if isinstance(value, str)]
        return hashlib.sha256(ascii((address, fields)).encode()).hexdigest()
