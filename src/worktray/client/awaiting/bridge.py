"""Runs synchronous code on an event loop, as SQLAlchemy does: in a greenlet that is suspended where it would block."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from typing import Any, TypeVar

from greenlet import getcurrent, greenlet
from msgspec import Struct

from worktray.client.blocking import current
from worktray.model.errors import InvalidInput, tray_is_closed

Result = TypeVar("Result")

_THREADS = 32
_SPARE_GREENLETS = 128


class Outcome(Struct):
    """A function's result or exception. As a value, any exception can pass through a future or into a greenlet."""

    value: Any = None
    error: BaseException | None = None

    @classmethod
    def of(cls, function: Callable[[], object]) -> "Outcome":
        try:
            return cls(function())
        except BaseException as error:
            return cls(error=error)

    def unwrap(self) -> Any:
        if self.error is not None:
            raise self.error
        return self.value


class Bridge:
    """Bound to the event loop that is running when it is created."""

    def __init__(self) -> None:
        self.loop = asyncio.get_running_loop()
        self.threads = ThreadPoolExecutor(_THREADS, "worktray-aio")
        self.is_closed = False
        self._spare: list[greenlet] = []  # a new greenlet costs more than the rest of a call

    async def run(self, function: Callable[[], Result]) -> Result:
        """Runs a synchronous function, and awaits whatever it passes to `wait`."""
        if asyncio.get_running_loop() is not self.loop:
            raise InvalidInput("This tray belongs to another event loop. Connect once in each loop that uses it.")
        runner = self._spare.pop() if self._spare else greenlet(_run_functions)
        runner.gr_context = getcurrent().gr_context
        step = self._resume(runner, function)
        while type(step) is not Outcome:
            try:
                outcome = Outcome(await step)
            except BaseException as error:
                outcome = Outcome(error=error)
            step = self._resume(runner, outcome)
        if len(self._spare) < _SPARE_GREENLETS and not self.is_closed:
            self._spare.append(runner)
        result: Result = step.unwrap()
        return result

    def wait(self, awaitable: Awaitable[Result]) -> Result:
        """The equivalent of `await` for the synchronous code inside `run`."""
        result: Result = _switch_to_loop(awaitable).unwrap()
        return result

    def in_thread(self, function: Callable[[], Result]) -> Result:
        self.require_open()
        ended = self.wait(self.loop.run_in_executor(self.threads, copy_context().run, Outcome.of, function))
        result: Result = ended.unwrap()
        return result

    def new_event(self) -> "LoopEvent":
        return LoopEvent(self)

    def require_open(self) -> None:
        if self.is_closed:
            raise tray_is_closed()

    def refuse_calls(self) -> None:
        self.is_closed = True
        self._spare.clear()  # the garbage collector cannot free a suspended greenlet

    def _resume(self, runner: greenlet, value: object) -> Any:
        current.bridge = self
        try:
            return runner.switch(value)
        finally:
            current.bridge = None


class LoopEvent:
    """Like `threading.Event`, but `wait` does not block the event loop."""

    def __init__(self, bridge: Bridge) -> None:
        self._bridge, self._event = bridge, asyncio.Event()

    def set(self) -> None:
        with suppress(RuntimeError):  # the loop has closed
            self._bridge.loop.call_soon_threadsafe(self._event.set)

    def wait(self, seconds: float) -> None:
        self._bridge.wait(within(seconds, self._event.wait()))


async def within(seconds: float, awaitable: Awaitable[Result]) -> Result | None:
    """Its result, or None if the time runs out."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            return await awaitable
    return None


def _switch_to_loop(value: object) -> Any:
    parent: Any = getcurrent().parent
    return parent.switch(value)


def _run_functions(function: Callable[[], object]) -> None:
    while True:
        function = _switch_to_loop(Outcome.of(function))
