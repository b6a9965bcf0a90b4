"""Importing a file, after a preview.

The file stays in the browser's form, and is sent once for the preview and once more to be added.
"""

import hashlib
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from starlette.responses import Response

from worktray.files.importing import SUFFIXES, BadRows, read_items
from worktray.files.options import ImportOptions, reword
from worktray.files.paths import parse_path
from worktray.files.target import ImportedTo
from worktray.model import limits
from worktray.model.errors import InvalidInput
from worktray.model.items import Added, SkippedRow
from worktray.server.console.formats import counted
from worktray.server.console.forms import Form
from worktray.server.console.page_request import PageRequest
from worktray.server.console.pages.item_table import payload_keys
from worktray.server.console.rendering import queue_link

_SHOWN_ROWS = 10
_PASS = re.compile(r"\b[Pp]ass(?= (?:a )?“)")
_ASK = {"": "Ask if unclear"}
_FIELDS: dict[str, tuple[str, dict[str, str], str]] = {
    "name": ("Name", {}, "Headers in braces make each item's name."),
    "batch": ("Batch", {}, "If empty, the file's name and the time."),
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


def show(request: PageRequest, preview: Mapping[str, object] | None = None) -> Response:
    request.require("import")
    bad_rows = request.error if isinstance(request.error, BadRows) else None
    return request.page(
        "import.html", queue=request.queue(), suffixes=SUFFIXES, options=_FIELDS, preview=preview, bad_rows=bad_rows
    )


def preview_or_add(request: PageRequest) -> Response:
    request.require("import")
    queue, form = request.queue(), request.form
    with _errors_reworded(), _saved(form) as (path, file_name, digest):
        given = _options(form)
        digest.update(repr((file_name, given)).encode())
        # Only the very file and options that were previewed are added.
        is_confirmed = form.text("confirmed") == digest.hexdigest()
        options, target = ImportOptions.parse(given), ImportedTo(queue.id, request.call)
        with read_items(path, options, target, file_name=file_name, zone=request.clock.zone) as rows:
            operation = rows.operation(queue.id, dry_run=not is_confirmed)
            if is_confirmed:
                added = request.change(operation)
                return request.redirect(
                    queue_link(queue, "items"), _summary(added, rows.skipped, form), warns=bool(added.changed)
                )
            first = list(islice(rows, _SHOWN_ROWS))
            payloads = [row.payload.value() for row in first]
            deadlines = [row.deadline and request.clock.moment(row.deadline) for row in first]
            preview = {
                "outcome": request.call(operation),
                "skipped": rows.skipped,
                "why_left": _why_left(form),
                "warning": rows.warning,
                "total": len(rows),
                "rows": list(zip(first, payloads, deadlines, strict=True)),
                "columns": payload_keys(payloads),
                "digest": digest.hexdigest(),
                "is_outdated": bool(form.text("confirmed")),
            }
    return show(request, preview)


def _summary(added: Added, skipped: list[SkippedRow], form: Form) -> str:
    others = {
        f"Corrected {counted(len(added.updated))}.": added.updated,
        f"Left {counted(len(added.changed))} whose row differs, {_why_left(form)}": added.changed,
        f"Skipped {len(added.duplicates):,} that were there already.": added.duplicates,
        f"Passed over {counted(len(skipped), 'row')} with no data.": skipped,
    }
    return " ".join([f"Imported {counted(added.added)}.", *(text for text, names in others.items() if names)])


def _why_left(form: Form) -> str:
    if form.text("changed") == "skip":
        return "as you chose."
    return "because the item is done, begun, settled, edited or deleted. Check it in the target system."


def _reworded(message: str) -> str:
    """Respells options as the form's fields, and says "set" where the error says "pass"."""
    return _PASS.sub(lambda word: "Set" if word[0] == "Pass" else "set", reword(message, _as_field))


def _as_field(option: str, value: str | None) -> str:
    if option not in _FIELDS:
        return "“Unique names” switched off"  # the one setting of the queue that an import's errors name
    label, choices, _ = _FIELDS[option]
    if value is None:
        return f"“{label}”"
    value = "0" if (option, value) == ("header", "False") else value.strip("'\"")
    return f"“{label}: {choices.get(value.lower(), value)}”"


@contextmanager
def _errors_reworded() -> Iterator[None]:
    try:
        yield
    except InvalidInput as error:
        error.args = (_reworded(str(error)),)
        if isinstance(error, BadRows):
            error.rows = [(number, _reworded(reason)) for number, reason in error.rows]
            error.advice = _reworded(error.advice)
        raise


@contextmanager
def _saved(form: Form) -> Iterator[tuple[Path, str, "hashlib._Hash"]]:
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


def _options(form: Form) -> dict[str, Any]:
    given: dict[str, Any] = {name: text for name in _FIELDS if (text := form.text(name).strip())}
    if (header := given.get("header", "")).isdecimal() and len(header) < 10:
        given["header"] = int(header) or False
    return given | {name: given[name].replace(",", " ").split() for name in ("skip", "keep") if name in given}
