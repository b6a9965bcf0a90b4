"""Printing, such that no text from an item can send control codes to the terminal."""

import io
import sys
from contextlib import suppress

_CONTROLS = (*range(0x20), *range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A))
_ESCAPES = {code: ascii(chr(code))[1:-1] for code in _CONTROLS}


def tolerate_any_encoding() -> None:
    """Makes characters that the console cannot encode print as escapes instead of raising."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def one_line(text: str) -> str:
    return text.translate(_ESCAPES)


def _lines(text: str) -> str:
    return "\n".join(map(one_line, text.split("\n")))


def say(text: str = "") -> None:
    print(_lines(text), flush=True)


def remark(text: str) -> None:
    """Prints to stderr. It never raises, because robots may be in the middle of their work."""
    with suppress(OSError):
        print(_lines(text), file=sys.stderr, flush=True)


def complain(text: str) -> None:
    remark(f"Error: {text}")
