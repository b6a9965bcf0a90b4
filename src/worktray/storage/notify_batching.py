"""Batches the NOTIFYs of commits that follow each other closely, because each costs a round trip."""

import threading
import time
from collections.abc import Callable

from worktray.support.this_process import ResetByFork

GATHER_SECONDS = 0.01


class NotifyBatcher(ResetByFork):
    """The first wake-up of a burst is sent at once. Those that follow closely are batched behind one timer."""

    def __init__(self, send: Callable[[set[str]], None]) -> None:
        self._send = send
        super().__init__()

    def _reset(self) -> None:
        self._lock = threading.Lock()
        self._gathered: set[str] = set()
        self._burst_until = 0.0

    def gather(self, topics: set[str]) -> bool:
        """Returns whether the topics were batched for later. If not, the caller must send them now."""
        with self._lock:
            now = time.monotonic()
            is_burst, self._burst_until = now < self._burst_until, now + GATHER_SECONDS / 2
            if is_burst:
                if not self._gathered:
                    threading.Timer(GATHER_SECONDS, self.flush).start()
                self._gathered |= topics
            return is_burst

    def flush(self) -> None:
        with self._lock:
            topics, self._gathered = self._gathered, set()
        if topics:
            self._send(topics)
