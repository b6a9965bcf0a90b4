"""A backend that opens the database in this process."""

import math
import threading
import time
from contextlib import closing

from worktray.engine import waiting
from worktray.engine.dispatch import Engine
from worktray.model.access import Caller
from worktray.model.operations.base import Answer, Operation
from worktray.storage import open_storage
from worktray.storage.transfer import copy_all


class LocalBackend:
    def __init__(self, url: str, create: bool, timeout: float) -> None:
        self.engine = Engine(open_storage(url, create=create, timeout=timeout))

    def call(self, operation: Operation[Answer], worker: str) -> Answer:
        caller, patience = Caller(worker), operation.patience()
        if patience == 0:
            return self.engine.call(operation, caller)
        deadline = math.inf if patience is None else time.monotonic() + patience
        woken = threading.Event()
        with self.engine.storage.wakeups.subscribe(waiting.topic(operation), woken.set):
            while True:
                woken.clear()  # before the look, so that no change can fall between it and the sleep
                answer = self.engine.call(operation, caller)
                if operation.is_final(answer) or time.monotonic() >= deadline:
                    return answer
                pause = self.engine.prepare_to_wait(operation, caller)
                woken.wait(min(pause, deadline - time.monotonic()))

    def copy_to(self, url: str) -> None:
        with closing(open_storage(url, timeout=self.engine.storage.timeout)) as target:
            copy_all(self.engine.storage, target)

    def close(self) -> None:
        self.engine.storage.close()
