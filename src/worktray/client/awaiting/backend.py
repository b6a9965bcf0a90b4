"""Sends a tray's operations from an event loop.

A write never waits for work. Callers wait in a read-only operation instead, so they can be cancelled at any time.
"""

import asyncio
from collections.abc import Hashable
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from msgspec import structs

from worktray.client.awaiting.bridge import Bridge, within
from worktray.client.held_item import ENDINGS
from worktray.client.leases import Lease
from worktray.client.link import Link
from worktray.client.waiting import time_left, waiting_key
from worktray.model.errors import Error
from worktray.protocol.gathering import SharedCommits, Waiting, can_share_commit
from worktray.protocol.operations.base import Answer, Operation
from worktray.protocol.operations.work import IsReady, Taking, held_items, undo_take
from worktray.protocol.operations.workflows import Receive, Unreceive
from worktray.support.log import log

_CANCEL_SECONDS = 1
"""How long a cancelled caller waits for a write in flight. After that, the write is undone in the background."""
_FALSE_ALARM_SECONDS = 0.02


class LoopBackend(Bridge):
    """Replaces the link's blocking backend while the synchronous classes run on this loop."""

    def __init__(self, link: Link) -> None:
        super().__init__()
        self.link = link
        self.tray_view: Any = None
        self._commits = _Commits(self)
        self._undoing: set[asyncio.Task[None]] = set()
        self._lines: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()

    def call(self, operation: Operation[Answer], worker: str) -> Answer:
        answer: Answer
        if (max_wait := operation.max_wait()) == 0:
            answer = self._send(operation)
        else:
            at_once = _with_wait(operation, 0)
            if not operation.is_final(answer := self._send(at_once)):
                answer = self._try_when_ready(at_once, max_wait) or answer
        return answer

    def _send(self, operation: Operation[Any]) -> Any:
        if not can_share_commit(operation):
            return self.in_thread(partial(self.link.backend.call, operation, self.link.worker))
        self.require_open()
        waiting = self._commits.submit(operation)
        try:
            return self.wait(waiting.answer)
        except asyncio.CancelledError:
            if waiting.is_sent:
                self._undoing.add(undoing := self.loop.create_task(self._undo(operation, waiting.ask_again())))
                undoing.add_done_callback(self._undoing.discard)
                self.wait(asyncio.wait([undoing], timeout=_CANCEL_SECONDS))
            raise

    def _try_when_ready(self, operation: Operation[Any], max_wait: float | None) -> Any:
        """Callers that wait for the same thing queue up, so that a new item wakes only one of them."""
        line = self._lines.setdefault(waiting_key(operation), asyncio.Lock())
        is_first = False
        try:
            for left in time_left(max_wait):
                if is_first:
                    is_worth_a_try = left > 0 and self.link.backend.watch(_watching(operation, left), self.link.worker)
                else:
                    is_behind = line.locked()  # if so, the caller in front may have left some work
                    is_first = bool(self.wait(within(left, line.acquire())))
                    is_worth_a_try = is_first and is_behind
                if is_worth_a_try:
                    if operation.is_final(answer := self._send(operation)):
                        return answer
                    self.wait(asyncio.sleep(_FALSE_ALARM_SECONDS))
        finally:
            if is_first:
                line.release()
        return None

    async def _undo(self, operation: Operation[Any], outcome: asyncio.Future[Any]) -> None:
        """Releases the items that a cancelled call took, or makes the message that it received unread again."""
        try:
            answer = await outcome
        except Error:
            return
        undoing: list[Operation[Any]] = []
        if isinstance(operation, Receive) and answer and not operation.peek:
            undoing.append(Unreceive(workflow=operation.workflow, claim=operation.claim, receipt=operation.receipt))
        for item in held_items(answer):
            self.link.leases.let_go(item.claim)
            undoing.append(undo_take(item.id, item.claim, getattr(operation, "parked", False)))
        for each in [self._commits.submit(each) for each in undoing]:
            try:
                await each.answer
            except Error as error:
                log().warning("Could not put back what a cancelled call got: %s", error)

    async def finish(self) -> None:
        """Waits for the changes that are under way."""
        while pending := [*self._undoing, *self._commits.unanswered()]:
            await asyncio.wait(pending)
            await asyncio.sleep(0)  # lets the done callbacks remove the finished tasks

    def close(self) -> None:
        if not self.is_closed:
            self.refuse_calls()
            self.wait(asyncio.shield(self._close()))

    async def _close(self) -> None:
        await self.finish()
        await asyncio.to_thread(self.threads.shutdown)
        await asyncio.to_thread(self.link.close)


class _Commits(SharedCommits[Operation[Any]]):
    def __init__(self, backend: LoopBackend) -> None:
        super().__init__(backend.threads)
        self._link = backend.link

    def commit(self, batch: list[Waiting[Operation[Any]]]) -> list[Any]:
        operations, leases = [waiting.call for waiting in batch], self._link.leases
        outcomes = self._link.backend.call_together(operations, self._link.worker)
        # Update the leases in this thread, because a handler may block the loop before the callers get their answers.
        for operation, outcome in zip(operations, outcomes, strict=True):
            if isinstance(operation, ENDINGS) and operation.claim and not isinstance(outcome, Exception):
                leases.let_go(operation.claim)
            for item in held_items(outcome):
                if item.lease is not None:
                    leases.keep(item.claim, Lease(item.id, item.lease, False))
        return outcomes


def _with_wait(operation: Any, wait: float) -> Any:
    return structs.replace(operation, wait=wait)


def _watching(operation: Any, wait: float) -> Any:
    """A read-only operation that waits for the same thing."""
    if isinstance(operation, Taking):
        return IsReady.like(operation, wait)
    return _with_wait(structs.replace(operation, peek=True) if isinstance(operation, Receive) else operation, wait)
