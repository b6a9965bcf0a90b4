"""What a robot logged and saw in one attempt."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from worktray.model import limits
from worktray.model.attachments import FileInfo
from worktray.model.errors import InvalidInput
from worktray.model.parsing.error_texts import safe_text, storable
from worktray.model.parsing.times import parse_time, to_datetime

SCREENSHOT = "screenshot.png"
"""The name of the picture that `process` takes of a failure."""

_LEAST_LINE_BYTES = 16  # so that empty lines fill a log too
_LATEST_TIME = 32_000_000_000


class LogLine(Struct):
    at: datetime
    level: str
    """A level of Python's `logging`, such as `INFO`, or `STDOUT` or `STDERR` for what was printed."""
    text: str
    """A record with a traceback has several lines of text."""
    number: int
    """Its place in the attempt's log, from 1."""


class AttemptEvidence(Struct):
    id: str
    number: int
    attempt: int
    lines: int
    """How many lines were logged, with those that are missing."""
    files: list[FileInfo]


class Line(Struct, array_like=True, gc=False):
    """A line as it is sent and stored. A gap in the numbers shows that lines are missing."""

    number: Annotated[int, Meta(ge=1, le=2**40)]
    at: Annotated[float, Meta(ge=0, le=_LATEST_TIME)]
    level: Annotated[str, Meta(max_length=32)]
    text: str


class LogPart(Struct, gc=False):
    """Lines on their way to the tray."""

    writer: Annotated[str, Meta(max_length=64)]
    """Who numbered the lines. The tray skips the numbers that it has from this writer already."""
    lines: list[Line]

    def size(self) -> int:
        """Roughly, as JSON."""
        return sum([len(line.text) for line in self.lines]) + 40 * len(self.lines)


def parse_log(given: object) -> LogPart:
    """Takes text, a list of texts or of objects with `text`, `level` and `at`, or a `LogPart`.

    It refuses nothing, because a log must not keep an item from ending.
    """
    if isinstance(given, dict | LogPart):
        with suppress(msgspec.ValidationError, UnicodeError):
            part = msgspec.convert(given, LogPart)
            msgspec.json.encode(part)  # fails for a lone surrogate
            return part
    entries = given.splitlines() if isinstance(given, str) else given if isinstance(given, list) else [given]
    now = time.time()
    return LogPart("", [_line(number, entry, now) for number, entry in enumerate(entries, 1)])


def _line(number: int, entry: Any, now: float) -> Line:
    if not (isinstance(entry, Mapping) and "text" in entry):
        return Line(number, now, "INFO", storable(safe_text(entry)))
    try:
        at = min(max(parse_time(entry.get("at")).at(now), 0), _LATEST_TIME)
    except InvalidInput:
        at = now
    level = storable(safe_text(entry.get("level") or "INFO")).upper()[:32]
    return Line(number, at, level, storable(safe_text(entry["text"])))


Log = Annotated[LogPart, parse_log]


def size_of(text: str) -> int:
    return max(len(text) if text.isascii() else len(text.encode()), _LEAST_LINE_BYTES)


def within_limit(lines: list[Line]) -> list[Line]:
    """The first and the last lines, as many as a log keeps."""
    if sum([size_of(line.text) for line in lines]) <= limits.LOG_HEAD_BYTES + limits.LOG_TAIL_BYTES:
        return lines
    first = lines[: _how_many_fit(lines, limits.LOG_HEAD_BYTES)]
    head = [line for number, line in enumerate(first, 1) if line.number == number]  # it never grows across a gap
    rest = lines[len(head) :]
    return head + rest[len(rest) - _how_many_fit(rest[::-1], limits.LOG_TAIL_BYTES) :]


def _how_many_fit(lines: Sequence[Line], room: int) -> int:
    for count, line in enumerate(lines):
        if (room := room - size_of(line.text)) < 0:
            return count
    return len(lines)


def for_readers(lines: Sequence[Line], after: int) -> Iterator[LogLine]:
    """The lines whose numbers are above `after`. A line of its own tells of each gap."""
    for line in lines:
        if line.number > after:
            at = to_datetime(line.at)
            if missing := line.number - after - 1:
                said = f"[... {missing:,} {'line is' if missing == 1 else 'lines are'} missing ...]"
                yield LogLine(at, "WARNING", said, line.number - 1)
            yield LogLine(at, line.level, line.text, line.number)
            after = line.number
