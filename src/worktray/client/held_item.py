"""An item that this process holds."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from types import TracebackType
from typing import Any, Self, Unpack

from msgspec import UNSET, UnsetType

from worktray.client import steps, supervised
from worktray.client.item import Item, call_for_items, given_file
from worktray.client.leases import Lease
from worktray.client.link import Link
from worktray.model.attachments import FileInfo
from worktray.model.enums import Status
from worktray.model.errors import BusinessError, Error, InvalidInput, ItemNotFound, NotHolder, Unavailable
from worktray.model.items import HeldData, ItemData
from worktray.model.keyword_arguments import NewItemArguments, SucceedArguments
from worktray.model.parsing.checked import parse_each
from worktray.model.parsing.error_texts import error_text, safe_text
from worktray.model.parsing.json_text import JsonText, parse_json
from worktray.protocol.operations.base import Answer, Operation
from worktray.protocol.operations.evidence import AddEvidence
from worktray.protocol.operations.items import Delete
from worktray.protocol.operations.questions import Asking
from worktray.protocol.operations.work import Abandon, Ending, Exchange, Hold, Report, Succeed, undo_take
from worktray.support import this_process

_RESULT_NOT_STORED = "The work was done, but its result could not be stored."
ENDINGS = (Ending, Asking)


class OutcomeUnknown(Exception):
    """The work may have been done, so its item is abandoned and never retried automatically."""


class HeldItem(Item):
    """An item that you hold. Its lease is renewed until it ends. `with item:` ends it, unless the block did."""

    claim: str
    """The proof that you hold the item. Another process can act as the holder with `tray.item(id, claim=…)`."""
    lease: float | None
    secret: Any

    _is_open = True
    _has_ended = False
    _store_error: Exception | None = None
    """Why a success could not be stored."""
    _lost_hold_error: Error | None = None
    """The error of the latest call that failed because the hold was lost or the tray was unreachable."""
    _steps_not_done = 0
    """How many steps have raised `NotDone` or `BusinessError`."""

    def __init__(self, link: Link, data: HeldData) -> None:
        super().__init__(link, data)
        self._pid = this_process.pid
        supervised.note_held(data)
        if data.lease is not None:
            link.leases.keep(data.claim, Lease(data.id, data.lease, False))

    @property
    def is_held(self) -> bool:
        """False once this process has ended the item, or has learnt that it lost it."""
        return self._is_open and self._pid == this_process.pid

    def succeed(
        self,
        result: Any = UNSET,
        *,
        then: Mapping[str, Iterable[NewItemArguments]] | None = None,
        **fields: Unpack[SucceedArguments],
    ) -> Self:
        try:
            return super().succeed(result, then=then, **fields)
        except Exception as error:
            self._store_error = error  # the work is done, so this must never be recorded as a failure
            raise

    def once(self, name: str, function: Callable[[], Any], *, check: Callable[[], Any] | None = None) -> Any:
        """Calls the function at most once for this item, stores its JSON result as the step `name`, and returns it.

        A later run gets the stored result. If the function raises `NotDone` or `BusinessError`, it may run again.
        If it raises anything else or is cut off, the step stays open until a person says whether it was done, or
        `check` does in a retry: that returns the step's result, or raises `NotDone`.
        """
        with steps.counted_if_not_done(self):
            return steps.run_once(self, name, function, check)

    def remember(self, name: str, function: Callable[[], Any]) -> Any:
        """Like `once`, for work that is safe to repeat. It is never open, and a correction drops its result."""
        with steps.counted_if_not_done(self):
            return steps.remember(self, name, function)

    def add_evidence(self, path: str | os.PathLike[str], *, content: bytes | None = None) -> FileInfo:
        """Keeps a file with this attempt, or replaces one with the same name. With `content`, `path` is only the name.

        It is no part of the item: it voids no approval, and a retry starts with none.
        """
        return self._link.call(AddEvidence.parse({"id": self.id, "claim": self.claim, **given_file(path, content)}))

    def refresh(self) -> Self:
        if self.secret is None or not self.is_held:
            return super().refresh()
        return self._show(self._call(Hold(id=self.id, claim=self.claim)))  # without the claim, steps come redacted

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> bool:
        return self._exit(error, self.fail)

    def _exit(self, error: BaseException | None, fail: Callable[..., object]) -> bool:
        """`fail` reports a failure, and takes the arguments of `Item.fail`."""
        if self.is_held:
            try:
                self._end_after(error, fail)
            except Error:
                if error is None or isinstance(error, BusinessError):
                    raise
            finally:
                self._let_go()  # an item that could not be ended is abandoned when its lease lapses
        return isinstance(error, BusinessError)

    def _end_after(self, error: BaseException | None, fail: Callable[..., object]) -> None:
        if error is None and self._store_error is None:
            with suppress(Error):
                self.succeed()
            if self._store_error is not None:
                self._abandon_after_store_error()
                raise self._store_error
        elif self._store_error is not None:
            self._abandon_after_store_error()
        elif error is self._lost_hold_error:
            return  # the work did not fail and may be done, so let the lease lapse
        elif isinstance(error, OutcomeUnknown):
            self.abandon(error_text(str(error), self.secret), retry=False)
        elif isinstance(error, BusinessError):
            fail(error_text(safe_text(error) or "BusinessError", self.secret), business=True)
        elif isinstance(error, Exception):
            fail(error_text(error, self.secret))
        else:
            self.abandon(f"The robot was stopped by {type(error).__name__} in the middle of the work.")

    def _abandon_after_store_error(self) -> None:
        if self.is_held and not isinstance(self._store_error, Unavailable):
            self.abandon(_RESULT_NOT_STORED)

    def _claim(self, to_end: bool) -> str | None:
        """The claim to send. After the ending, only a repeated ending sends it. A forked child has none."""
        return self.claim if self._pid == this_process.pid and (to_end or not self._has_ended) else None

    def _end(self, operation: Operation[ItemData]) -> Self:
        """After a success that could not be stored, any other ending becomes an abandon, so the work is not redone."""
        is_forced = getattr(operation, "force", False)
        is_other_ending = isinstance(operation, ENDINGS) and not (isinstance(operation, Succeed) or is_forced)
        if self._store_error is not None and self.is_held and is_other_ending:
            reason = f"{_RESULT_NOT_STORED} {self._store_error}"
            operation = Abandon.parse(self._ending({}, error=reason, retry=False))
        return super()._end(operation)

    def _call(self, operation: Operation[Answer]) -> Answer:
        is_ending = isinstance(operation, ENDINGS)
        ended = [self.claim] if is_ending or isinstance(operation, Delete) else []
        with self._link.leases.ending(ended):
            try:
                answer = call_for_items(self._link, operation)
            except (NotHolder, ItemNotFound, Unavailable) as error:
                self._lost_hold_error = error
                if is_ending and not isinstance(error, Unavailable):
                    self._let_go()
                raise
            if ended:
                self._note_ending()
        return answer

    def _show_success(self, finished_at: datetime | None, result: JsonText | UnsetType) -> None:
        if result is not UNSET:
            self.result = result.value()
        self.status, self.finished_at, self.error = Status.SUCCESS, finished_at, None

    def _note_ending(self) -> None:
        self._has_ended = True
        self._let_go()

    def _let_go(self) -> None:
        self._is_open = False
        self._link.leases.let_go(self.claim)


def put_back(item: HeldItem, was_parked: bool) -> None:
    """Undoes the take of an item whose work has not begun."""
    item._end(undo_take(item.id, item.claim, was_parked))


def exchange(link: Link, operation: Exchange, items: Sequence[HeldItem]) -> list[HeldItem]:
    """Ends the items, for each of which the operation has a report. Returns the items that it took."""
    with link.leases.ending([item.claim for item in items]):
        answer = link.try_once(operation)
        others = {data.number: data for data in answer.others}
        for item, report in zip(items, operation.items, strict=True):
            if item.number in others:
                item._show(others[item.number])
            else:
                item._show_success(answer.succeeded_at, report.result)
            item._note_ending()
    return [HeldItem(link, data) for data in answer.taken]


def succeed_many(link: Link, queue: str, items: list[HeldItem], results: list[Any] | None) -> None:
    try:
        _succeed_many(link, queue, items, results)
    except Exception as error:
        for item in items:
            if isinstance(item, HeldItem):
                item._store_error = error
        raise


def _succeed_many(link: Link, queue: str, items: list[HeldItem], results: list[Any] | None) -> None:
    if results is not None and len(results) != len(items):
        raise InvalidInput(f"results: there are {len(results):,} of them for {len(items):,} items.")
    pid = this_process.pid
    if strangers := [item for item in items if not isinstance(item, HeldItem) or item._pid != pid]:
        raise NotHolder(f"{strangers[0]!r} is not held here. Take it first.")
    texts: list[Any] = [UNSET] * len(items) if results is None else parse_each(parse_json, results)
    reports = [Report(id=str(it.number), claim=it.claim, result=text) for it, text in zip(items, texts, strict=True)]
    exchange(link, Exchange(queue=queue, items=reports), items)
