"""Downloading the items that match, as a file."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from starlette.responses import FileResponse, Response
from starlette.types import Receive, Scope, Send

from worktray.client.paging import walk
from worktray.files.exporting import SUFFIXES, write_items
from worktray.files.paths import parse_path
from worktray.protocol.operations.items import Scan
from worktray.server.console import selection
from worktray.server.console.page_request import PageRequest


class _Download(FileResponse):
    """Its folder is deleted afterwards, also if the download is broken off."""

    folder: TemporaryDirectory[str]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self.folder:
            await super().__call__(scope, receive, send)


def download(request: PageRequest) -> Response:
    queue, first_page = request.queue(), Scan.parse(selection.chosen(request))
    return as_download(
        request,
        f"{queue.name} {request.clock.stamp}",
        lambda path: write_items(path, lambda: walk(request.call, first_page)),
    )


def as_download(request: PageRequest, title: str, write: Callable[[Path], object]) -> Response:
    """`write` gets a path with the suffix that the address asks for."""
    suffix = parse_path(f"export.{request.query.get('format', 'xlsx')}", SUFFIXES).suffix
    return file_download(title, suffix, write)


def file_download(title: str, suffix: str, write: Callable[[Path], object]) -> Response:
    folder = TemporaryDirectory()
    try:
        write(path := Path(folder.name, f"export{suffix}"))
    except BaseException:
        folder.cleanup()
        raise
    name = title.replace("/", "-") + suffix
    response = _Download(path, media_type="application/octet-stream", filename=name)
    response.folder = folder
    return response
