"""How `worktray up` tells people what happens: its log, and the alerts about this machine."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from worktray import QueueNotFound, Tray
from worktray.model.alerts import AlertKind
from worktray.model.machines import LOG_LINES
from worktray.support import terminal

_LEFT_OUT = "What it prints is left out here, because it has had a secret."
_LONGEST_SENT_LINE = 4000  # so that a server accepts a check-in with 200 of them


class Log(logging.Handler):
    def __init__(self, hide: Callable[[str], str]) -> None:
        super().__init__(logging.WARNING)
        self.hide = hide
        self._writing = threading.Lock()
        self._latest: deque[str] = deque(maxlen=LOG_LINES)
        self.count = 0

    def __call__(self, text: str, who: str = "", is_private: bool = False) -> None:
        """Each line gets the time, and the queue or robot that it is about. A private one stays on this machine."""
        opening = time.strftime("%Y-%m-%d %H:%M:%S ") + (f"{who}: " if who else "")
        lines = [opening + line for line in self.hide(text).split("\n")]
        with self._writing:
            terminal.remark("\n".join(lines))
            if is_private:
                is_said = self._latest and self._latest[-1].endswith(_LEFT_OUT)
                lines = [] if is_said else [opening + _LEFT_OUT]
            self._latest += map(_shortened, lines)
            self.count += len(lines)

    def printed(self, line: str, may_quote_secret: bool, who: str) -> None:
        self(line, who, is_private=may_quote_secret)

    def lines_after(self, count: int) -> tuple[list[str], int]:
        """For the machine's page: the latest of the lines after the first `count`, and how many there are in all."""
        with self._writing:
            return list(self._latest)[count - self.count :] if self.count > count else [], self.count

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


def _shortened(line: str) -> str:
    """Cuts at a space, because the tray would not recognise a part of a secret, and so would not hide it."""
    return line if len(line) <= _LONGEST_SENT_LINE else line[:_LONGEST_SENT_LINE].rpartition(" ")[0] + " [...]"


class MachineAlerts:
    """This machine's alerts. They are buffered until `send` succeeds, because the tray itself may be down."""

    def __init__(self, machine: str, log: Log) -> None:
        self.machine, self._log = machine, log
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
        for (name, kind), text in self._wanted.copy().items() - self._sent.copy().items():
            with suppress(QueueNotFound):
                queue = tray.queue(name)
                if text is None:
                    queue.dismiss(kind, self.machine)
                else:
                    queue.alert(kind, self.machine, text)
            self._sent[name, kind] = text
