"""The server's writers, which commit all waiting calls together."""

import time
from concurrent.futures import Executor
from typing import Any

from worktray.engine.core.matching import has_conditions
from worktray.engine.dispatch import Call, Engine
from worktray.engine.shortcuts import MISSED
from worktray.model.errors import Unavailable
from worktray.protocol.gathering import SharedCommits, Waiting
from worktray.protocol.operations.work import Take
from worktray.server.calls.bearer import timeout_of
from worktray.storage import call_timeout
from worktray.storage.base import Mode, Storage, Transaction

_ONE_TRY_SECONDS = 0.25


class Writer(SharedCommits[Call]):
    def __init__(self, engine: Engine, threads: Executor) -> None:
        super().__init__(threads)
        self._engine = engine

    def commit(self, batch: list[Waiting[Call]]) -> list[Any]:
        with call_timeout.at_most(min(timeout_of(waiting.call.caller) for waiting in batch)):
            return self._engine.call_together([waiting.call for waiting in batch])


class SqliteWriter(Writer):
    """Runs short one-statement calls on the event loop itself if the file is not locked at that moment, because handing
    a call to a thread and back costs more than such a call does.
    """

    def __init__(self, engine: Engine, thread: Executor, non_blocking: Storage | None) -> None:
        """`non_blocking` is the same file, opened so that it never waits for a lock."""
        super().__init__(engine, thread)
        self._non_blocking = non_blocking
        self._waiting_since: dict[Waiting[Call], float] = {}

    def commit_on_loop(self, batch: list[Waiting[Call]]) -> None:
        short = [waiting for waiting in batch if _is_short(waiting.call)]
        # Several calls from one worker go to the thread instead, where the engine merges them.
        has_slots = len({waiting.call.caller.worker for waiting in short}) < len(short)
        if not short or has_slots or self._non_blocking is None:
            return

        def try_each(db: Transaction) -> list[Any]:
            return [waiting.call.try_shortcut(db) for waiting in short]

        try:
            answers = self._non_blocking.transact(Mode.WRITE, try_each)
        except Exception as error:
            # Unless the commit is in doubt, all was rolled back, and the thread reruns the calls.
            answers = [error if isinstance(error, Unavailable) and error.outcome_unknown else MISSED] * len(short)
        for waiting, answer in zip(short, answers, strict=True):
            if answer is not MISSED:
                waiting.settle(answer)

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
    take = getattr(operation, "take", operation)
    may_search = isinstance(take, Take) and has_conditions(take)
    return call.has_shortcut and not may_search
