"""Takes Python's log records, and under `run` and `up` what is printed, to the log of the item whose work made them."""

import codecs
import logging
import threading
import time
from contextvars import ContextVar
from functools import cache

from worktray.client.held_item import HeldItem
from worktray.model import hiding, limits, shortening
from worktray.model.parsing.error_texts import safe_text
from worktray.support import this_process

_formatter = logging.Formatter()


class Capture:
    """Collects the lines of one call of a handler."""

    __slots__ = ("_claim", "_link", "_number", "_pid", "_secret", "_unfinished", "is_open")

    def __init__(self, item: HeldItem) -> None:
        self._link, self._claim, self._number, self._secret = item._link, item.claim, item.number, item.secret
        self._pid = this_process.pid
        self._unfinished: dict[str, str] = {}
        """For each stream, what was printed after its last line break."""
        self.is_open = True

    def add(self, level: str, text: str, at: float | None = None) -> None:
        if self.is_open and self._pid == this_process.pid:
            self._link.log_of(self._claim, self._number, self._secret).add(at or time.time(), level, text)

    def write(self, stream: str, text: str) -> None:
        """Takes printed text in pieces of any size."""
        if not self.is_open:
            return
        *lines, rest = (self._unfinished.pop(stream, "") + text).split("\n")
        if len(rest) > 2 * limits.LOG_LINE_LENGTH:
            rest = shortening.shortened(hiding.hide_known_for_item(rest, self._secret))
        if rest:
            self._unfinished[stream] = rest
        for line in lines:
            self.add(stream, line.removesuffix("\r"))

    def close(self) -> None:
        while self._unfinished:
            self.add(*self._unfinished.popitem())
        self.is_open = False


class Decoded:
    """Takes a program's bytes to a capture. A character may be split between two pieces."""

    def __init__(self, capture: Capture | None, stream: str) -> None:
        self._capture, self._stream = capture, stream
        self._decoder = codecs.getincrementaldecoder("utf-8")("backslashreplace")

    def write(self, piece: bytes) -> None:
        if self._capture:
            self._capture.write(self._stream, self._decoder.decode(piece))


of_handler: ContextVar[Capture | None] = ContextVar("worktray_capture", default=None)
"""Set while a handler runs. Its tasks inherit it, and threads that it starts do not."""


class Robots:
    """The calls of `process` that are running."""

    running: list[object] = []  # noqa: RUF012
    lone_capture: Capture | None = None
    """The current item's capture, if the process has only one slot. It also gets the lines of other threads."""


class _ThisThread(threading.local):
    is_logging = False


_this_thread = _ThisThread()


def current() -> Capture | None:
    return of_handler.get() or (Robots.lone_capture if len(Robots.running) == 1 else None)


@cache
def follow_logging() -> None:
    """Has each record that a logger handles pass through `_note`.

    A handler on the root logger would not do. It would silence the warnings of a program that has no handlers, turn
    `basicConfig` off, and miss the loggers that do not propagate.
    """
    call_handlers = logging.Logger.callHandlers

    def call_handlers_and_note(logger: logging.Logger, record: logging.LogRecord) -> None:
        if (capture := current()) is None or _this_thread.is_logging:
            return call_handlers(logger, record)
        _this_thread.is_logging = True
        try:
            return call_handlers(logger, record)
        finally:
            if record.levelno >= logging.INFO:  # only now, since a handler's filter may have redacted the record
                _note(capture, record)
            _this_thread.is_logging = False

    logging.Logger.callHandlers = call_handlers_and_note  # type: ignore[method-assign, assignment]


def _note(capture: Capture, record: logging.LogRecord) -> None:
    try:
        text = _formatter.format(record) if record.exc_info or record.stack_info else record.getMessage()
    except Exception:  # such as arguments that do not fit the message
        text = safe_text(record.msg)
    capture.add(safe_text(record.levelname)[:32], text, min(max(record.created, 0), time.time()))


def note_printed(stream: str, text: str) -> None:
    if (capture := current()) and not _this_thread.is_logging:  # a record that is printed is in the log already
        capture.write(stream, text)
