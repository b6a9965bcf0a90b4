"""How `worktray up` tells people what happens: its log, and the alerts about this machine."""

import logging
import platform
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from worktray import QueueNotFound, Tray
from worktray.model.alerts import AlertKind
from worktray.support import terminal


class Log(logging.Handler):
    def __init__(self, hide: Callable[[str], str]) -> None:
        super().__init__(logging.WARNING)
        self.hide = hide
        self._writing = threading.Lock()

    def __call__(self, text: str, who: str = "") -> None:
        """Each line gets the time, and the queue or robot that it is about."""
        opening = time.strftime("%Y-%m-%d %H:%M:%S ") + (f"{who}: " if who else "")
        with self._writing:
            terminal.remark("\n".join(opening + line for line in self.hide(text).split("\n")))

    @contextmanager
    def with_library_warnings(self) -> Iterator[None]:
        """Sends worktray's own warnings, such as one about a file's encoding, to this log."""
        logger = logging.getLogger("worktray")
        logger.addHandler(self)
        propagated, logger.propagate = logger.propagate, False
        try:
            yield
        finally:
            logger.propagate = propagated
            logger.removeHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        self(self.format(record))


class MachineAlerts:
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
