"""The thread in which one slot runs a plain handler and its session."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from queue import SimpleQueue
from typing import Any

from worktray.client.awaiting.bridge import Outcome
from worktray.client.blocking import discard, is_awaitable
from worktray.client.held_item import OutcomeUnknown

_GRACE_SECONDS = 1
"""How long a function may go on after Ctrl-C. Python cannot interrupt a thread."""
_STILL_RUNNING = "The robot was stopped in the middle of the work, and its handler may have gone on."


class SlotThread:
    """The thread starts on first use."""

    def __init__(self) -> None:
        self._jobs: SimpleQueue[tuple[Callable[[], Any], asyncio.Future[Outcome]] | None] = SimpleQueue()
        self._thread: threading.Thread | None = None
        self.is_stuck = False
        """Its function was cancelled, and has not ended."""

    async def run(self, function: Callable[[], Any]) -> Any:
        """Runs the function in the thread. If it outlasts a cancellation, this raises `OutcomeUnknown`."""
        ended = self.start(function)
        try:
            await asyncio.shield(ended)
        except asyncio.CancelledError:
            self.is_stuck = True
            await asyncio.wait([ended], timeout=_GRACE_SECONDS)
            if not ended.done():
                raise OutcomeUnknown(_STILL_RUNNING) from None
            self.is_stuck = False
            # A function that finished in time keeps its outcome, unless it only returned a coroutine that has not run.
            if is_awaitable(ended.result().value):
                discard(ended.result().value)
                raise
        return ended.result().unwrap()

    def start(self, function: Callable[[], Any]) -> asyncio.Future[Outcome]:
        """Queues the function behind whatever the thread is running."""
        if self._thread is None:
            self._thread = threading.Thread(target=copy_context().run, args=[self._serve], name="worktray-slot")
            self._thread.daemon = True  # one that is stuck must not keep the process alive
            self._thread.start()
        ended: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
        self._jobs.put((function, ended))
        return ended

    def close(self) -> None:
        self._jobs.put(None)

    def _serve(self) -> None:
        while job := self._jobs.get():
            function, ended = job
            outcome = Outcome.of(function)
            with suppress(RuntimeError):  # the loop has closed
                ended.get_loop().call_soon_threadsafe(ended.set_result, outcome)
