"""What a robot's slots share: the user's functions, the counts, and the decision to stop."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any

import msgspec

from worktray.client.held_item import HeldItem
from worktray.client.link import Link
from worktray.client.robot.turns import Turns
from worktray.client.waiting import time_left
from worktray.model import hiding
from worktray.model.enums import Status
from worktray.model.errors import InvalidInput, ItemNotFound, NotHolder, TooManyFailures
from worktray.model.parsing.checked import Checked
from worktray.model.parsing.fields import Count, PositiveCount
from worktray.model.parsing.times import When, parse_stop_time
from worktray.protocol.operations.queues import GetTurn
from worktray.protocol.operations.work import Take
from worktray.support.log import log

_STOP_CHECK_SECONDS = 0.5
_RATE_MARGIN_SECONDS = 0.01


class Counts(msgspec.Struct):
    """How many items the loop left in each status. An item that it lost to somebody else counts as `in_progress`."""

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
    concurrency: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 1


@dataclass
class RobotLoop:
    link: Link
    take: Take
    limits: Limits
    handler: Callable[..., Any]
    session: Callable[[], Any] | None
    stop: Callable[[], bool] | None
    on_take: Callable[[HeldItem], object] | None
    on_item: Callable[[Any], object] | None
    counts: Counts = field(default_factory=Counts)

    def __post_init__(self) -> None:
        from inspect import iscoroutinefunction

        require_function("handler", self.handler)
        for name in ("session", "stop", "on_take", "on_item"):
            if (function := getattr(self, name)) is not None:
                require_function(name, function)
                if name in ("stop", "on_take") and iscoroutinefunction(function):
                    raise InvalidInput(f"{name}: it must be a plain function, not an async one.")
        self.is_async = _is_async(self.handler)
        """Whether the handler is called on the event loop. Behind a decorator, that is known after its first call."""
        self.awaits_items = _wraps_async(self.handler)
        """Whether the handler gets the items of `worktray.aio`."""
        self.turns = Turns(self.link, self.take)
        self.left = math.inf if self.limits.limit is None else self.limits.limit
        """How many more items may be taken. A take that is under way counts as one."""
        self.error: BaseException | None = None
        self.on_error: Callable[[], None] = lambda: None
        self.is_stopping = False
        self._until = self.limits.until.at(time.time()) if self.limits.until else math.inf
        self._failures_in_row = 0

    def must_stop(self) -> bool:
        """Whether no more items may be started, not even one that has been taken."""
        try:
            if self.is_stopping or time.time() >= self._until or (self.stop and self.stop()):
                self.is_stopping = True
        except Exception as error:  # raised here, it would pass for the failure of an item whose work is done
            self.stop_with(error)
        return self.is_stopping

    def stops_at_next_failure(self) -> bool:
        return self._failures_in_row + 1 == self.limits.max_failures

    def may_take(self) -> bool:
        return self.left > 0 and not self.must_stop()

    def stop_with(self, error: BaseException) -> None:
        """Stops the robot. Once all slots have ended, `process` raises the first such error, or a later Ctrl-C."""
        self.is_stopping = True
        if self.error is None or (isinstance(self.error, Exception) and not isinstance(error, Exception)):
            self.error = error
        self.on_error()

    def next_stop_check(self) -> float:
        """Seconds until `must_stop` should be checked again while idle."""
        return max(min(self._until - time.time(), _STOP_CHECK_SECONDS if self.stop else 60), 0)

    def wait_for_work(self, try_for: Callable[[float], bool]) -> bool:
        """Calls `try_for(seconds)` until it finds work. Returns False when the robot is done."""
        for left in self._waits():
            if not self.may_take():
                break
            if try_for(left):
                return True
        return False

    def _waits(self) -> Iterator[float]:
        """After its own `wait`, a robot keeps waiting if only the queue's rate holds an item back."""
        yield from time_left(self.take.wait)
        ask = GetTurn(**self.take.given(GetTurn.__struct_fields__))
        while (until_allowed := self.link.call(ask)) is not None:
            yield from time_left(until_allowed + _RATE_MARGIN_SECONDS)

    def note_ending(self, item: HeldItem, cause: BaseException | None) -> bool:
        """Counts and logs an ending. Returns whether it is an application failure, after which the slot logs out."""
        setattr(self.counts, item.status, getattr(self.counts, item.status) + 1)
        left_step_open = bool(item.open_steps) and item.status != Status.SUCCESS
        if cause is None and item.status != Status.FAILED_APPLICATION and not left_step_open:
            self._failures_in_row = 0
            return False
        if isinstance(cause, NotHolder | ItemNotFound) and item.status == Status.IN_PROGRESS:
            log().warning("%s", cause)
            return False
        name, reason = item.name or item.number, (cause and str(cause)) or item.error
        # The exception may quote a secret. The stored error is redacted.
        if item.secret is not None or hiding.MARKER in (item.error or ""):
            reason, cause = item.error or type(cause).__name__, None
        log().error("Item %s is %s: %s", name, item.status, reason, exc_info=cause)
        self._failures_in_row += 1
        if self._failures_in_row == self.limits.max_failures:
            error = TooManyFailures(
                f"Stopped after {self._failures_in_row} application failures in a row, so that the rest of the queue "
                f"is spared. The last was item {name}: {(item.error or str(reason)).partition(chr(10))[0]}"
            )
            error.__cause__ = cause
            self.stop_with(error)
        return True


def _is_async(function: Any) -> bool:
    from inspect import iscoroutinefunction

    return iscoroutinefunction(function) or iscoroutinefunction(type(function).__call__)


def _wraps_async(function: Any) -> bool:
    inner = function.func if isinstance(function, partial) else getattr(function, "__wrapped__", None)
    return _is_async(function) or (inner is not None and _wraps_async(inner))


def require_function(name: str, function: object) -> None:
    import inspect

    # Calling a generator function would do no work.
    if inspect.isasyncgenfunction(function) or inspect.isgeneratorfunction(function) or not callable(function):
        advice = " Put @contextmanager or @asynccontextmanager on it." if name == "session" else ""
        raise InvalidInput(f"{name}: it must be a function, plain or async, and not a generator.{advice}")
