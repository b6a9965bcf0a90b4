"""What the console has the browser remember, so that any server of a tray can answer any request."""

from contextlib import suppress
from datetime import UTC, tzinfo
from urllib.parse import quote, unquote
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from starlette.requests import Request
from starlette.responses import Response

SESSION = "worktray_session"
"""See session.py."""
VISITOR = "worktray_visitor"
"""A random value, which stands in for the session in the sign-in form's proof."""
NOTICE = "worktray_notice"
ZONE = "worktray_zone"
"""Set by console.js."""


def read(request: Request, name: str) -> str:
    return unquote(request.cookies.get(name, ""))


def write(request: Request, response: Response, name: str, value: str, path: str | None = None) -> None:
    """An empty value deletes it. With no path, it is for the folder of the page, under whatever prefix a proxy adds."""
    # A proxy may not say that it speaks HTTPS, but the browser does.
    is_secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    max_age = None if value else 0
    response.set_cookie(name, quote(value), max_age, path=path, secure=is_secure, httponly=True, samesite="lax")


def zone(request: Request) -> tzinfo:
    with suppress(ZoneInfoNotFoundError, ValueError, OSError):
        return ZoneInfo(read(request, ZONE))
    return UTC
