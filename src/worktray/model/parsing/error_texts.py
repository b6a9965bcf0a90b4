"""Turns a robot's error into storable text. Reporting a failure must never fail."""

from worktray.model import limits
from worktray.model.parsing.text import UNSTORABLE


def safe_text(anything: object) -> str:
    try:
        return str(anything)
    except Exception:
        return f"an unprintable {type(anything).__name__}"


def error_text(error: object) -> str:
    """Any error as text that can be stored. It is cut and escaped, never refused."""
    if isinstance(error, BaseException):
        from traceback import format_exception, format_exception_only

        # The cause comes first, so that lists can show the first line alone.
        cause = "".join(format_exception_only(error)).strip()
        error = f"{cause}\n\n{''.join(format_exception(error))}" if error.__traceback__ else cause
    # Cut first too, so that a huge text is not escaped whole.
    return _cut(UNSTORABLE.sub(lambda found: ascii(found[0])[1:-1], _cut(safe_text(error))))


def _cut(text: str) -> str:
    if len(text) <= limits.TEXT_LENGTH:
        return text
    half = limits.TEXT_LENGTH // 2 - 10
    return f"{text[:half]}\n[... cut ...]\n{text[-half:]}"
