"""Downloading the items that match, as a file."""

from pathlib import Path
from tempfile import TemporaryDirectory

from starlette.responses import FileResponse, Response
from starlette.types import Receive, Scope, Send

from worktray.client.item import walk
from worktray.files.exporting import SUFFIXES, write_items
from worktray.files.paths import parse_path
from worktray.model.operations.items import Scan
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
    suffix = parse_path(f"items.{request.query.get('format', 'xlsx')}", SUFFIXES).suffix
    folder = TemporaryDirectory()
    try:
        write_items(path := Path(folder.name, f"items{suffix}"), lambda: walk(request.call, first_page))
    except BaseException:
        folder.cleanup()
        raise
    name = f"{queue.name.replace('/', '-')} {request.clock.now:%Y-%m-%d %H%M}{suffix}"
    response = _Download(path, media_type="application/octet-stream", filename=name)
    response.folder = folder
    return response
