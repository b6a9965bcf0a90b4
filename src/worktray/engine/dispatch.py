"""The engine's entry point. It runs an operation in a transaction, with one effect however often it is sent."""

import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple, replace

from worktray.engine import receipts, stale_guard, waiting
from worktray.engine.access import tokens
from worktray.engine.audit import audit
from worktray.engine.core import guesses, queue_rows
from worktray.engine.core.context import SET_HANDLERS, Behind, Context, Memory, RefusedOnRecord
from worktray.engine.handlers import handler_for
from worktray.engine.items import catch_up, holding
from worktray.engine.receipts import Receipt
from worktray.model.access import Caller, TokenInfo
from worktray.model.errors import Error, TrayMoved, Unavailable
from worktray.model.ids import new_claim
from worktray.protocol.operations.base import Answer, Operation
from worktray.protocol.operations.items import GetOutcome, OnItem, Update
from worktray.protocol.operations.machines import WaitForWork
from worktray.protocol.operations.queues import IsBatchDone
from worktray.protocol.operations.work import Ending, Taking
from worktray.protocol.seen import Seen
from worktray.storage.base import Conflict, Mode, Outdated, Storage, Transaction
from worktray.storage.freezing import current_move

_LONG_WRITE_SECONDS = 0.25
_ALONE = object()
"""In place of an answer: the call is to run again in a commit of its own."""


class Call(Struct, gc=False):
    operation: Operation[Any]
    caller: Caller
    receipt: Receipt | None = None
    seen: Seen | None = None


class Engine:
    def __init__(self, storage: Storage) -> None:
        self.storage = storage
        self._memory = None if storage.one_writer else Memory()
        self._marked: dict[tuple[str, str], float] = {}

    def call(
        self, operation: Operation[Answer], caller: Caller, receipt: Receipt | None = None, seen: Seen | None = None
    ) -> Answer:
        """Runs the operation and commits. It never waits, and checks the caller's queues but not its role."""
        answer: Answer
        if not operation.writes:
            answer = self._read(operation, caller)
            return answer
        calls = [self._with_receipt(Call(operation, caller, receipt, seen))]
        (answer,) = self.storage.retry(partial(self._write, calls))
        if isinstance(answer, RefusedOnRecord):
            raise answer.error
        return answer

    def call_together(self, calls: Sequence[Call]) -> list[Any]:
        """Runs writing calls in one commit. A call that fails gets its error as its answer, and the others go on."""
        outcomes = [_ALONE] * len(calls)
        if len(calls) > 1:
            calls = list(map(self._with_receipt, calls))
            try:
                outcomes = self.storage.retry(partial(self._write_together, calls))
            except Unavailable:
                raise
            except Exception:  # everything is rolled back; running each call alone shows which one failed
                pass
        return [self._call_alone(call) if done is _ALONE else done for call, done in zip(calls, outcomes, strict=True)]

    def recognise(self, token: str) -> TokenInfo | None:
        return self.storage.run(Mode.READ, lambda db: tokens.recognise(db, token))

    def prepare_to_wait(self, operation: Operation[Any], caller: Caller, longest: float | None = None) -> float:
        """Arranges wake-ups for a caller that has subscribed to `waiting.topic`. Returns how long it may sleep."""
        longest = longest or self.storage.wakeups.poll_seconds
        if isinstance(operation, GetOutcome | IsBatchDone):
            is_open = self.storage.run(Mode.WRITE, lambda db: waiting.mark_items(Context(db, caller), operation))
            return longest if is_open else 0
        if isinstance(operation, WaitForWork):  # nothing wakes it, so that idle machines cost an add nothing
            return waiting.pause_for_work(slowdown=longest / self.storage.wakeups.poll_seconds)
        if not isinstance(operation, Taking):
            return longest
        key, now = (operation.queue, caller.worker), time.monotonic()
        if now > self._marked.get(key, 0):
            self.storage.run(Mode.WRITE, lambda db: waiting.mark_queue(self._context(db, caller), operation))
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

    def _context(self, db: Transaction, caller: Caller) -> Context:
        ctx = Context(db, caller)
        ctx.memory = self._memory
        return ctx

    def _write(self, calls: Sequence[Call]) -> list[Any]:
        """Runs one call, or one set of them, in a transaction of its own."""
        step = partial(self.storage.transact, Mode.WRITE if calls[0].receipt else Mode.SOLE_WRITE)
        try:
            return self._handle_in(step, calls, self._memory)
        except Outdated:
            assert self._memory is not None
            guesses.note_wrong_guess(self._memory)
            return self._handle_in(step, calls, None)

    def _write_together(self, calls: Sequence[Call]) -> list[Any]:
        if len(_sets(calls, range(len(calls)))) == 1:
            try:
                return self._write(calls)
            except (Unavailable, Outdated):
                raise
            except (Error, Conflict):
                pass  # the savepoints below keep one call's error from the others
        return self.storage.transact(Mode.WRITE, partial(self._write_all, calls=calls))

    def _write_all(self, db: Transaction, calls: Sequence[Call]) -> list[Any]:
        answers: dict[int, Any] = {}
        for in_one_queue in [range(len(calls))] if self.storage.one_writer else _in_lock_order(db, calls):
            for indexes in _sets(calls, in_one_queue):
                answers.update(zip(indexes, self._in_savepoint(db, [calls[at] for at in indexes]), strict=True))
        return [answers[index] for index in range(len(calls))]

    def _in_savepoint(self, db: Transaction, calls: Sequence[Call]) -> list[Any]:
        """Returns each call's answer or error."""

        def step(work: Callable[[Transaction], Any]) -> Any:
            with db.savepoint():
                return work(db)

        try:
            answers = self._handle_in(step, calls, None)
        except Unavailable:
            raise
        except (Error, Conflict) as error:
            if len(calls) > 1:
                return [self._in_savepoint(db, [call])[0] for call in calls]
            return [error if isinstance(error, Error) else _ALONE]
        return [answer.error if isinstance(answer, RefusedOnRecord) else answer for answer in answers]

    def _handle_in(
        self, step: Callable[[Callable[[Transaction], Any]], Any], calls: Sequence[Call], memory: Memory | None
    ) -> list[Any]:
        """Runs the handler in `step`: a transaction or a savepoint, which is rolled back if the call fails."""
        began, caller = 0.0, calls[0].caller

        def handle(db: Transaction) -> list[Any]:
            nonlocal began
            ctx, began = Context(db, caller), time.monotonic()
            ctx.memory = memory
            try:
                answers = [_handle(ctx, calls[0])] if len(calls) == 1 else _handle_set(ctx, calls)
            except Error:
                if memory:
                    db.flush()  # the error may come from a wrong guess
                raise
            self._extend_leases(ctx, began)
            return answers

        try:
            answers: list[Any] = step(handle)
        except BaseException:
            # The call is rolled back, but it has still blocked lease renewals.
            if began and self._blocked_writers(began):
                with suppress(Error):
                    step(lambda db: self._extend_leases(Context(db, caller), began))
            raise
        return answers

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


def _handle(ctx: Context, call: Call) -> Any:
    operation = call.operation

    def handle() -> Any:
        guarded = stale_guard.apply(ctx, operation, call.seen) if call.seen else operation
        return audit.run(ctx, handler_for(operation), guarded)

    if operation.audit_action():  # a person's change, perhaps to a queue
        guesses.forget_queues(ctx)
        ctx.memory = None
    try:
        return receipts.once(ctx, operation, call.receipt, handle) if call.receipt else handle()
    except RefusedOnRecord as refusal:
        return refusal


def _handle_set(ctx: Context, calls: Sequence[Call]) -> list[Any]:
    handler, _ = SET_HANDLERS[type(calls[0].operation)]
    try:
        return handler(ctx, [call.operation for call in calls])
    except RefusedOnRecord as refusal:
        raise refusal.error from None  # it is recorded when its call runs alone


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


def _sets(calls: Sequence[Call], indexes: Iterable[int]) -> list[list[int]]:
    """Groups the indexes of the calls that one run of their handler can serve."""
    sets: dict[object, list[int]] = {}
    for index in indexes:
        operation, caller, receipt, seen = astuple(calls[index])
        handler_for(operation)  # imports it
        handler, alike = SET_HANDLERS.get(type(operation), (None, None))
        key = alike(operation) if alike and not (receipt or seen or operation.audit_action()) else None
        sets.setdefault(index if key is None else (handler, key, caller.worker, caller.principal_id), []).append(index)
    return list(sets.values())
