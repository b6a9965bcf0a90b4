"""The logs of the items that a tray's robots hold. Their lines travel with calls that are made anyway."""

import os
import threading
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from typing import IO

import msgspec
from msgspec.structs import replace

from worktray.model import evidence, hiding, limits, shortening
from worktray.model.evidence import Line, LogPart
from worktray.model.parsing.error_texts import storable

_CUT_AT_BYTES = 2 * (limits.LOG_HEAD_BYTES + limits.LOG_TAIL_BYTES)  # not at once, because cutting reads every line
_NUMBER = attrgetter("number")
_encoder = msgspec.json.Encoder()


class HeldLog:
    """The lines of one hold, in bounded memory. Any thread may add to it."""

    def __init__(self, number: int, secret: object, on_unsent: Callable[[], None], folder: str | None) -> None:
        """`on_unsent` is called when there are lines to send. With `folder`, a file there gets a copy of each line."""
        self.number, self._writer = number, os.urandom(8).hex()
        self._secret = secret
        self._not_for_the_copy = hiding.spellings(secret) if folder and secret is not None else None
        self._on_unsent = on_unsent
        self._lines: list[Line] = []
        self._size = self._count = self._sent = 0
        self._announced = False
        self._lock = threading.RLock()  # a signal handler may log too
        self._copy: IO[bytes] | None = None
        if folder:
            with suppress(OSError):
                self._copy = Path(folder, f"log-{number}-{self._writer}").open("ab", buffering=0)  # noqa: SIM115

    def add(self, at: float, level: str, text: str) -> None:
        # The tray hides the item's secret, because that must come after all assets, which only the tray knows.
        text = storable(shortening.shortened(hiding.hide_known_for_item(text, self._secret)))
        with self._lock:
            self._count += 1
            self._lines.append(line := Line(self._count, at, level, text))
            self._size += evidence.size_of(text)
            if self._size > _CUT_AT_BYTES:
                self._cut()
            elif self._copy:
                self._write_copy([line])
            is_first_unsent, self._announced = not self._announced, True
        if is_first_unsent:
            self._on_unsent()

    def unsent(self) -> LogPart | None:
        with self._lock:
            self._announced = False
            if self._size > _CUT_AT_BYTES / 2:
                self._cut()
            lines = self._lines[bisect_right(self._lines, self._sent, key=_NUMBER) :]
        return LogPart(self._writer, lines) if lines else None

    def note_sent(self, part: LogPart) -> None:
        if part.writer == self._writer:
            self._sent = max(self._sent, part.lines[-1].number)

    def close(self) -> None:
        if self._copy:
            with self._lock, suppress(OSError):
                copy, self._copy = self._copy, None
                if copy:
                    copy.close()
                    Path(copy.name).unlink()

    def _cut(self) -> None:
        self._lines = evidence.within_limit(self._lines)
        self._size = sum(evidence.size_of(line.text) for line in self._lines)
        self._write_copy(self._lines, replacing=True)

    def _write_copy(self, lines: list[Line], replacing: bool = False) -> None:
        with suppress(OSError):  # as on a full disk
            if self._copy and replacing:
                self._copy.truncate(0)
            if self._copy:
                if secret := self._not_for_the_copy:
                    lines = [replace(line, text=hiding.hide_known(line.text, secret)) for line in lines]
                self._copy.write(_encoder.encode_lines(lines))


def left_behind(folder: str, number: int) -> Iterator[LogPart]:
    """The lines that a dead robot had logged for this item. Each copy is deleted once its lines are taken."""
    for path in Path(folder).glob(f"log-{number}-*"):
        with suppress(OSError, msgspec.DecodeError):
            whole_lines = path.read_bytes().rpartition(b"\n")[0]
            if lines := msgspec.json.Decoder(Line).decode_lines(whole_lines):
                yield LogPart(path.name.rpartition("-")[2], lines)
            path.unlink()
