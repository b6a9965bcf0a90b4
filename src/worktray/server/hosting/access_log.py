"""One line for each request. A thread writes them, so that a slow disk or a full pipe stops no robot."""

import threading
import time
from collections import deque
from contextlib import suppress
from functools import lru_cache
from json import dumps
from typing import TextIO

WHO = "worktray.who"
"""The key in the ASGI scope under which a route stores the caller's name."""

_WRITE_EVERY = 0.2
_MOST_UNWRITTEN = 100_000

Entry = tuple[float, str, str | None, str, str, int, float]
"""When, the client's address, who, the method, the path, the status, and how long it took. Never the query."""


class AccessLog:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._entries: deque[Entry] = deque(maxlen=_MOST_UNWRITTEN)
        self.add = self._entries.append
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="worktray-log", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join(2)

    def _run(self) -> None:
        is_last = False
        while not is_last:
            is_last = self._closed.wait(_WRITE_EVERY)
            if lines := [_line(*self._entries.popleft()) for _ in range(len(self._entries))]:
                with suppress(OSError, ValueError):  # a full disk or a closed pipe
                    self._stream.write("".join(lines))
                    self._stream.flush()


def _line(when: float, address: str, who: str | None, method: str, path: str, status: int, seconds: float) -> str:
    return f"{_second(int(when))} {address} {_quoted(who)} {method} {path} {status} {seconds * 1000:.1f}ms\n"


@lru_cache(maxsize=16)
def _second(when: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(when))


@lru_cache(maxsize=4096)
def _quoted(who: str | None) -> str:
    return dumps(who) if who else "-"
