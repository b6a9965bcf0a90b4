"""Pictures the robot's browser or its desktop. It imports no browser library, and knows them by their methods."""

from collections.abc import Awaitable, Iterator, Mapping
from importlib.util import find_spec
from typing import Any, Literal, cast, get_args

from worktray.model.errors import InvalidInput
from worktray.model.parsing.checked import parse_argument, parse_choice

Screenshots = Literal["browser", "desktop"]

_TIMEOUT_MS = 10_000


def require_possible(kind: object, has_session: bool) -> None:
    """Refuses at the start what would otherwise only show at the first failure."""
    if kind is None:
        return
    parse_argument("screenshots", lambda value: parse_choice(get_args(Screenshots), value), kind)
    if kind == "browser" and not has_session:
        raise InvalidInput("it needs a session that gives a Playwright page or a Selenium driver.", field="screenshots")
    if kind == "desktop" and not find_spec("mss"):
        raise InvalidInput("a picture of the desktop needs: pip install 'worktray[desktop]'", field="screenshots")


def of_desktop() -> bytes:
    import mss
    import mss.tools

    with mss.MSS() as screens:
        shot = screens.grab(screens.monitors[0])  # all monitors together
    return mss.tools.to_png(shot.rgb, shot.size) or b""


def of_browser(session: object) -> bytes | Awaitable[bytes]:
    """Call it in the thread that opened the browser."""
    for candidate in _candidates(session):
        if hasattr(candidate, "get_screenshot_as_png"):
            return bytes(candidate.get_screenshot_as_png())
        if page := _open_page(candidate):
            return cast(bytes | Awaitable[bytes], page.screenshot(timeout=_TIMEOUT_MS))
    raise InvalidInput(f"The session gave a {type(session).__name__}, with no open Playwright page or Selenium driver.")


def _candidates(session: Any) -> Iterator[Any]:
    """The session's value, and then what it holds: a page object keeps its page in an attribute."""
    yield session
    if isinstance(session, Mapping):
        yield from session.values()
    else:
        yield from session if isinstance(session, tuple | list) else getattr(session, "__dict__", {}).values()


def _open_page(candidate: Any) -> Any:
    """A Playwright page itself, or the last open one of a context or a browser."""
    if hasattr(candidate, "new_context"):
        pages = [page for context in candidate.contexts for page in context.pages]
    elif hasattr(candidate, "new_page"):
        pages = candidate.pages
    else:
        pages = [candidate] if hasattr(candidate, "screenshot") and hasattr(candidate, "is_closed") else []
    return next((page for page in reversed(pages) if not page.is_closed()), None)
