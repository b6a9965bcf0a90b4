"""The engine's entry point. It runs an operation in a transaction, with one effect however often it is sent."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple, replace

from worktray.engine import receipts, stale_guard, waiting
from worktray.engine.access import tokens
from worktray.engine.audit import audit
from worktray.engine.core import queue_rows
from worktray.engine.core.context import Behind, Context, RefusedOnRecord
from worktray.engine.handlers import handler_for
from worktray.engine.items import catch_up, holding
from worktray.engine.receipts import Receipt
from worktray.engine.shortcuts import FOR_SEVERAL, IN_ONE_STEP, MISSED, SHORTCUTS
from worktray.model.access import Caller, TokenInfo
from worktray.model.errors import Error, TrayMoved, Unavailable
from worktray.model.ids import new_claim
from worktray.protocol.operations.base import Answer, Operation
from worktray.protocol.operations.items import GetOutcome, OnItem, Update
from worktray.protocol.operations.queues import IsBatchDone
from worktray.protocol.operations.work import Ending, Taking
from worktray.protocol.seen import Seen
from worktray.storage.base import Conflict, Mode, Storage, Transaction
from worktray.storage.freezing import current_move

_LONG_WRITE_SECONDS = 0.25


class Call(Struct, gc=False):
    operation: Operation[Any]
    caller: Caller
    receipt: Receipt | None = None
    seen: Seen | None = None

    @property
    def has_shortcut(self) -> bool:
        handler_for(self.operation)  # imports the module that also registers the shortcut
        return self.receipt is None and self.seen is None and type(self.operation) in SHORTCUTS

    def try_shortcut(self, db: Transaction) -> Any:
        """The answer, or `MISSED` if the call needs its handler."""
        return SHORTCUTS[type(self.operation)](Context(db, self.caller), self.operation)


class Engine:
    def __init__(self, storage: Storage) -> None:
        self.storage = storage
        self._marked: dict[tuple[str, str], float] = {}

    def call(
        self, operation: Operation[Answer], caller: Caller, receipt: Receipt | None = None, seen: Seen | None = None
    ) -> Answer:
        """Runs the operation and commits. It never waits, and checks the caller's queues but not its role."""
        answer: Answer
        if not operation.writes:
            answer = self._read(operation, caller)
            return answer
        answer = self.storage.retry(partial(self._write, self._with_receipt(Call(operation, caller, receipt, seen))))
        if isinstance(answer, RefusedOnRecord):
            raise answer.error
        return answer

    def call_together(self, calls: Sequence[Call]) -> list[Any]:
        """Runs writing calls in one commit. A call that fails gets its error as its answer, and the others go on."""
        outcomes = [MISSED] * len(calls)
        if len(calls) > 1:
            calls, tries = list(map(self._with_receipt, calls)), count()
            try:
                # The first try may have committed, and only the handlers recognise a repeat. So retry without
                # shortcuts.
                outcomes = self.storage.retry(lambda: self._write_together(calls, with_shortcuts=next(tries) == 0))
            except Unavailable:
                raise
            except Exception:  # everything is rolled back; running each call alone shows which one failed
                pass
        return [self._call_alone(call) if done is MISSED else done for call, done in zip(calls, outcomes, strict=True)]

    def recognise(self, token: str) -> TokenInfo | None:
        return self.storage.run(Mode.READ, lambda db: tokens.recognise(db, token))

    def prepare_to_wait(self, operation: Operation[Any], caller: Caller, longest: float | None = None) -> float:
        """Arranges wake-ups for a caller that has subscribed to `waiting.topic`. Returns how long it may sleep."""
        longest = longest or self.storage.wakeups.poll_seconds
        if isinstance(operation, GetOutcome | IsBatchDone):
            is_open = self.storage.run(Mode.WRITE, lambda db: waiting.mark_items(Context(db, caller), operation))
            return longest if is_open else 0
        if not isinstance(operation, Taking):
            return longest
        key, now = (operation.queue, caller.worker), time.monotonic()
        if now > self._marked.get(key, 0):
            self.storage.run(Mode.WRITE, lambda db: waiting.mark_queue(Context(db, caller), operation))
            if len(self._marked) > 10_000:
                self._marked.clear()
            self._marked[key] = now + waiting.WATCH_SECONDS / 2
            return waiting.LOOK_SOON
        until = self.storage.run(Mode.READ, lambda db: waiting.until_next_change(Context(db, caller), operation))
        return longest if until is None else min(until + 0.001, longest)

    def _read(self, operation: Operation[Any], caller: Caller) -> Any:
        caught_up: set[int] = set()
        handler = handler_for(operation)

        def read(db: Transaction) -> tuple[Any, Callable[[Context], None] | None]:
            ctx = Context(db, caller, caught_up)
            return handler(ctx, operation), ctx.write_after_read

        while True:
            try:
                answer, write = self.storage.run(Mode.READ, read)
                break
            except Behind as behind:
                caught_up.add(behind.queue_number)
                with suppress(TrayMoved):  # a moved tray stays readable, as it was at the move
                    self._catch_up(behind.queue_number, caller)
        if write:
            self.storage.run(Mode.WRITE, lambda db: write(Context(db, caller)))
        return answer

    def _catch_up(self, queue_number: int, caller: Caller) -> None:
        def step(db: Transaction) -> float:
            """Returns its duration if another step must follow, and otherwise 0."""
            ctx, began = Context(db, caller), time.monotonic()
            queue = queue_rows.by_number(ctx, queue_number)
            has_more = queue is not None and catch_up.step(ctx, queue)[1]
            self._extend_leases(ctx, began)
            return max(time.monotonic() - began, 0.001) if has_more else 0

        while took := self.storage.run(Mode.WRITE, step):
            if self.storage.one_writer:
                time.sleep(2 * took)  # SQLite's lock has no queue, so leave other writers a gap

    def _with_receipt(self, call: Call) -> Call:
        if call.receipt is None and self.storage.loses_answers and not call.operation.is_repeatable():
            return replace(call, receipt=Receipt(new_claim()))
        return call

    def _write(self, call: Call) -> Any:
        """Tries the shortcut, then the handler if that misses."""
        if call.has_shortcut:
            try:
                if (answer := self.storage.transact(Mode.ONE_STEP, call.try_shortcut)) is not MISSED:
                    return answer
            except Conflict:
                pass
        return self._handle_in(partial(self.storage.transact, Mode.WRITE), call)

    def _handle_in(self, step: Callable[[Callable[[Transaction], Any]], Any], call: Call) -> Any:
        """Runs the handler in `step`: a transaction or a savepoint, which is rolled back if the call fails."""
        began: list[float] = []

        def handle(db: Transaction) -> Any:
            began.append(time.monotonic())
            return self._handle(call, db)

        try:
            return step(handle)
        except BaseException:
            # The call is rolled back, but it has still blocked lease renewals.
            if began and self._blocked_writers(began[0]):
                with suppress(Error):
                    step(lambda db: self._extend_leases(Context(db, call.caller), began[0]))
            raise

    def _write_together(self, calls: Sequence[Call], with_shortcuts: bool) -> list[Any]:
        shortcut = IN_ONE_STEP.get(type(calls[0].operation)) if with_shortcuts and not self.storage.one_writer else None
        if shortcut and list(map(len, _groups(calls))) == [len(calls)]:
            caller, operations = calls[0].caller, [call.operation for call in calls]
            answers = self.storage.transact(Mode.ONE_STEP, lambda db: shortcut(Context(db, caller), operations))
            if answers is not MISSED:
                return list(answers)
        return self.storage.transact(Mode.WRITE, lambda db: self._write_all(db, calls, with_shortcuts))

    def _write_all(self, db: Transaction, calls: Sequence[Call], with_shortcuts: bool) -> list[Any]:
        answers: list[Any] = [MISSED] * len(calls)
        for indexes in [range(len(calls))] if self.storage.one_writer else _in_lock_order(db, calls):
            some = [calls[index] for index in indexes]
            quick = _try_shortcuts(db, some) if with_shortcuts else [MISSED] * len(some)
            for index, answer in zip(indexes, quick, strict=True):
                answers[index] = self._handle_in_savepoint(calls[index], db) if answer is MISSED else answer
        return answers

    def _handle(self, call: Call, db: Transaction) -> Any:
        operation, receipt = call.operation, call.receipt
        ctx, began = Context(db, call.caller), time.monotonic()

        def handle() -> Any:
            guarded = stale_guard.apply(ctx, operation, call.seen) if call.seen else operation
            return audit.run(ctx, handler_for(operation), guarded)

        try:
            answer = receipts.once(ctx, operation, receipt, handle) if receipt else handle()
        except RefusedOnRecord as refusal:
            return refusal
        self._extend_leases(ctx, began)
        return answer

    def _handle_in_savepoint(self, call: Call, db: Transaction) -> Any:
        def in_savepoint(work: Callable[[Transaction], Any]) -> Any:
            with db.savepoint():
                return work(db)

        try:
            answer = self._handle_in(in_savepoint, call)
        except Conflict:
            return MISSED  # it is retried alone, after the others have committed
        except Unavailable:
            raise
        except Error as error:
            return error
        return answer.error if isinstance(answer, RefusedOnRecord) else answer

    def _call_alone(self, call: Call) -> Any:
        try:
            return self.call(*astuple(call))
        except Exception as error:
            return error

    def _blocked_writers(self, began: float) -> bool:
        return self.storage.one_writer and time.monotonic() - began > _LONG_WRITE_SECONDS

    def _extend_leases(self, ctx: Context, began: float) -> None:
        if self._blocked_writers(began) and not current_move(ctx.db):
            took = time.monotonic() - began
            # Extend by twice the time so far, because a long write also takes long to commit.
            holding.extend_all_leases(ctx, since=ctx.db.now() - took, by=2 * took)


def _in_lock_order(db: Transaction, calls: Sequence[Call]) -> Sequence[Sequence[int]]:
    """Locks the calls' items, and groups the calls in the order of their queues, so shared commits cannot deadlock."""
    operations: list[Any] = [call.operation for call in calls]
    on_items = {index: each.id for index, each in enumerate(operations) if isinstance(each, Ending | Update | OnItem)}
    queue_of = holding.lock_held(Context(db, calls[0].caller), on_items.values())
    by_queue: dict[str, list[int]] = {}
    for index, operation in enumerate(operations):
        queue = queue_of.get(on_items[index], "") if index in on_items else getattr(operation, "queue", "")
        by_queue.setdefault(queue, []).append(index)
    return [by_queue[queue] for queue in sorted(by_queue)]


def _groups(calls: Sequence[Call]) -> list[list[int]]:
    """The indexes of the calls that have a shortcut. Calls of one kind from one caller can share their statements."""
    groups: dict[object, list[int]] = {}
    for index, call in enumerate(calls):
        if call.has_shortcut:
            kind = type(call.operation)
            group = FOR_SEVERAL[kind].group(call.operation) if kind in FOR_SEVERAL else None
            key = index if group is None else (kind, group, call.caller.worker, call.caller.principal_id)
            groups.setdefault(key, []).append(index)
    return list(groups.values())


def _try_shortcuts(db: Transaction, calls: Sequence[Call]) -> list[Any]:
    """Returns each call's answer, or MISSED."""
    answers: list[Any] = [MISSED] * len(calls)
    for indexes in _groups(calls):
        first = calls[indexes[0]]
        if len(indexes) == 1:
            found = [first.try_shortcut(db)]
        else:
            operations = [calls[index].operation for index in indexes]
            found = FOR_SEVERAL[type(first.operation)].run(Context(db, first.caller), operations)
        for index, answer in zip(indexes, found, strict=True):
            answers[index] = answer
    return answers
