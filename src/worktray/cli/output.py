"""What the commands print."""

from collections.abc import Mapping
from datetime import datetime

from worktray.model.durations import span
from worktray.protocol.wire import ascii_json, spaced_json
from worktray.support.terminal import complain, one_line, remark, say, tolerate_any_encoding

__all__ = ["ascii_json", "complain", "one_line", "remark", "say", "span", "tolerate_any_encoding"]

NOTHING_CAME = 3
"""The exit status when a wait ends with nothing."""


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
    return spaced_json(value)
