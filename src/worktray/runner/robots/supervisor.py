"""Supervises robot processes: passes Ctrl-C on, kills those that hang, and cleans up after those that die."""

import math
import signal
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import cached_property
from multiprocessing.connection import wait
from typing import Self

from worktray import Error, Status, Tray
from worktray.client.held_item import put_back
from worktray.client.supervised import Supervision
from worktray.model.durations import span
from worktray.protocol.operations.machines import EndRobot
from worktray.runner.connection import Connection, call
from worktray.runner.robots import evidence_folders, processes
from worktray.runner.robots.board import Phase, Place
from worktray.runner.robots.child import Child, OnOutput
from worktray.runner.robots.groups import GRACE_SECONDS, Groups
from worktray.runner.robots.plan import Plan, Trouble
from worktray.runner.robots.taken_items import TakenItems

START_OR_EXIT_SECONDS = 600
"""How long a robot may take to import its file, to log out, or to exit."""

_TICK_SECONDS = 0.05
_WINDOWS_WAIT_LIMIT = 60
_OUTAGE_SECONDS = 5  # short, because no robot is supervised while a call waits out an outage
_TIME_LIMIT_CACHE_SECONDS = 1
_WIND_DOWN_SECONDS = 60
_BY_SECOND_CTRL_C = "was stopped by a second Ctrl-C"


class Supervisor:
    """The caller decides how many robots to start. Use it as a context manager, which handles the stop signals."""

    def __init__(self, connection: Connection, say: Callable[[str], None], prefixes_notices: bool = False) -> None:
        self._timeout = connection.timeout
        self._connection = connection._replace(timeout=min(connection.timeout, _OUTAGE_SECONDS))
        self._say, self._prefixes_notices = say, prefixes_notices
        self.running: list[Child] = []
        self.is_stopping = self.is_abandoning = False
        self._was_signalled = self._has_said_stopping = False
        self._kill_at = math.inf
        self._time_limits: dict[str, tuple[float, float]] = {}

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._groups = stack.enter_context(closing(Groups()))
            for each in processes.stop_signals():
                stack.callback(signal.signal, each, signal.signal(each, self._on_signal))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with self._stack:
            self.is_stopping = True
            while self.running:
                self.watch()

    @cached_property
    def tray(self) -> Tray:
        """The supervisor's own connection, with a short timeout."""
        return self._stack.enter_context(self._connection.open())

    def start(self, plan: Plan, name: str, on_output: OnOutput | None = None) -> Child:
        self.running.append(Child(plan, name, self._groups, on_output))
        return self.running[-1]

    def watch(self) -> None:
        """Waits a moment, and does what is due. A robot that has ended leaves `running`."""
        with suppress(InterruptedError):  # by Ctrl-C, on Windows
            wait([child.process.sentinel for child in self.running[:_WINDOWS_WAIT_LIMIT]], _TICK_SECONDS)
        self._pass_on_stop()
        for child in list(self.running):
            if child.process.is_alive():
                self._kill_if_overdue(child)
            status = child.process.exitcode
            self._read_notices(child)
            if status is not None:
                self.running.remove(child)
                self._clean_up(child, status)

    def _on_signal(self, number: int, _: object) -> None:
        # Tools such as `timeout` send SIGTERM twice, so only a keypress counts as the second signal.
        if self._was_signalled and processes.is_keypress(number):
            self.is_abandoning = True
        self.is_stopping = self._was_signalled = True

    def _pass_on_stop(self) -> None:
        if self.is_stopping:
            for child in self.running:
                child.finish()
        if self._was_signalled and not self._has_said_stopping and self.running:
            self._has_said_stopping = True
            self._say("Stopping: each robot finishes its item. Press Ctrl-C again to abandon them.")
        if self.is_abandoning and self._kill_at == math.inf:
            self._kill_at = time.monotonic() + GRACE_SECONDS + 1
            for child in self.running:
                child.abandon()
            self._say("Abandoning the items in hand.")

    def _kill_if_overdue(self, child: Child) -> None:
        now, held_for = time.monotonic(), child.longest_hold()
        limit = self._time_limit(child.plan.queue) if held_for else math.inf
        silence = max(START_OR_EXIT_SECONDS, 2 * self._timeout)  # a robot is also silent while it sits out an outage
        if now > self._kill_at:
            child.kill(_BY_SECOND_CTRL_C)
        elif not child.board.held() and now > child.board.state.reported_at + silence:
            child.kill(f"was killed after {span(silence)} of importing, logging out or exiting")
        elif child.longest_hold() > limit:  # read again, because asking for the limit may have taken long
            child.kill(f"was killed at the queue's time limit of {span(limit)}")
        elif child.plan.slots > 1 and held_for > limit - min(limit / 4, _WIND_DOWN_SECONDS):
            child.finish()  # so that the other slots hold nothing by the time that it is killed

    def _time_limit(self, queue: str) -> float:
        limit, expires_at = self._time_limits.get(queue, (math.inf, 0))
        if time.monotonic() > expires_at:
            with suppress(Error):
                limit = self.tray.queue(queue).settings.time_limit
            self._time_limits[queue] = limit, time.monotonic() + _TIME_LIMIT_CACHE_SECONDS
        return limit

    def _read_notices(self, child: Child) -> None:
        for notice in child.notices():
            if notice.trouble:
                child.error = child.error or notice
            else:
                self._say(f"{child.name}: {notice.text}" if self._prefixes_notices else notice.text)

    def _clean_up(self, child: Child, status: int) -> None:
        if status or not child.board.state.has_left_loop:
            child.kill(_BY_SECOND_CTRL_C if self.is_abandoning else processes.describe_exit(status))
        outcomes = [self._end_orphan(child, place) for place in child.board.held()]
        if child.plan.takes_items:
            outcomes += self._end_programs_items(child)
        if child.board.code_version and child.trouble is not Trouble.OUTAGE:
            with suppress(Error):
                call(self.tray, EndRobot(queue=child.plan.queue, worker=child.name))
        child.close()
        if outcomes or (child.death and not self.is_abandoning):
            self._say(" ".join([f"{child.name} {child.death or 'has stopped'}.", *outcomes]))

    def _end_orphan(self, child: Child, place: Place) -> str:
        """Abandons or puts back a dead robot's item now, rather than when its lease lapses."""
        try:
            # Use a separate connection, because closing it stops the renewal of the item's lease.
            with self._connection.open() as tray:
                item = tray.item(place.item, place.claim.decode())
                if place.phase == Phase.TAKEN:
                    put_back(item, child.plan.parked)
                    return f"Item {item.name or item.number} was not begun, and is put back."
                evidence_folders.rescue(child.folder, item, item.claim)
                if item.status == Status.IN_PROGRESS:
                    item.abandon(_why_abandoned(child))
        except Error as error:
            child.board.add_to_counts(Status.IN_PROGRESS)
            return f"Item {place.item} could not be given up now. {error}"
        child.board.add_ending(item)
        return f"Item {item.name or item.number} is {item.status}."

    def _end_programs_items(self, child: Child) -> list[str]:
        """Abandons what a program with its own loop still held when its robot died."""
        try:
            with self._connection.open() as tray:
                abandoned = TakenItems(Supervision(child.folder), tray).wind_up(_why_abandoned(child))
        except Error as error:
            return [f"Its items could not be given up now. {error}"]
        for item in abandoned:
            child.board.add_ending(item)
        return [f"Item {item.name or item.number} is abandoned." for item in abandoned]


def _why_abandoned(child: Child) -> str:
    return f"Its robot {child.death or 'stopped'} in the middle of the work."
