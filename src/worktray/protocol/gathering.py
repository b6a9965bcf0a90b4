"""Shared commits: the calls that an event loop makes at the same moment go into one transaction.

Nothing is delayed to collect calls. One batch is under way at a time, and what arrives meanwhile is the next.
"""

import asyncio
from concurrent.futures import Executor
from contextlib import suppress
from copy import copy
from typing import Any, Generic, TypeVar

from worktray.model.errors import tray_is_closed
from worktray.protocol.operations.base import Operation
from worktray.protocol.operations.items import Add, Update
from worktray.protocol.operations.questions import Asking, SendAnswer
from worktray.protocol.operations.steps import OnStep
from worktray.protocol.operations.work import Ending, Exchange, Take, TakeMany
from worktray.protocol.operations.workflows import Receive, Send, Unreceive

SHARED_CALLS = 256
"""The most calls in one shared commit."""


def can_share_commit(operation: Operation[Any]) -> bool:
    """Only short calls may, because a long one would delay the others in its commit."""
    return isinstance(operation, _SHORT)


_SHORT = (Exchange, Ending, Add, Take, TakeMany, Update, Send, Receive, Unreceive, OnStep, Asking, SendAnswer)


Call = TypeVar("Call")


class Waiting(Generic[Call]):
    """A call that waits for its commit. Cancelling `answer` withdraws it, unless it has been sent."""

    __slots__ = ("answer", "call", "is_sent", "is_settled", "outcome")

    def __init__(self, call: Call, answer: asyncio.Future[Any]) -> None:
        self.call, self.answer = call, answer
        self.is_sent = self.is_settled = False

    def settle(self, outcome: Any) -> None:
        """`outcome` is the call's answer or its error."""
        self.outcome, self.is_settled = outcome, True
        if self.answer.cancelled():
            return
        if isinstance(outcome, Exception):
            self.answer.set_exception(outcome)
        else:
            self.answer.set_result(outcome)

    def ask_again(self) -> asyncio.Future[Any]:
        """A new future for the answer, for a caller that was cancelled after the call was sent."""
        self.answer = self.answer.get_loop().create_future()
        if self.is_settled:
            self.settle(self.outcome)
        return self.answer


class SharedCommits(Generic[Call]):
    def __init__(self, threads: Executor) -> None:
        self._threads = threads
        self._waiting: list[Waiting[Call]] = []
        self._under_way: list[Waiting[Call]] = []
        self._is_busy = False

    def commit(self, batch: list[Waiting[Call]]) -> list[Any]:
        """Runs in a thread, and returns each call's answer or error. If it raises, every call gets that error."""
        raise NotImplementedError

    def commit_on_loop(self, batch: list[Waiting[Call]]) -> None:
        """Runs first, on the loop, and may settle calls that are too short to be worth a thread."""

    def submit(self, call: Call) -> Waiting[Call]:
        loop = asyncio.get_running_loop()
        self._waiting.append(waiting := Waiting(call, loop.create_future()))
        if not self._is_busy:
            self._is_busy = True
            loop.call_soon(self._send_next)  # let the other ready tasks submit their calls first
        return waiting

    def unanswered(self) -> list[asyncio.Future[Any]]:
        return [waiting.answer for waiting in self._under_way + self._waiting if not waiting.answer.done()]

    def _send_next(self) -> None:
        batch = [waiting for waiting in self._waiting[:SHARED_CALLS] if not waiting.answer.cancelled()]
        del self._waiting[:SHARED_CALLS]
        self._under_way = batch
        for waiting in batch:
            waiting.is_sent = True
        self.commit_on_loop(batch)
        loop = asyncio.get_running_loop()
        if rest := [waiting for waiting in batch if not waiting.is_settled]:
            try:
                self._threads.submit(self._commit_in_thread, rest, loop)
            except RuntimeError:  # the threads have been shut down
                self._settle(rest, [tray_is_closed() for _ in rest])
        elif self._waiting:
            loop.call_soon(self._send_next)
        else:
            self._is_busy = False

    def _commit_in_thread(self, batch: list[Waiting[Call]], loop: asyncio.AbstractEventLoop) -> None:
        try:
            outcomes = self.commit(batch)
        except Exception as error:
            outcomes = [error, *(copy(error) for _ in batch[1:])]  # each gets a traceback of its own
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(self._settle, batch, outcomes)

    def _settle(self, batch: list[Waiting[Call]], outcomes: list[Any]) -> None:
        for waiting, outcome in zip(batch, outcomes, strict=True):
            waiting.settle(outcome)
        # Let these callers run first, so that their next calls join the batch.
        asyncio.get_running_loop().call_soon(self._send_next)
