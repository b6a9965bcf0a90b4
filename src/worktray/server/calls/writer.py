"""SQLite's one writer, which commits all waiting calls together.

Passing a call to a thread and back costs more than a robot's usual call does. So the event loop itself makes
those that are one short statement, if the file is free at that moment. All else goes to the writer's thread.
"""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple

from worktray.engine.dispatch import Call, Engine
from worktray.engine.shortcuts import MISSED
from worktray.engine.sql.matching import has_conditions
from worktray.model.errors import Unavailable
from worktray.model.operations.work import SucceedAndTake, Take
from worktray.storage.base import Mode, Storage, Transaction


class Waiting(Struct):
    call: Call
    answer: asyncio.Future[Any]

    def settle(self, outcome: Any) -> None:
        if self.answer.cancelled():
            return
        if isinstance(outcome, Exception):
            self.answer.set_exception(outcome)
        else:
            self.answer.set_result(outcome)


class Writer:
    def __init__(self, engine: Engine, impatient: Storage | None) -> None:
        """`impatient` is the same file, opened so that it never waits for a lock."""
        self._engine, self._impatient = engine, impatient
        self._thread = ThreadPoolExecutor(1, "worktray-writer")
        self._waiting: list[Waiting] = []
        self._is_busy = False

    def submit(self, call: Call) -> asyncio.Future[Any]:
        loop = asyncio.get_running_loop()
        self._waiting.append(waiting := Waiting(call, loop.create_future()))
        if not self._is_busy:
            self._is_busy = True
            loop.call_soon(self._commit_waiting)  # after the other requests that have arrived by now
        return waiting.answer

    def close(self) -> None:
        self._thread.shutdown()

    def _commit_waiting(self) -> None:
        batch, self._waiting = self._waiting, []
        self._commit_short_ones(batch)
        rest = [waiting for waiting in batch if not waiting.answer.done()]
        self._is_busy = bool(rest)
        if not rest:
            return

        def settle(outcomes: asyncio.Future[list[tuple[Waiting, Any]]]) -> None:
            for waiting, outcome in outcomes.result():
                waiting.settle(outcome)
            self._commit_waiting()

        asyncio.get_running_loop().run_in_executor(self._thread, self._commit_wanted, rest).add_done_callback(settle)

    def _commit_short_ones(self, batch: list[Waiting]) -> None:
        short = [waiting for waiting in batch if _is_short(waiting.call) and not waiting.answer.cancelled()]
        if not short or self._impatient is None:
            return

        def try_each(db: Transaction) -> list[Any]:
            return [waiting.call.try_shortcut(db) for waiting in short]

        try:
            answers = self._impatient.transact(Mode.WRITE, try_each)
        except Exception as error:
            # Unless the commit is in doubt, all was undone, and the thread will find out whose fault it is.
            answers = [error if isinstance(error, Unavailable) and error.outcome_unknown else MISSED] * len(short)
        for waiting, answer in zip(short, answers, strict=True):
            if answer is not MISSED:
                waiting.settle(answer)

    def _commit_wanted(self, batch: list[Waiting]) -> list[tuple[Waiting, Any]]:
        if any(waiting.call.operation.patience() != 0 for waiting in batch):
            try:  # sits out another process's lock first, because a long poll's caller may hang up meanwhile
                self._engine.storage.run(Mode.WRITE, lambda _: None)
            except Exception as error:
                return [(waiting, error) for waiting in batch]
        wanted = [waiting for waiting in batch if not waiting.answer.cancelled()]
        return list(zip(wanted, self._commit([waiting.call for waiting in wanted]), strict=True)) if wanted else []

    def _commit(self, calls: list[Call]) -> list[Any]:
        try:
            if len(calls) == 1:  # spares a large call its savepoint
                return [self._engine.call(*astuple(calls[0]))]
            return self._engine.call_together(calls)
        except Exception as error:
            if len(calls) == 1 or isinstance(error, Unavailable):
                return [error] * len(calls)
        # One call's fault must not fail the others.
        return [outcome for call in calls for outcome in self._commit([call])]


def _is_short(call: Call) -> bool:
    operation = call.operation
    take = operation.take if isinstance(operation, SucceedAndTake) else operation
    may_search = isinstance(take, Take) and has_conditions(take)
    return call.has_shortcut and not may_search
