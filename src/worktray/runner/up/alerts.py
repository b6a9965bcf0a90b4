"""Raises and clears the alerts about this machine's robots and inboxes."""

import platform
from contextlib import suppress

from worktray import QueueNotFound, Tray
from worktray.model.alerts import AlertKind
from worktray.runner.up.log import Log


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
