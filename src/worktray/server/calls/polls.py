"""Long polls. They hold no thread and no connection to the database.

Polls that wait for the same thing form a line, and only the first queries the database. When it leaves, the next
queries at once. So one new item costs two queries, however many robots wait.
"""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from msgspec import structs

from worktray.client.waiting import time_left, waiting_key
from worktray.engine import waiting
from worktray.engine.dispatch import Call
from worktray.protocol.operations.base import Operation
from worktray.server.api.problems import HungUp
from worktray.server.calls.database import Database

Gone = Callable[[], Awaitable[object]]
"""Returns when the caller disconnects."""

_LINES_PER_SLOWDOWN = 50
_PAUSE_UNLESS_FIRST = 300


class Line:
    def __init__(self) -> None:
        self.alarms: dict[asyncio.Event, Operation[Any]] = {}
        """The event that wakes each poll, in order of arrival."""
        self.subscription = ExitStack()
        self._loop = asyncio.get_running_loop()

    @property
    def first(self) -> asyncio.Event | None:
        return next(iter(self.alarms), None)

    def wake_first(self) -> None:
        if first := self.first:
            first.set()

    def wake_those_answered_by(self, answer: object) -> None:
        """Machines share a line, and the first one's query may show an order for another."""
        for alarm, operation in self.alarms.items():
            if operation.is_final(answer):
                alarm.set()

    def wake_from_any_thread(self) -> None:
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(self.wake_first)


class Polls:
    def __init__(self, database: Database, look: Callable[[Call], Awaitable[Any]]) -> None:
        self._database, self._look = database, look
        self._lines: dict[Hashable, Line] = {}
        self._is_draining = False

    def count(self) -> int:
        return sum(len(line.alarms) for line in self._lines.copy().values())  # another thread may ask

    def drain(self) -> None:
        """Ends every current and future poll with an empty answer."""
        self._is_draining = True
        for line in self._lines.values():
            for alarm in line.alarms:
                alarm.set()

    async def wait(self, call: Call, gone: Gone | None) -> Any:
        if gone is None:
            return await self._poll(call)
        polling, hung_up = asyncio.create_task(self._poll(call)), asyncio.ensure_future(gone())
        try:
            await asyncio.wait([polling, hung_up], return_when=asyncio.FIRST_COMPLETED)
        finally:
            hung_up.cancel()
            is_over = not polling.cancel()  # cancelling also withdraws a query that waits for the database
        if not is_over:
            raise HungUp("The caller has hung up.")
        return polling.result()

    async def _poll(self, call: Call) -> Any:
        operation, receipt = call.operation, call.receipt
        not_the_last = Call(operation, call.caller, receipt and structs.replace(receipt, will_look_again=True))
        answer = await self._database.call(not_the_last)
        if operation.is_final(answer):
            return answer
        alarm = asyncio.Event()
        with self._in_line(call, alarm) as line:
            for left in time_left(operation.max_wait()):
                if left and not self._is_draining:
                    pause = await self._prepare(call, is_first=line.first is alarm)
                    with suppress(TimeoutError):
                        async with asyncio.timeout(min(pause, left)):
                            await alarm.wait()
                    alarm.clear()  # before the query, so that a change during it is not missed
                if self._is_draining:
                    break
                answer = await self._look(not_the_last if left else call)
                if operation.is_final(answer):
                    break
                if answer:
                    line.wake_those_answered_by(answer)
        return answer

    async def _prepare(self, call: Call, is_first: bool) -> float:
        """How long the poll may sleep. Polls further back in line call it too, so that their robots count as seen."""
        database, caller = self._database, call.caller
        # A timed poll only guards against a lost wake-up, so poll less often when there are many lines.
        longest = database.storage.wakeups.poll_seconds * min(1 + len(self._lines) // _LINES_PER_SLOWDOWN, 10)
        pause = await database.in_thread_for(caller, database.engine.prepare_to_wait, call.operation, caller, longest)
        return pause if is_first else _PAUSE_UNLESS_FIRST

    @contextmanager
    def _in_line(self, call: Call, alarm: asyncio.Event) -> Iterator[Line]:
        key = _line_key(call)
        line = self._lines.get(key)
        if line is None:
            line = self._lines[key] = Line()
            news = self._database.storage.wakeups.subscribe(waiting.topic(call.operation), line.wake_from_any_thread)
            line.subscription.enter_context(news)
            alarm.set()  # something may have come since the first query
        line.alarms[alarm] = call.operation
        try:
            yield line
        finally:
            was_first = line.first is alarm
            del line.alarms[alarm]
            if not line.alarms:
                del self._lines[key]
                line.subscription.close()
            elif was_first:
                line.wake_first()


def _line_key(call: Call) -> Hashable:
    """Groups polls that have the same filters and permissions."""
    # A repeat under an Idempotency-Key finds its first answer, whatever the queue holds.
    return waiting_key(call.operation), tuple(call.caller.queues or ()), call.receipt
