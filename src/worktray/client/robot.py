"""The robot's loop."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass, field
from typing import Annotated, Any

import msgspec
from msgspec import UNSET

from worktray.client.held_item import HeldItem, succeed_and_take
from worktray.client.link import Link
from worktray.client.waiting import time_left
from worktray.model.enums import Status
from worktray.model.errors import Error, InvalidInput, ItemNotFound, NotHolder, TooManyFailures, Unavailable
from worktray.model.ids import new_claim
from worktray.model.log import log
from worktray.model.operations.queues import GetTurn
from worktray.model.operations.work import Take
from worktray.model.parsing.checked import Checked
from worktray.model.parsing.fields import Count, PositiveCount
from worktray.model.parsing.times import When, parse_stop_time

_STOP_CHECK_SECONDS = 0.5
_TURN_MARGIN_SECONDS = 0.01


class Counts(msgspec.Struct):
    """How many items the loop left in each status. One that it lost to somebody else stays `in_progress`."""

    new: int = 0
    in_progress: int = 0
    success: int = 0
    failed_application: int = 0
    failed_business: int = 0
    postponed: int = 0
    abandoned: int = 0

    @property
    def total(self) -> int:
        return sum(msgspec.structs.astuple(self))


class Limits(Checked, kw_only=True):
    until: Annotated[When, parse_stop_time] | None = None
    limit: Count | None = None
    max_failures: PositiveCount | None = 10


@dataclass
class RobotLoop:
    link: Link
    take: Take
    limits: Limits
    handler: Callable[..., Any]
    session: Callable[[], AbstractContextManager[Any]] | None
    stop: Callable[[], bool] | None
    on_item: Callable[[HeldItem], object] | None
    counts: Counts = field(default_factory=Counts)

    def __post_init__(self) -> None:
        require_plain_function("handler", self.handler)
        if self.session is not None:
            require_plain_function("session", self.session)
        self._until = self.limits.until.at(time.time()) if self.limits.until else math.inf
        self._left = math.inf if self.limits.limit is None else self.limits.limit
        self._failures_in_row = 0
        self._next: HeldItem | None = None
        """Taken, and not yet started."""
        self._unanswered: Take | None = None
        """The latest take, until its item is started."""
        self._logins = ExitStack()
        self._session_values: tuple[Any, ...] | None = None if self.session else ()

    def run(self) -> Counts:
        try:
            while self._has_next():
                self._work()
        except BaseException as error:
            if not isinstance(error, Unavailable):
                with suppress(Error):
                    self._put_back()
            raise
        finally:
            if self._next is not None:
                self.link.leases.let_go(self._next.claim)
            self._logins.close()  # always as after a clean run, so that a logout after a bare yield is reached
        return self.counts

    def _may_go_on(self) -> bool:
        return self._left > 0 and time.time() < self._until and not (self.stop and self.stop())

    def _has_next(self) -> bool:
        if self._next is not None:
            return True
        for left in self._waits():
            if not self._may_go_on():
                break
            # In slices, so that `stop` and `until` are seen while nothing comes.
            wait = min(left, self._until - time.time(), _STOP_CHECK_SECONDS if self.stop else 60)
            if data := self.link.try_once(self._new_take(max(wait, 0))):
                self._next = HeldItem(self.link, data)
                return True
        return False

    def _waits(self) -> Iterator[float]:
        """The time left for each try at a take. After its own `wait`, a robot still waits for its turn under a rate."""
        yield from time_left(self.take.wait)
        ask = GetTurn(**self.take.given(GetTurn.__struct_fields__))
        while (turn_in := self.link.call(ask)) is not None:
            yield from time_left(turn_in + _TURN_MARGIN_SECONDS)

    def _new_take(self, wait: float) -> Take:
        self._unanswered = msgspec.structs.replace(self.take, claim=new_claim(), wait=wait)
        return self._unanswered

    def _work(self) -> None:
        if self._session_values is None and self.session:
            # Only now, so that an empty queue costs no login.
            self._session_values = (self._logins.enter_context(self.session()),)
        item = self._next
        assert item is not None
        self._left -= 1
        cause = None
        try:
            with item:
                self._next = self._unanswered = None
                result = self.handler(item, *self._session_values or ())
                if item.is_held:
                    self._succeed(item, UNSET if result is None else result)
        except Exception as error:
            if isinstance(error, Unavailable) and item.status == Status.IN_PROGRESS:
                raise
            cause = error
        self._note(item, cause)

    def _succeed(self, item: HeldItem, result: Any) -> None:
        if self._may_go_on():
            self._next = succeed_and_take(item, result, self._new_take(0))
        else:
            item.succeed(result)

    def _note(self, item: HeldItem, cause: Exception | None) -> None:
        setattr(self.counts, item.status, getattr(self.counts, item.status) + 1)
        if self.on_item:
            self.on_item(item)
        if cause is None and item.status != Status.FAILED_APPLICATION:
            self._failures_in_row = 0
            return
        name = item.name or item.number
        if isinstance(cause, NotHolder | ItemNotFound) and item.status == Status.IN_PROGRESS:
            log().warning("%s", cause)
            return
        reason = cause or item.error
        if item.secret is not None:  # the exception may quote the secret, which the stored error is cleared of
            reason, cause = item.error or type(cause).__name__, None
        log().error("Item %s is %s: %s", name, item.status, reason, exc_info=cause)
        self._failures_in_row += 1
        if self.session:
            self._session_values = None
            self._log_out()
        if self._failures_in_row == self.limits.max_failures:
            raise TooManyFailures(
                f"Stopped after {self._failures_in_row} application failures in a row, so that the rest of the queue "
                f"is spared. The last was item {name}: {(item.error or str(reason)).partition(chr(10))[0]}"
            ) from cause

    def _log_out(self) -> None:
        try:
            self._logins.close()
        except Exception:  # the target system has just failed, so this is likely, and changes nothing
            log().exception("Could not leave the session after a failure.")

    def _put_back(self) -> None:
        """Releases the item that was taken and not started."""
        if self._next is None and self._unanswered is not None:
            # Ctrl-C may have fallen between a take's commit and its answer. This repeat can match nothing new.
            data = self.link.call(msgspec.structs.replace(self._unanswered, id=[], wait=0))
            self._next = HeldItem(self.link, data) if data else None
        if self._next is not None:
            (self._next.postpone if self.take.parked else self._next.release)()


def require_plain_function(name: str, function: object) -> None:
    import inspect

    # Calling one of these would do no work, and every item would count as a success.
    defers = (
        inspect.iscoroutinefunction(function)
        or inspect.isasyncgenfunction(function)
        or inspect.isgeneratorfunction(function)
    )
    if defers or not callable(function):
        raise InvalidInput(f"{name}: it must be a plain function, not async and not a generator.")
