"""One queue's robots under `worktray up`. They start on demand, and restart with backoff when they fail."""

import math
import time
from dataclasses import dataclass
from functools import partial
from itertools import count

from worktray import Status, Workload
from worktray.model.durations import span
from worktray.runner.backoff import Backoff
from worktray.runner.reporting import Log, MachineAlerts
from worktray.runner.robots.child import Child
from worktray.runner.robots.plan import Plan
from worktray.runner.robots.supervisor import Supervisor
from worktray.support.plurals import counted

IDLE_SECONDS = 10

_LONGEST_PAUSE = 300


@dataclass
class _Seat:
    number: int
    limit: int | None
    is_probe: bool
    good: int = 0
    bad: int = 0
    """How many of its good and bad endings have been counted so far."""


class OnDemandCrew:
    def __init__(self, plan: Plan, most: int, supervisor: Supervisor, alerts: MachineAlerts, log: Log) -> None:
        self.plan, self.most = plan, most
        self._supervisor, self._alerts, self._log = supervisor, alerts, log
        self._seats: dict[Child, _Seat] = {}
        self._left: int | None = plan.loop.get("limit")
        """The part of `limit` that is not assigned to any robot."""
        self._failures_in_row = 0
        self._pause = Backoff(_LONGEST_PAUSE)

    @property
    def is_backing_off(self) -> bool:
        return self._pause.seconds > 0

    @property
    def may_start(self) -> bool:
        until = self.plan.loop.get("until")
        return self._left != 0 and not (until and until.timestamp() <= time.time())

    def grow(self, work: Workload) -> None:
        """Starts as many robots as the work needs.

        While they keep failing, it starts one probe robot after each pause.
        """
        slots = self.plan.slots
        wanted = min(self.most, math.ceil((work.ready + work.held) / slots))
        missing = min(wanted - len(self._seats), math.ceil(work.ready / slots))
        if self.is_backing_off:
            is_probing = any(seat.is_probe for seat in self._seats.values())
            missing = min(missing, int(self._pause.is_over and not is_probing))
        for _ in range(missing):
            if self.may_start:
                self._start()

    def update(self) -> None:
        """Updates the failure count, and handles the robots that have ended."""
        for child, seat in list(self._seats.items()):
            self._count(child, seat)
            if child not in self._supervisor.running:
                del self._seats[child]
                self._note_end(child, seat)
        if self._has_failed_too_often() and not self.is_backing_off:
            self._note_failures()

    def _start(self) -> None:
        number = next(n for n in count(1) if all(n != seat.number for seat in self._seats.values()))
        limit = self._left and math.ceil(self._left / (self.most - len(self._seats)))
        seat = _Seat(number, 1 if self.is_backing_off else limit, self.is_backing_off)
        plan = self.plan.for_robot(number, limit=seat.limit, wait=self.plan.loop.get("wait", IDLE_SECONDS))
        name = f"{self.plan.queue}-{number}"
        self._log("Starting, because items are ready.", name)
        try:
            child = self._supervisor.start(plan, name, partial(self._log, who=name))
        except OSError as error:  # the machine is out of memory, processes or open files
            self._back_off(f"A robot cannot start. {error}")
            return
        self._seats[child] = seat
        if self._left and seat.limit:
            self._left -= seat.limit

    def _count(self, child: Child, seat: _Seat) -> None:
        """Counts failures across all robots, because with a trickle of items each gets a fresh robot."""
        board = child.board
        bad = board.count(Status.FAILED_APPLICATION) + board.count(Status.ABANDONED)
        good = board.count(Status.SUCCESS) + board.count(Status.FAILED_BUSINESS) + board.count(Status.POSTPONED)
        if good > seat.good:
            self._failures_in_row = board.state.failures_in_row
        else:
            self._failures_in_row += bad - seat.bad
        seat.good, seat.bad = good, bad
        if good and not self.is_backing_off:
            self._alerts.clear(self.plan.queue, "robot_failing")

    def _note_end(self, child: Child, seat: _Seat) -> None:
        board, error = child.board, child.error
        if self._left is not None and seat.limit:
            self._left += max(seat.limit - board.done, 0)
        if error:
            self._log(error.text, child.name)
        if not child.death:
            outcomes = ", ".join(f"{board.count(status):,} {status}" for status in Status if board.count(status))
            self._log(f"Ended, with {outcomes or 'no item done'}.", child.name)
        if self._supervisor.is_stopping or (error and error.is_outage) or (self.is_backing_off and not seat.is_probe):
            return
        if seat.bad and self._has_failed_too_often():
            self._note_failures()
        elif error and error.stops_all:
            self._back_off(error.cause)
        # A robot that has done an item may only have failed to log out. Anything worse will show with the next robot.
        elif (error or child.death) and not seat.good + seat.bad:
            self._back_off(f"A robot cannot start or log in. {error.cause if error else f'It {child.death}.'}")
        elif seat.is_probe and seat.good + seat.bad:
            self._pause.reset()
            self._alerts.clear(self.plan.queue, "robot_failing")
            self._log("The robots work again.", self.plan.queue)

    def _has_failed_too_often(self) -> bool:
        return self._failures_in_row >= (self.plan.max_failures or math.inf)

    def _note_failures(self) -> None:
        for child in self._seats:
            child.finish()
        self._back_off(f"{counted(self._failures_in_row)} failed in a row, so only one is tried after each pause.")

    def _back_off(self, text: str) -> None:
        self._pause.grow()
        self._alerts.report(self.plan.queue, "robot_failing", text)
        self._log(f"Needs a person: {text} The next try is in {span(self._pause.seconds)}.", self.plan.queue)
