"""A backend that opens the database in this process."""

import math
from collections.abc import Sequence
from contextlib import closing
from typing import Any

from worktray.client.blocking import new_event, off_loop
from worktray.engine import waiting
from worktray.engine.dispatch import Call, Engine
from worktray.model.access import Caller
from worktray.protocol.operations.base import Answer, Operation
from worktray.storage import open_storage


class LocalBackend:
    def __init__(self, url: str, create: bool, timeout: float) -> None:
        self.engine = Engine(open_storage(url, create=create, timeout=timeout))

    def call(self, operation: Operation[Answer], worker: str) -> Answer:
        caller, max_wait = Caller(worker), operation.max_wait()
        if max_wait == 0:
            return self.engine.call(operation, caller)
        woken = new_event()
        # Subscribe first, to miss no change.
        with self.engine.storage.wakeups.subscribe(waiting.topic(operation), woken.set):
            answer, pause = self._look(operation, caller)
            woken.wait(min(pause, max_wait or math.inf))
            return answer

    @off_loop
    def _look(self, operation: Operation[Answer], caller: Caller) -> tuple[Answer, float]:
        """Returns the answer, and how long to sleep before trying again."""
        answer = self.engine.call(operation, caller)
        return answer, 0 if operation.is_final(answer) else self.engine.prepare_to_wait(operation, caller)

    def call_together(self, operations: Sequence[Operation[Any]], worker: str) -> list[Any]:
        caller = Caller(worker)
        return self.engine.call_together([Call(operation, caller) for operation in operations])

    def watch(self, operation: Operation[Any], worker: str) -> bool:
        return operation.is_final(self.call(operation, worker))

    def copy_to(self, url: str, worker: str, move_id: str | None = None) -> None:
        from worktray.engine import copying  # seldom needed, and slows every start

        with closing(open_storage(url, timeout=self.engine.storage.timeout)) as target:
            copying.copy(self.engine.storage, target, Caller(worker), move_id)

    def close(self) -> None:
        self.engine.storage.close()
