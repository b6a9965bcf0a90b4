"""Wakes waiting callers. A wake-up only triggers another query, so losing one causes a delay and nothing worse."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from worktray.support.this_process import ResetByFork

POLL_SECONDS = 1.0
"""How often a waiter polls when no wake-up arrives."""
POLL_SECONDS_WITHOUT_WAKEUPS = 0.25
_LINGER_SECONDS = 10


class Wakeups(ResetByFork):
    """The waiters of one tray. One thread listens to other processes while there are any."""

    def __init__(self, listen: Callable[[], None]) -> None:
        self._listen = listen
        self._closed = False
        super().__init__()

    def _reset(self) -> None:
        self._sender = os.urandom(6).hex()
        self._lock = threading.Lock()
        self._waiters: dict[str, set[Callable[[], None]]] = {}
        self._listener: threading.Thread | None = None
        self._last_wanted = 0.0
        self.hears_others = True

    @property
    def poll_seconds(self) -> float:
        return POLL_SECONDS if self.hears_others else POLL_SECONDS_WITHOUT_WAKEUPS

    @contextmanager
    def subscribe(self, topic: str, wake: Callable[[], None]) -> Iterator[None]:
        """Calls `wake`, from any thread, whenever something may have changed for the topic."""
        with self._lock:
            self._waiters.setdefault(topic, set()).add(wake)
            self._last_wanted = time.monotonic()
            if self._listener is None or not self._listener.is_alive():
                self._listener = threading.Thread(target=self._listen, name="worktray-listener", daemon=True)
                self._listener.start()
        try:
            yield
        finally:
            with self._lock:
                self._waiters[topic].discard(wake)
                if not self._waiters[topic]:
                    del self._waiters[topic]
                self._last_wanted = time.monotonic()

    def is_wanted(self) -> bool:
        """Whether the calling listener thread should keep running."""
        with self._lock:
            lingers = time.monotonic() < self._last_wanted + _LINGER_SECONDS
            if self._closed or not (self._waiters or lingers):
                self._listener = None
            return self._listener is threading.current_thread()

    def ring(self, topics: Iterable[str] | None = None) -> None:
        """Wakes the waiters in this process: those of some topics, or all."""
        with self._lock:
            chosen = self._waiters if topics is None else topics
            waiters = [wake for topic in chosen for wake in self._waiters.get(topic, ())]
        for wake in waiters:
            wake()

    def notice(self, topic: str) -> str:
        """The message for other processes, which pass it to `hear`."""
        return f"{self._sender} {topic}"

    def hear(self, notice: str) -> None:
        sender, _, topic = notice.partition(" ")
        if sender != self._sender:
            self.ring([topic])

    def close(self) -> None:
        self._closed = True
        self.ring()
