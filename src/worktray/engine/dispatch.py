"""The engine's door: it runs an operation in a transaction, once, however often it is sent."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from msgspec import Struct

from worktray.engine import receipts, stale_guard, waiting
from worktray.engine.access import tokens
from worktray.engine.context import Behind, Context, RefusedOnRecord
from worktray.engine.handlers import handler_for
from worktray.engine.items import catch_up, holding
from worktray.engine.receipts import Receipt
from worktray.engine.shortcuts import MISSED, SHORTCUTS
from worktray.engine.sql import audit, queue_rows
from worktray.model.access import Caller, TokenInfo
from worktray.model.errors import Error, TrayMoved, Unavailable
from worktray.model.ids import new_claim
from worktray.model.operations.base import Answer, Operation
from worktray.model.operations.items import GetOutcome
from worktray.model.operations.queues import IsBatchDone
from worktray.model.operations.work import Taking
from worktray.model.seen import Seen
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
        handler_for(self.operation)  # its module also declares the shortcut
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
        if receipt is None and self.storage.loses_answers and not operation.is_repeatable():
            receipt = Receipt(new_claim())
        answer = self.storage.retry(partial(self._write, Call(operation, caller, receipt, seen), self.storage.transact))
        if isinstance(answer, RefusedOnRecord):
            raise answer.error
        return answer

    def call_together(self, calls: Sequence[Call]) -> list[Any]:
        """Runs changing calls in one commit, for a database with one writer. A failed call answers with its error."""

        def run_each(db: Transaction) -> list[Any]:
            return [self._run_apart(db, call) for call in calls]

        return self.storage.run(Mode.WRITE, run_each)

    def recognise(self, token: str) -> TokenInfo | None:
        return self.storage.run(Mode.READ, lambda db: tokens.recognise(db, token))

    def prepare_to_wait(self, operation: Operation[Any], caller: Caller, longest: float | None = None) -> float:
        """For a caller that got no final answer, and has subscribed to `waiting.topic`: how long it may sleep."""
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
        while True:
            try:
                return self.storage.run(Mode.READ, lambda db: handler(Context(db, caller, caught_up), operation))
            except Behind as behind:
                caught_up.add(behind.queue_number)
                with suppress(TrayMoved):  # it can still be read, as it was then
                    self._catch_up(behind.queue_number, caller)

    def _catch_up(self, queue_number: int, caller: Caller) -> None:
        def step(db: Transaction) -> float:
            """How long it took if another must follow, and otherwise 0."""
            ctx, began = Context(db, caller), time.monotonic()
            queue = queue_rows.by_number(ctx, queue_number)
            has_more = queue is not None and catch_up.step(ctx, queue)[1]
            self._spare_leases(ctx, began)
            return max(time.monotonic() - began, 0.001) if has_more else 0

        while took := self.storage.run(Mode.WRITE, step):
            if self.storage.one_writer:
                time.sleep(2 * took)  # SQLite's lock goes to whoever asks while it is free

    def _write(self, call: Call, in_step: Callable[[Mode, Callable[[Transaction], Any]], Any]) -> Any:
        """The shortcut, and if that misses the handler. `in_step` runs each so that its failure undoes it alone."""
        if call.has_shortcut:
            try:
                if (answer := in_step(Mode.ONE_STEP, call.try_shortcut)) is not MISSED:
                    return answer
            except Conflict:
                pass
        began: list[float] = []

        def handle(db: Transaction) -> Any:
            began.append(time.monotonic())
            return self._handle(call, db)

        try:
            return in_step(Mode.WRITE, handle)
        except BaseException:
            # The call is undone, but it has kept renewals out all the same.
            if began and self._kept_others_out(began[0]):
                with suppress(Error):
                    in_step(Mode.WRITE, lambda db: self._spare_leases(Context(db, call.caller), began[0]))
            raise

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
        self._spare_leases(ctx, began)
        return answer

    def _run_apart(self, db: Transaction, call: Call) -> Any:
        def in_savepoint(_: Mode, work: Callable[[Transaction], Any]) -> Any:
            with db.savepoint():
                return work(db)

        try:
            answer = self._write(call, in_savepoint)
        except Unavailable:
            raise
        except Error as error:
            return error
        return answer.error if isinstance(answer, RefusedOnRecord) else answer

    def _kept_others_out(self, began: float) -> bool:
        return self.storage.one_writer and time.monotonic() - began > _LONG_WRITE_SECONDS

    def _spare_leases(self, ctx: Context, began: float) -> None:
        if self._kept_others_out(began) and not current_move(ctx.db):
            took = time.monotonic() - began
            # Twice the time so far, because the commit of a long write is long too.
            holding.extend_all_leases(ctx, since=ctx.db.now() - took, by=2 * took)
