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
from worktray.files.paths import parse_path
from worktray.model import limits
from worktray.model.errors import InvalidInput
from worktray.model.operations.items import AddMany
from worktray.server.console.formats import counted
from worktray.server.console.forms import Form
from worktray.server.console.page_request import PageRequest
from worktray.server.console.pages.item_table import payload_keys
from worktray.server.console.rendering import queue_link

_SHOWN_ROWS = 10
_ANSWERS = {"true": True, "false": False}


def show(request: PageRequest, preview: Mapping[str, object] | None = None) -> Response:
    request.require("import")
    bad_rows = request.error if isinstance(request.error, BadRows) else None
    return request.page("import.html", queue=request.queue(), suffixes=SUFFIXES, preview=preview, bad_rows=bad_rows)


def preview_or_add(request: PageRequest) -> Response:
    request.require("import")
    queue, form = request.queue(), request.form
    with _saved(form) as (path, file_name, digest):
        options = _options(form, file_name)
        again = _ANSWERS.get(form.text("again"))
        digest.update(repr((options, again)).encode())
        # Only the very file and options that were previewed are added.
        is_confirmed = form.text("confirmed") == digest.hexdigest()
        operation = AddMany.parse({"queue": queue.id, "again": again, "dry_run": not is_confirmed})
        with read_items(path, unique_names=queue.settings.unique_names, zone=request.clock.zone, **options) as rows:
            operation.items = rows
            if is_confirmed:
                added = request.change(operation)
                skipped = f" Skipped {len(added.duplicates):,} that were there already." if added.duplicates else ""
                return request.redirect(queue_link(queue, "items"), f"Imported {counted(added.added)}.{skipped}")
            first = list(islice(rows, _SHOWN_ROWS))
            payloads = [row.payload.value() for row in first]
            deadlines = [row.deadline and request.clock.moment(row.deadline) for row in first]
            preview = {
                "outcome": request.call(operation),
                "doubt": rows.doubt,
                "total": len(rows),
                "rows": list(zip(first, payloads, deadlines, strict=True)),
                "columns": payload_keys(payloads),
                "digest": digest.hexdigest(),
                "is_outdated": bool(form.text("confirmed")),
            }
    return show(request, preview)


@contextmanager
def _saved(form: Form) -> Iterator[tuple[Path, str, "hashlib._Hash"]]:
    """The upload on disk, under a name of our own, with the name that it came with and its hash."""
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


def _options(form: Form, file_name: str) -> dict[str, Any]:
    options: dict[str, Any] = {name: form.text(name).strip() or None for name in ("name", "sheet", "encoding")}
    header = form.text("header").strip()
    return options | {
        "batch": form.text("batch").strip() or file_name,
        "header": (int(header) or False) if header.isdecimal() and len(header) < 10 else header or None,
        "day_first": _ANSWERS.get(form.text("day_first")),
        "plain": form.text("plain") == "true",
    }
