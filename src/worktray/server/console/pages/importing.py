"""Importing a file, after a preview.

The file stays in the browser's form, and is sent once for the preview and once more to be added.
"""

from collections.abc import Mapping
from itertools import islice

from starlette.responses import Response

from worktray.files.importing import SUFFIXES, BadRows, read_items
from worktray.files.options import ImportOptions
from worktray.files.target import ImportedTo
from worktray.model.items import Added, SkippedRow
from worktray.server.console import uploads
from worktray.server.console.formats import counted, cut
from worktray.server.console.page_request import PageRequest
from worktray.server.console.pages.item_table import payload_keys
from worktray.server.console.rendering import queue_link

_SHOWN_ROWS = 10
_SHOWN_REASONS = 2


def show(request: PageRequest, preview: Mapping[str, object] | None = None) -> Response:
    request.require("import")
    bad_rows = request.error if isinstance(request.error, BadRows) else None
    return request.page(
        "import.html",
        queue=request.queue(),
        suffixes=SUFFIXES,
        options=uploads.OPTIONS,
        preview=preview,
        bad_rows=bad_rows,
    )


def preview_or_add(request: PageRequest) -> Response:
    request.require("import")
    queue, form = request.queue(), request.form
    with uploads.errors_reworded(), uploads.saved(form) as (path, file_name, digest):
        given = uploads.options_in(form)
        digest.update(repr((file_name, given)).encode())
        # Only the very file and options that were previewed are added.
        is_confirmed = form.text("confirmed") == digest.hexdigest()
        options, target = ImportOptions.parse(given), ImportedTo(queue.id, request.call)
        with read_items(path, options, target, file_name=file_name, zone=request.clock.zone) as rows:
            operation = rows.operation(queue.id, dry_run=not is_confirmed)
            if is_confirmed:
                added = request.change(operation)
                return request.redirect(
                    queue_link(queue, "items"), _summary(added, rows.skipped), warns=bool(added.changed)
                )
            first = list(islice(rows, _SHOWN_ROWS))
            payloads = [row.payload.value() for row in first]
            deadlines = [row.deadline and request.clock.moment(row.deadline) for row in first]
            preview = {
                "outcome": request.call(operation),
                "skipped": rows.skipped,
                "warning": rows.warning,
                "total": len(rows),
                "rows": list(zip(first, payloads, deadlines, strict=True)),
                "columns": payload_keys(payloads),
                "digest": digest.hexdigest(),
                "is_outdated": bool(form.text("confirmed")),
            }
    return show(request, preview)


def _summary(added: Added, skipped: list[SkippedRow]) -> str:
    others = {
        f"Corrected {counted(len(added.updated))}.": added.updated,
        f"Left {counted(len(added.changed))} whose row differs{_left(added)}": added.changed,
        f"Skipped {len(added.duplicates):,} that were there already.": added.duplicates,
        f"Passed over {counted(len(skipped), 'row')} with no data.": skipped,
    }
    return " ".join([f"Imported {counted(added.added)}.", *(text for text, names in others.items() if names)])


def _left(added: Added) -> str:
    """The changed rows whose items stay as they are, with the first few reasons."""
    reasons = "; ".join(f"{cut(name, 30)}: {why}" for name, why in list(added.why_left.items())[:_SHOWN_REASONS])
    return f" ({reasons}{'; …' if len(added.why_left) > _SHOWN_REASONS else ''})." if reasons else ", as you chose."
