"""A backend that opens the database in this process."""

import math
import threading
from contextlib import closing

from worktray.engine import copying, waiting
from worktray.engine.dispatch import Engine
from worktray.model.access import Caller
from worktray.model.operations.base import Answer, Operation
from worktray.storage import open_storage


class LocalBackend:
    def __init__(self, url: str, create: bool, timeout: float) -> None:
        self.engine = Engine(open_storage(url, create=create, timeout=timeout))

    def call(self, operation: Operation[Answer], worker: str) -> Answer:
        caller, patience = Caller(worker), operation.patience()
        if patience == 0:
            return self.engine.call(operation, caller)
        woken = threading.Event()
        with self.engine.storage.wakeups.subscribe(waiting.topic(operation), woken.set):  # first, to miss no change
            answer = self.engine.call(operation, caller)
            if not operation.is_final(answer):
                woken.wait(min(self.engine.prepare_to_wait(operation, caller), patience or math.inf))
            return answer

    def copy_to(self, url: str, worker: str = "", move_id: str | None = None) -> None:
        with closing(open_storage(url, timeout=self.engine.storage.timeout)) as target:
            copying.copy(self.engine.storage, target, Caller(worker), move_id)

    def close(self) -> None:
        self.engine.storage.close()
