"""Runs a robot's slots as tasks on one event loop, so that their endings and takes are one exchange.

A slot never waits inside a take. One that gets nothing sleeps, and the crew watches the queue for them all.
"""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AbstractContextManager, suppress
from functools import partial
from typing import Any

from msgspec import field

from worktray.client.awaiting import views
from worktray.client.awaiting.backend import LoopBackend
from worktray.client.awaiting.bridge import within
from worktray.client.blocking import is_awaitable
from worktray.client.held_item import HeldItem, put_back
from worktray.client.robot.loop import RobotLoop
from worktray.client.robot.slot import Host, Slot
from worktray.client.robot.threads import SlotThread
from worktray.client.robot.turns import Turn
from worktray.model.errors import InvalidInput
from worktray.protocol.gathering import SharedCommits, Waiting
from worktray.protocol.operations.work import IsReady

Run = Coroutine[Any, Any, None]

_SIGNAL_SECONDS = 0.25
_CANCEL_SECONDS = 1
_QUICK_SECONDS = 0.01
_TAKE_SECONDS = 0.01
"""How long a woken slot gets for its take, before the crew checks the queue again."""


def run_on_loop(robot: RobotLoop, slots: list[Slot], first: Run) -> None:
    """Uses the caller's loop under `worktray.aio`, and else one of its own. `first` is the first slot's run."""
    if backend := robot.link.on_loop():
        backend.wait(Crew(robot, slots, backend, has_own_loop=False).run(first))
    elif _is_loop_running():
        error = InvalidInput("process needs an event loop here, and this thread already runs one. Use worktray.aio.")
        robot.stop_with(error)
        with suppress(StopIteration, InvalidInput):
            first.throw(error)  # a slot that has started puts its item back
    else:
        asyncio.run(_run_with_own_backend(robot, slots, first))


def _is_loop_running() -> bool:
    try:
        return asyncio.get_running_loop().is_running()
    except RuntimeError:
        return False


async def _run_with_own_backend(robot: RobotLoop, slots: list[Slot], first: Run) -> None:
    backend, ticking = LoopBackend(robot.link), asyncio.create_task(_tick())
    try:
        await Crew(robot, slots, backend, has_own_loop=True).run(first)
        await backend.finish()
    finally:
        ticking.cancel()
        backend.refuse_calls()
        backend.threads.shutdown(wait=False)


async def _tick() -> None:
    """Wakes the event loop regularly.

    While it sleeps, it misses a signal that came just before or on another thread.
    """
    while True:
        await asyncio.sleep(_SIGNAL_SECONDS)


class _SentTurn(Turn):
    """A slot's turn, in the hands of an exchange that runs in another thread."""

    race: threading.Lock = field(default_factory=threading.Lock)
    """Decides who owns the next item when the slot is cancelled. The exchange acquires it when it is done, and the slot
    when it stops waiting. If the slot is first, the exchange puts the item back. Otherwise the slot keeps it."""


class _Exchanges(SharedCommits[_SentTurn]):
    def __init__(self, robot: RobotLoop, backend: LoopBackend, has_own_loop: bool) -> None:
        super().__init__(backend.threads)
        self._robot, self._has_own_loop, self._was_quick = robot, has_own_loop, False

    def commit_on_loop(self, batch: list[Waiting[_SentTurn]]) -> None:
        """If all slots wait for this exchange, it holds up none of them, and a thread would only cost time."""
        if self._has_own_loop and self._was_quick and len(batch) == self._robot.limits.concurrency:
            for waiting, error in zip(batch, self.commit(batch), strict=True):
                waiting.settle(error)

    def commit(self, batch: list[Waiting[_SentTurn]]) -> list[Any]:
        began = time.monotonic()
        errors = self._robot.turns.run([waiting.call for waiting in batch])
        self._was_quick = time.monotonic() - began < _QUICK_SECONDS
        for turn in [waiting.call for waiting in batch if not waiting.call.race.acquire(blocking=False)]:
            if turn.next:
                put_back(turn.next, self._robot.take.parked)
        return errors


class Crew:
    """The slots of one robot, on an event loop."""

    def __init__(self, robot: RobotLoop, slots: list[Slot], backend: LoopBackend, has_own_loop: bool) -> None:
        self.robot, self.backend = robot, backend
        self.exchanges = _Exchanges(robot, backend, has_own_loop)
        self._is_interrupted = False
        self._slots = slots
        self._seats: list[Seat] = []
        self._resting: list[asyncio.Future[None]] = []
        self._changed = asyncio.Event()

    async def run(self, first: Run) -> None:
        for slot in self._slots:
            slot.host = seat = Seat(self, slot.run() if self._seats else first)
            seat.task.add_done_callback(self._note_change)
            self._seats.append(seat)
        self.robot.on_error = self._stop_slots
        try:
            await self._wake_slots_for_work()
        except BaseException as error:
            self.robot.stop_with(error)
        self._stop_slots()
        while working := [seat.task for seat in self._seats if not seat.task.done()]:
            try:
                await asyncio.wait(working)
            except asyncio.CancelledError as error:
                if self._is_interrupted:  # a second interrupt: do not even wait for logouts
                    for task in working:
                        task.cancel()
                self.robot.stop_with(error)
        for seat in self._seats:
            seat.close()
        if isinstance(self.robot.error, asyncio.CancelledError):
            raise self.robot.error  # `asyncio.run` turns it back into KeyboardInterrupt if it was Ctrl-C

    def _stop_slots(self) -> None:
        """Slots finish their items, even after an error. Only Ctrl-C, an exit or a cancellation interrupts them."""
        self.robot.is_stopping = True
        self.wake(len(self._resting))
        self._note_change()
        if not isinstance(self.robot.error, Exception | None) and not self._is_interrupted:
            self._is_interrupted = True
            for seat in self._seats:
                seat.interrupt()

    async def _wake_slots_for_work(self) -> None:
        """Returns when the robot must stop. Its `wait` counts down only while all slots are idle: work may add more."""
        while await self._until(lambda: self._is_counting_down() or bool(self._resting and self.robot.left > 0)):
            match await self._find_work():
                case True:
                    self.wake(1)
                    await asyncio.sleep(_TAKE_SECONDS)
                case False:
                    return

    def _is_counting_down(self) -> bool:
        return len(self._resting) == len(self._seats) and (self.robot.take.wait is not None or self.robot.left <= 0)

    async def _find_work(self) -> bool | None:
        """Waits for work, and returns whether it came.

        None if the countdown started or stopped, or the robot must stop.
        """
        was_counting_down = self._is_counting_down()
        watching = asyncio.create_task(self.backend.run(partial(self._watch, was_counting_down)))
        watching.add_done_callback(self._note_change)
        try:
            await self._until(lambda: watching.done() or self._is_counting_down() != was_counting_down)
        finally:
            is_answered = not watching.cancel()
        return watching.result() if is_answered else None

    def _watch(self, is_counting_down: bool) -> bool:
        link, take = self.robot.link, self.robot.take
        if is_counting_down:
            return self.robot.wait_for_work(lambda left: link.try_once(IsReady.like(take, left)))
        return link.call(IsReady.like(take, None))

    async def _until(self, condition: Callable[[], bool]) -> bool:
        """Waits for the condition. Returns False if the robot must stop first."""
        while not self.robot.must_stop():
            if condition():
                return True
            self._changed.clear()
            await within(self.robot.next_stop_check(), self._changed.wait())
        return False

    def _note_change(self, _: object = None) -> None:
        self._changed.set()

    async def rest(self) -> None:
        self._resting.append(woken := self.backend.loop.create_future())
        self._note_change()
        await woken

    def wake(self, count: int) -> None:
        """Wakes the slots that went idle last, because they are the most likely to be logged in."""
        for _ in range(min(count, len(self._resting))):
            if not (woken := self._resting.pop()).done():
                woken.set_result(None)
            self._note_change()


class Seat(Host):
    """The host of one slot in a crew."""

    has_loop = True

    def __init__(self, crew: Crew, run: Run) -> None:
        super().__init__(crew.robot)
        self._crew, self._backend = crew, crew.backend
        self.task = asyncio.create_task(run)
        self._thread = SlotThread()
        self._is_interruptible = False

    async def call(self, function: Callable[[], Any]) -> Any:
        return await self._backend.run(function)

    async def call_user_code(self, function: Callable[[], Any], on_loop: bool, is_logout: bool = False) -> Any:
        if on_loop:
            return function()
        if not is_logout:
            return await self.await_user_code(self._thread.run(function))
        if self._thread.is_stuck:
            # It runs once the handler has returned, which may be never.
            return await asyncio.wait([self._thread.start(function)], timeout=_CANCEL_SECONDS)
        return await self._thread.run(function)

    async def take_turn(self, turn: Turn, wait: float = 0) -> None:
        self._backend.require_open()
        waiting = self._crew.exchanges.submit(sent := _SentTurn(turn.wants_next, turn.ending))
        try:
            await waiting.answer
        except asyncio.CancelledError:
            if waiting.is_sent:
                with suppress(Exception):
                    await within(_CANCEL_SECONDS, waiting.ask_again())
            raise
        finally:
            if not sent.race.acquire(blocking=False):
                turn.next = sent.next

    async def find_item(self, new_turn: Callable[[], AbstractContextManager[Turn]]) -> bool:
        async def take() -> bool:
            with new_turn() as turn:
                await self.take_turn(turn)
            return turn.next is not None

        robot = self._robot
        while not (robot.may_take() and await take()):
            if robot.is_stopping:
                return False
            await self._crew.rest()
        self._crew.wake(2)  # there may be more work, so double the number of slots that look for it
        return True

    def is_own_failure(self, error: BaseException) -> bool:
        is_cancelled_alone = isinstance(error, asyncio.CancelledError) and not self._crew.robot.is_stopping
        return (isinstance(error, Exception) or is_cancelled_alone) and not self._thread.is_stuck

    async def await_user_code(self, awaitable: Awaitable[Any]) -> Any:
        """Awaits the user's code. Only this is interruptible: anywhere else, a cancellation could lose an outcome."""
        self._is_interruptible = True
        try:
            return await awaitable
        finally:
            self._is_interruptible = False
            while self.task.uncancel():  # so that timeouts work in the logout, and in later items
                pass

    def as_given(self, item: HeldItem) -> Any:
        return views.view_of(item, self._backend) if self._robot.awaits_items else item

    async def handle(self, item: Any, session_values: tuple[Any, ...]) -> Any:
        robot = self._robot
        if robot.is_async:
            result = robot.handler(item, *session_values)
        else:
            result = await self.call_user_code(partial(robot.handler, item, *session_values), on_loop=False)
            if not robot.awaits_items:
                return result
            robot.is_async = is_awaitable(result)
            if not robot.is_async and (forgotten := item._forgotten_calls(None)):
                raise forgotten
        while is_awaitable(result):  # again, for an async decorator that returns the handler's coroutine
            try:
                result = await self.await_user_code(result)
            except Exception as error:
                raise item._forgotten_calls(error) or error  # noqa: B904
            if item._calls and (forgotten := item._forgotten_calls(None)):
                raise forgotten
        return result

    def interrupt(self) -> None:
        if self._is_interruptible and not self.task.cancelling():
            self.task.cancel()

    def close(self) -> None:
        self._thread.close()
