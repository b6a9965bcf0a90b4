"""All output goes through here, so that no text from an item can send control codes to the terminal."""

import io
import json
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

import msgspec

from worktray import HeldItem
from worktray.model.durations import in_largest_unit
from worktray.protocol import wire

NOTHING_CAME = 3
"""The exit status when a wait ends with nothing."""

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


def ascii_json(data: object) -> str:
    """JSON with everything outside ASCII escaped, so that it reads the same in every encoding."""
    return re.sub(r"[^ -~]+", lambda letters: json.dumps(letters[0])[1:-1], _json(data))


def _json(data: object) -> str:
    return msgspec.json.format(wire.encode(data), indent=0).decode()


def say_json(data: object) -> None:
    print(ascii_json(data), flush=True)


def report(as_json: bool, data: object, sentence: str) -> None:
    if as_json:
        say_json(data)
    else:
        say(sentence)


def say_fields(fields: Mapping[str, object]) -> None:
    """A line for each field that has a value."""
    texts = {name: text for name, value in fields.items() if (text := readable(value))}
    width = max(map(len, texts)) + 2
    for name, text in texts.items():
        say(name.ljust(width) + text.strip("\n").replace("\n", "\n" + " " * width))


def readable(value: object) -> str:
    """A value as a person reads it. Times are local."""
    match value:
        case None | []:
            return ""
        case bool():
            return "yes" if value else "no"
        case str():
            return str(value)
        case datetime():
            # Local time is not defined for every year on every system.
            return (value.astimezone() if 1970 < value.year < 3000 else value).strftime("%Y-%m-%d %H:%M:%S")
    return _json(value)


def span(seconds: float | None) -> str:
    if seconds is None:
        return ""
    amount, unit = in_largest_unit(seconds)
    return f"{round(amount, 3 if seconds < 1 else 1):g}{unit}"


def held_fields(item: HeldItem) -> dict[str, Any]:
    """The item as a robot in another language gets it."""
    return item.to_dict() | {"claim": item.claim, "secret": item.secret}
