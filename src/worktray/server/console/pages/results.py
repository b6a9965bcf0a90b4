"""Giving a file back with its rows' outcomes. The tray keeps no copy of it, so the person chooses it again."""

from pathlib import Path

from starlette.responses import Response

from worktray.files.options import ImportOptions
from worktray.files.results import results_suffix, write_results
from worktray.files.source import SUFFIXES
from worktray.files.target import ImportedTo
from worktray.model.errors import InvalidInput
from worktray.server.console import uploads
from worktray.server.console.page_request import PageRequest
from worktray.server.console.pages.exporting import file_download

_OPTIONS = {
    name: option for name, option in uploads.OPTIONS.items() if name not in ("batch", "sequence", "changed", "again")
}


def show(request: PageRequest) -> Response:
    return request.page("results.html", queue=request.queue(), suffixes=SUFFIXES, options=_OPTIONS)


def download(request: PageRequest) -> Response:
    queue = request.queue()
    with uploads.errors_reworded(), uploads.saved(request.form) as (source, file_name, _):
        options, target = ImportOptions.parse(uploads.options_in(request.form)), ImportedTo(queue.id, request.call)

        def write(path: Path) -> None:
            if not write_results(source, path, options, target, file_name=file_name, zone=request.clock.zone).items:
                raise InvalidInput(f"No row of {file_name} has an item here. Is it the file that was imported?")

        return file_download(f"{Path(file_name).stem} results {request.clock.stamp}", results_suffix(source), write)
