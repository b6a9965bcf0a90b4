"""Problems that may clear by themselves: retrying with backoff, and raising an alert meanwhile."""

import platform
import time
from contextlib import suppress

from worktray import QueueNotFound, Tray
from worktray.cli.up.log import Log
from worktray.model.alerts import AlertKind


class Backoff:
    """Pauses of 1, 2, 4 seconds and so on."""

    def __init__(self, longest: float) -> None:
        self._longest = longest
        self.seconds = self._over_at = 0.0

    @property
    def is_over(self) -> bool:
        return time.monotonic() >= self._over_at

    def grow(self) -> None:
        self.seconds = min(2 * self.seconds or 1, self._longest)
        self.wait(self.seconds)

    def wait(self, seconds: float) -> None:
        self._over_at = time.monotonic() + min(seconds, self._longest)

    def reset(self) -> None:
        self.seconds = self._over_at = 0


class Troubles:
    """This machine's alerts. They are buffered until `send` succeeds, because the tray itself may be down."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._wanted: dict[tuple[str, AlertKind], str | None] = {}
        self._sent: dict[tuple[str, AlertKind], str | None] = {}
        self.had_any = False

    def report(self, queue: str, kind: AlertKind, text: str) -> None:
        self.had_any = True
        self._wanted[queue, kind] = self._log.hide(text)
        self._sent.pop((queue, kind), None)  # somebody may have dismissed it

    def clear(self, queue: str, kind: AlertKind) -> None:
        """Also clears an alert that an earlier `up` on this machine left."""
        self._wanted[queue, kind] = None

    def send(self, tray: Tray) -> None:
        machine = platform.node() or "unnamed"
        for (name, kind), text in self._wanted.copy().items() - self._sent.copy().items():
            with suppress(QueueNotFound):
                queue = tray.queue(name)
                if text is None:
                    queue.dismiss(kind, machine)
                else:
                    queue.alert(kind, machine, text)
            self._sent[name, kind] = text
