"""The connection state that all objects of one tray share: the backend, the worker's name and the leases."""

import getpass
import platform
from typing import TYPE_CHECKING, Any

from msgspec import structs

from worktray.client.backends.base import Backend
from worktray.client.blocking import current
from worktray.client.leases import Leases
from worktray.client.waiting import time_left
from worktray.protocol.operations.base import Answer, Operation
from worktray.support import this_process

if TYPE_CHECKING:
    from worktray.client.awaiting.backend import LoopBackend
    from worktray.client.tray import Tray


class Link:
    tray: "Tray"

    def __init__(self, backend: Backend, worker: str | None) -> None:
        self.backend = backend
        self.leases = Leases(self.call)
        self._worker = worker
        self._user_at_host = _user_at_host()

    @property
    def worker(self) -> str:
        return self._worker or f"{self._user_at_host}:{this_process.pid}"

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
        return (self.on_loop() or self.backend).call(operation, self.worker)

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


def _user_at_host() -> str:
    """Names the system user too, so that the history and the audit trail lead to a person."""
    try:
        return f"{getpass.getuser()}@{platform.node()}"
    except (ImportError, KeyError, OSError):  # an account with no name, as in some containers
        return platform.node()
