"""The console's cookies. The browser holds this state, so that any server of a tray can answer any request."""

import re
from contextlib import suppress
from datetime import UTC, tzinfo
from urllib.parse import quote, unquote
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from starlette.requests import Request, cookie_parser
from starlette.responses import Response

VISITOR = "worktray_visitor"
"""A random value that replaces the session in the sign-in form's CSRF token."""
NOTICE = "worktray_notice"
TRIP = "worktray_sign_in_"
"""The start of a name. It holds a sign-in that is under way at the provider."""
ZONE = "worktray_zone"
"""Set by console.js."""

# Browsers share cookies between the ports of a host, so each console's session cookie has the port in its name.
_SESSION = "worktray_session_"
_PROXIED_SESSION = "worktray_session_via_"


def read(request: Request, name: str) -> str:
    return unquote(request.cookies.get(name, ""))


def write(
    request: Request, response: Response, name: str, value: str, path: str | None = None, seconds: int | None = None
) -> None:
    """Sets a cookie. An empty value deletes it. With no path it covers the page's folder, under any prefix."""
    # A proxy may not report HTTPS, but the browser's Origin header does.
    is_secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    max_age = seconds if value else 0
    response.set_cookie(name, quote(value), max_age, path=path, secure=is_secure, httponly=True, samesite="lax")


def session_name(request: Request) -> str:
    """The session cookie's name. Call it for a form's request, whose Origin header has the browser's address."""
    host = request.headers.get("host", "")
    origin = request.headers.get("origin", host).rpartition("//")[2]
    return (_SESSION if origin == host else _PROXIED_SESSION) + _port(origin)


def sessions(request: Request) -> list[str]:
    """The session cookies that may be this console's. Behind a proxy that rewrites Host, it cannot know its port."""
    own = _SESSION + _port(request.headers.get("host", ""))
    # Parse them one by one, because consoles under different path prefixes send cookies of the same name.
    pairs = (pair for each in request.headers.get("cookie", "").split(";") for pair in cookie_parser(each).items())
    candidates = [(name, value) for name, value in pairs if name == own or name.startswith(_PROXIED_SESSION)]
    return [unquote(value) for _, value in sorted(candidates, key=lambda pair: pair[0] != own)]


def _port(address: str) -> str:
    port = re.search(r":([0-9]+)$", address)
    return port[1] if port else "default"


def zone(request: Request) -> tzinfo:
    with suppress(ZoneInfoNotFoundError, ValueError, OSError):
        return ZoneInfo(read(request, ZONE))
    return UTC
