"""Sends an item's files. Only pictures and PDFs are opened by the browser, which runs nothing of theirs in the page."""

from pathlib import PurePosixPath
from urllib.parse import quote

from starlette.responses import Response

_PICTURE = "picture"
_JPEG = _PICTURE, "image/jpeg", b"\xff\xd8\xff"
# By suffix: how it is shown, its media type, and how its content begins. SVG is left out, because it can hold scripts.
_VIEWABLE = {
    ".png": (_PICTURE, "image/png", b"\x89PNG\r\n\x1a\n"),
    ".jpg": _JPEG,
    ".jpeg": _JPEG,
    ".pdf": ("document", "application/pdf", b"%PDF-"),
}


def _viewable(name: str) -> tuple[str, str, bytes] | None:
    return _VIEWABLE.get(PurePosixPath(name).suffix.lower())


def shown_as(name: str) -> str | None:
    """Gives "picture" or "document", or None for a file that can only be downloaded."""
    kind = _viewable(name)
    return kind and kind[0]


def send(name: str, content: bytes, to_view: bool) -> Response:
    """A file whose content is not what its name says is always a download."""
    disposition, media_type = "attachment", "application/octet-stream"
    if to_view and (kind := _viewable(name)) and content.startswith(kind[2]):
        disposition, media_type = "inline", kind[1]
    return Response(
        content, 200, {"Content-Disposition": f"{disposition}; filename*=UTF-8''{quote(name, safe='')}"}, media_type
    )
