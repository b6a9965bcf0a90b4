"""The connection state that all objects of one tray share: the backend, the worker's name and the leases."""

import getpass
import platform
from functools import cache
from typing import TYPE_CHECKING, Any, cast

from msgspec import structs

from worktray.client import supervised
from worktray.client.backends.base import Backend
from worktray.client.blocking import current
from worktray.client.evidence.held_logs import HeldLog
from worktray.client.leases import Leases
from worktray.client.waiting import time_left
from worktray.model import limits
from worktray.model.errors import Error
from worktray.model.evidence import LogPart
from worktray.protocol.operations.base import Answer, Operation
from worktray.protocol.operations.evidence import AppendLog
from worktray.protocol.operations.work import Renew
from worktray.support import this_process
from worktray.support.log import log

if TYPE_CHECKING:
    from worktray.client.awaiting.backend import LoopBackend
    from worktray.client.tray import Tray

_LOG_BYTES_IN_A_CALL = limits.MIB // 8
"""A log that does not fit is sent in its own call, so that no proxy refuses an ending or a renewal for its size."""


class Link:
    tray: "Tray"

    def __init__(self, backend: Backend, worker: str | None) -> None:
        self.backend = backend
        self.leases = Leases(self.call)
        self.log_folder = supervised.current.folder if supervised.current else None
        """Under `run` and `up`, a copy of each held item's log is kept here, in case the robot dies."""
        self._worker = worker or supervised.robot_name()

    @property
    def worker(self) -> str:
        return self._worker or default_worker()

    def call(self, operation: Operation[Answer]) -> Answer:
        """Sends the operation, and waits for a final answer for as long as its `wait` says."""
        if (max_wait := operation.max_wait()) == 0:
            return self.try_once(operation)
        waiting: Any = operation
        for left in time_left(max_wait):
            answer: Answer = self.try_once(structs.replace(waiting, wait=left))
            if operation.is_final(answer):
                break
        return answer

    def try_once(self, operation: Operation[Answer]) -> Answer:
        """One try. It may return before the operation's `wait` is over, when another try is due."""
        sending = self._add_logs(operation) if self.leases.logs else ()
        answer = (self.on_loop() or self.backend).call(operation, self.worker)
        for claim, held_log, part in sending:
            if not (isinstance(operation, Renew) and claim in cast(list[str], answer)):  # lost, so nothing was stored
                held_log.note_sent(part)
        return answer

    def log_of(self, claim: str, number: int, secret: object) -> HeldLog:
        """The log of a held item. It is made for the first line."""
        if (found := self.leases.logs.get(claim)) is not None:
            return found
        return self.leases.logs.setdefault(claim, HeldLog(number, secret, self.leases.renew_soon, self.log_folder))

    def send_log(self, claim: str) -> None:
        """Sends a held item's new lines in a call of their own. A failure only costs the lines."""
        if (held_log := self.leases.logs.get(claim)) and (part := held_log.unsent()):
            try:
                self.call(AppendLog(id=str(held_log.number), claim=claim, log=part))
                held_log.note_sent(part)
            except Error as error:
                log().warning("Could not store the log of item %s: %s", held_log.number, error)

    def _add_logs(self, operation: Operation[Any]) -> list[tuple[str, HeldLog, LogPart]]:
        """Puts the unsent lines into each part of the operation that can take them along."""
        added, room = [], _LOG_BYTES_IN_A_CALL
        carrier: Any
        for carrier in operation.log_carriers():
            held_log = self.leases.logs.get(carrier.claim)
            if held_log and carrier.log is None and (part := held_log.unsent()):
                if (size := part.size()) > room:
                    self.send_log(carrier.claim)
                else:
                    carrier.log, room = part, room - size
                    added.append((carrier.claim, held_log, part))
        return added

    def on_loop(self) -> "LoopBackend | None":
        """The backend to use in place of the blocking one, while `worktray.aio` runs this tray's code."""
        backend: Any = current.bridge
        return backend if backend and backend.link is self else None

    def close(self) -> None:
        if on_loop := self.on_loop():
            on_loop.close()  # it calls this method again, in a thread, once its writes are done
        else:
            self.leases.close()
            self.backend.close()


def default_worker() -> str:
    return f"{_user_at_host()}:{this_process.pid}"


@cache
def _user_at_host() -> str:
    """Names the system user too, so that the history and the audit trail lead to a person."""
    try:
        return f"{getpass.getuser()}@{platform.node()}"
    except (ImportError, KeyError, OSError):  # an account with no name, as in some containers
        return platform.node()
