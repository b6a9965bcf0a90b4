"""Files that are attached to an item."""

import os
import re
from datetime import datetime
from typing import Annotated

import msgspec

from worktray.model import limits
from worktray.model.errors import InvalidInput, shown
from worktray.model.parsing.checked import Checked
from worktray.model.parsing.text import parse_name

# Robots write these files out under their names, on Windows too, where "C:x" is a path.
_PATH_PARTS = re.compile(r"[/\\:\x00-\x1f]|^\.+$")
_NOT_ON_WINDOWS = re.compile(r'(?i)[<>"|?*]|\.$|.{256}|^(CON|PRN|AUX|NUL|(COM|LPT)[1-9¹²³]|CONIN\$|CONOUT\$) *(\.|$)')


def parse_file_name(value: object) -> str:
    name = parse_name(value)
    if _PATH_PARTS.search(name):
        raise InvalidInput(f"{shown(name)} is not a plain file name. Leave out folders and drives.")
    return name


def _parse_new_name(value: object) -> str:
    name = parse_file_name(value)
    if _NOT_ON_WINDOWS.search(name):
        raise InvalidInput(
            f'Windows cannot save a file as {shown(name)}. Use at most 255 characters, none of <>"|?*, '
            "no dot at the end, and no device's name such as NUL or COM1."
        )
    return name


def _parse_content(value: object) -> bytes:
    try:
        content = msgspec.convert(value, bytes)
    except (msgspec.ValidationError, UnicodeError):
        raise InvalidInput("it is neither bytes nor base64 text.") from None
    if len(content) > limits.FILE_BYTES:
        raise InvalidInput("the file is over the limit of 64 MiB.")
    return content


FileName = Annotated[str, parse_file_name]


class NewFile(Checked, kw_only=True):
    name: Annotated[str, _parse_new_name]
    content: Annotated[bytes, _parse_content]


class FileInfo(msgspec.Struct):
    name: str
    size: int
    attached_at: datetime


def read_attachment(path: object) -> dict[str, object]:
    """A `NewFile`'s arguments from a path on this machine. Never call it with a path from a request."""
    from pathlib import Path

    if not isinstance(path, str | os.PathLike):
        raise InvalidInput(f"{shown(path)} is not the path of a file.")
    try:
        if Path(path).stat().st_size > limits.FILE_BYTES:
            raise InvalidInput(f"{path} is over the limit of 64 MiB for an attached file.")
        with Path(path).open("rb") as file:
            return {"name": Path(path).name, "content": file.read(limits.FILE_BYTES + 1)}
    except (OSError, ValueError) as error:
        raise InvalidInput(f"Cannot read the file to attach: {error}.") from None
