"""An authenticated request to the UiPath routes."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from worktray.model.access import Caller
from worktray.model.errors import NotAllowed, QueueNotFound
from worktray.model.settings import QueueData
from worktray.protocol.operations.base import Answer, Operation
from worktray.protocol.operations.queues import GetQueue, ListQueues
from worktray.server.api.arguments import in_body
from worktray.server.calls.dispatch import Dispatch
from worktray.server.uipath.fields import Fields

Value = TypeVar("Value")

_KNOWN_QUEUES = 1000
OUTDATED = (QueueNotFound, NotAllowed)
"""The errors of a call that uses a cached queue which was deleted, or which this caller may not use."""


@dataclass(slots=True)
class Request:
    dispatch: Dispatch
    known_queues: dict[str, QueueData]
    caller: Caller
    key: str
    """The key in the path's parentheses, as in `QueueItems(7)`."""
    query: bytes
    body: bytes
    is_from_sdk: bool

    def call(self, operation: Operation[Answer]) -> Awaitable[Answer]:
        return self.dispatch.call(operation, self.caller)

    async def read(self, parse: Callable[[Fields], Value]) -> Value:
        return await self.dispatch.database.in_thread_if_large(self.body, lambda: parse(Fields(in_body(self.body))))

    async def call_on_queue(self, operation: Any) -> tuple[Any, QueueData]:
        """Returns the operation's answer and the queue, whose number is part of every item's shape.

        Queues are cached by name to save a look-up, and addressed by id. So a queue that was deleted and created again
        is never confused with the old one.
        """
        name = operation.queue
        if queue := self.known_queues.get(name):
            operation.queue = queue.id
            try:
                return await self.call(operation), queue
            except OUTDATED:
                pass
        queue = await self.find_queue(name)
        self.remember(queue)
        operation.queue = queue.id
        return await self.call(operation), queue

    async def find_queue(self, name: str) -> QueueData:
        """Orchestrator's names ignore letter case. Where two queues differ only in that, the name must be exact."""
        try:
            return await self.call(GetQueue(queue=name))
        except OUTDATED:
            if len(alike := await self.queues_named_like(name)) != 1:
                raise
            return alike[0]

    async def queues_named_like(self, name: str) -> list[QueueData]:
        return [queue for queue in await self.call(ListQueues()) if queue.name.lower() == name.lower()]

    def remember(self, queue: QueueData) -> None:
        if len(self.known_queues) >= _KNOWN_QUEUES:
            self.known_queues.clear()
        self.known_queues[queue.name] = queue
