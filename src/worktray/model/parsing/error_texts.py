"""Turns a robot's error into storable text. Reporting a failure must never fail."""

from types import TracebackType

from worktray.model import hiding, limits
from worktray.model.parsing.text import UNSTORABLE
from worktray.model.shortening import shortened


def safe_text(anything: object) -> str:
    try:
        return str(anything)
    except Exception:
        return f"an unprintable {type(anything).__name__}"


def error_text(error: object, secret: object = None) -> str:
    """Any error as text that can be stored. It is cut and escaped, never refused. `secret` is that of its item."""
    if isinstance(error, BaseException):
        from traceback import format_exception, format_exception_only

        # The cause comes first, so that lists can show the first line alone.
        cause = "".join(format_exception_only(error)).strip()
        frames = _from_users_code(error.__traceback__)
        error = f"{cause}\n\n{''.join(format_exception(type(error), error, frames))}" if frames else cause
    # Hide before cutting, which could leave half a secret. Cut first too, so that a huge text is not escaped whole.
    text = shortened(hiding.hide_known_for_item(safe_text(error), secret), limits.TEXT_LENGTH)
    return shortened(storable(text), limits.TEXT_LENGTH)


def storable(text: str) -> str:
    """Escapes the characters that a database cannot store."""
    return text if text.isprintable() else UNSTORABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def _from_users_code(frames: TracebackType | None) -> TracebackType | None:
    """Leaves out the robot's loop, which says nothing about the error and is slow to format."""
    while frames and frames.tb_next and frames.tb_frame.f_globals.get("__name__", "").startswith("worktray."):
        frames = frames.tb_next
    return frames
