"""What all the objects of one tray share."""

import platform

from worktray.client.backends.base import Backend
from worktray.client.leases import Leases
from worktray.model import this_process
from worktray.model.operations.base import Answer, Operation


class Link:
    def __init__(self, backend: Backend, worker: str | None) -> None:
        self.backend = backend
        self.leases = Leases(self.call)
        self._worker = worker
        self._host = platform.node()

    @property
    def worker(self) -> str:
        return self._worker or f"{self._host}:{this_process.pid}"

    def call(self, operation: Operation[Answer]) -> Answer:
        return self.backend.call(operation, self.worker)

    def close(self) -> None:
        self.leases.close()
        self.backend.close()
