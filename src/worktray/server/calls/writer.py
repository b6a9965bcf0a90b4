"""The server's writers, which commit all waiting calls together."""

import time
from concurrent.futures import Executor
from typing import Any

from worktray.engine.core.matching import has_conditions
from worktray.engine.dispatch import Call, Engine
from worktray.model.errors import Unavailable
from worktray.protocol.gathering import SHARED_CALLS, SharedCommits, Waiting, can_share_commit
from worktray.protocol.operations.work import Taking
from worktray.server.calls.bearer import timeout_of
from worktray.storage import call_timeout
from worktray.storage.base import Mode

_ONE_TRY_SECONDS = 0.25


class Writer(SharedCommits[Call]):
    def __init__(self, engine: Engine, threads: Executor) -> None:
        super().__init__(threads)
        self._engine = engine

    def commit(self, batch: list[Waiting[Call]]) -> list[Any]:
        with call_timeout.at_most(min(timeout_of(waiting.call.caller) for waiting in batch)):
            return self._engine.call_together([waiting.call for waiting in batch])


class SqliteWriter(Writer):
    """Runs short calls on the event loop itself if the file is not locked at that moment, because handing
    a call to a thread and back costs more than such a call does.
    """

    def __init__(self, engine: Engine, thread: Executor, non_blocking: Engine | None) -> None:
        """`non_blocking` is the same file, opened so that it never waits for a lock."""
        super().__init__(engine, thread)
        self._non_blocking = non_blocking
        self._waiting_since: dict[Waiting[Call], float] = {}

    def commit_on_loop(self, batch: list[Waiting[Call]]) -> None:
        short = [waiting for waiting in batch if _is_short(waiting.call)]
        if not short or self._non_blocking is None:
            return
        try:
            outcomes = self._non_blocking.call_together([waiting.call for waiting in short])
        except Unavailable as error:
            outcomes = [error] * len(short)
        for waiting, outcome in zip(short, outcomes, strict=True):
            # The thread runs a call again if the file was locked, or if it was rolled back for another such reason.
            if not isinstance(outcome, Unavailable) or outcome.outcome_unknown:
                waiting.settle(outcome)

    def commit(self, batch: list[Waiting[Call]]) -> list[Any]:
        with call_timeout.at_most(_ONE_TRY_SECONDS):
            if any(waiting.call.operation.max_wait() != 0 for waiting in batch):
                # Wait out another process's lock first, because a long poll's caller may hang up meanwhile.
                self._engine.storage.run(Mode.WRITE, lambda _: None)
            wanted = [waiting for waiting in batch if not waiting.answer.cancelled()]
            outcomes = dict(zip(wanted, self._engine.call_together([each.call for each in wanted]), strict=True))
        return [outcomes.get(waiting) for waiting in batch]

    def _settle(self, batch: list[Waiting[Call]], outcomes: list[Any]) -> None:
        """Requeues a call that found the file locked, until its own caller's timeout has passed."""
        now, since, self._waiting_since = time.monotonic(), self._waiting_since, {}
        answered = {}
        for waiting, outcome in zip(batch, outcomes, strict=True):
            began = since.get(waiting, now - _ONE_TRY_SECONDS)
            timeout = min(timeout_of(waiting.call.caller), self._engine.storage.timeout)
            if isinstance(outcome, call_timeout.Locked) and now < began + timeout:
                self._waiting_since[waiting] = began
            else:
                answered[waiting] = outcome
        self._waiting[:0] = self._waiting_since
        super()._settle(list(answered), list(answered.values()))


def _is_short(call: Call) -> bool:
    operation = call.operation
    may_search = isinstance(operation, Taking) and has_conditions(operation)
    is_large = getattr(operation, "n", 0) + len(getattr(operation, "items", ())) > SHARED_CALLS
    adds_more = getattr(operation, "then", None) or getattr(operation, "files", None)
    return can_share_commit(operation) and not (may_search or is_large or adds_more)
