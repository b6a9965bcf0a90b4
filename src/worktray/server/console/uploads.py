"""A form in which a table is chosen: the file, its options, and its errors in the form's words."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from worktray.files.importing import SUFFIXES, BadRows
from worktray.files.options import reword
from worktray.files.paths import parse_path
from worktray.model import limits
from worktray.model.errors import InvalidInput
from worktray.server.console.forms import Form

_PASS = re.compile(r"\b[Pp]ass(?= (?:a )?“)")
_ASK = {"": "Ask if unclear"}
OPTIONS: dict[str, tuple[str, dict[str, str], str]] = {
    "name": ("Name", {}, "Headers in braces make each item's name."),
    "batch": ("Batch", {}, "If empty, the file's name and the time."),
    "sequence": ("Sequence", {}, "Headers in braces. Rows with the same value are worked one at a time."),
    "sheet": ("Sheet", {}, "If a workbook has several."),
    "header": ("Header", {}, "The number of its row, or 0 for none."),
    "skip": ("Rows to skip", {}, "Their numbers, such as 2, 7. The last is -1."),
    "keep": ("Rows to keep", {}, "Work that looks like a total or a note."),
    "hidden_rows": ("Hidden rows", _ASK | {"true": "Import them", "false": "Leave them out"}, "Filtered ones too."),
    "changed": (
        "Changed rows",
        _ASK | {"update": "Correct their items", "skip": "Leave their items"},
        "Rows that differ from those imported under their names.",
    ),
    "again": (
        "Known rows",
        _ASK | {"false": "Add only the others", "true": "Add them again"},
        "For rows with no unique name, or a new kind of name.",
    ),
    "day_first": ("Dates", _ASK | {"true": "03/04 is 3 April", "false": "03/04 is 4 March"}, ""),
    "plain": ("Columns", {"": "Some set fields", "true": "All are only data"}, ""),
    "encoding": ("Encoding", {}, "Such as windows-1250. The queue remembers it."),
}
"""Each option's label, choices and hint."""


def _reworded(message: str) -> str:
    """Respells options as the form's fields, and says "set" where the error says "pass"."""
    return _PASS.sub(lambda word: "Set" if word[0] == "Pass" else "set", reword(message, _as_field))


def _as_field(option: str, value: str | None) -> str:
    if option not in OPTIONS:
        return "“Unique names” switched off"  # the one setting of the queue that an import's errors name
    label, choices, _ = OPTIONS[option]
    if value is None:
        return f"“{label}”"
    value = "0" if (option, value) == ("header", "False") else value.strip("'\"")
    return f"“{label}: {choices.get(value.lower(), value)}”"


@contextmanager
def errors_reworded() -> Iterator[None]:
    try:
        yield
    except InvalidInput as error:
        error.args = (_reworded(str(error)),)
        if isinstance(error, BadRows):
            error.rows = [(number, _reworded(reason)) for number, reason in error.rows]
            error.advice = _reworded(error.advice)
        raise


@contextmanager
def saved(form: Form) -> Iterator[tuple[Path, str, "hashlib._Hash"]]:
    """Saves the upload under our own name. Yields the path, the original name and a hash of the content."""
    upload = form.file("file")
    if upload is None:
        raise InvalidInput("Choose a file.")
    name = re.split(r"[/\\]", upload.filename or "")[-1]
    with TemporaryDirectory() as folder:
        path, digest = Path(folder, "upload" + parse_path(name, SUFFIXES).suffix), hashlib.sha256()
        with path.open("wb") as file:
            while piece := upload.file.read(limits.MIB):
                file.write(piece)
                digest.update(piece)
        try:
            yield path, name, digest
        except InvalidInput as error:
            error.args = (str(error).replace(str(path), name).replace(path.name, name),)
            raise


def options_in(form: Form) -> dict[str, Any]:
    given: dict[str, Any] = {name: text for name in OPTIONS if (text := form.text(name).strip())}
    if (header := given.get("header", "")).isdecimal() and len(header) < 10:
        given["header"] = int(header) or False
    return given | {name: given[name].replace(",", " ").split() for name in ("skip", "keep") if name in given}
