"""One queue's robots under `worktray up`. They start on demand, and restart after a pause when they fail."""

import math

from worktray import Status, Workload
from worktray.model.durations import span
from worktray.runner.backoff import Backoff
from worktray.runner.reporting import Log, MachineAlerts
from worktray.runner.robots.child import Child
from worktray.runner.robots.logins import Logins
from worktray.runner.robots.plan import Plan, Trouble
from worktray.runner.robots.pool import RobotPool
from worktray.runner.robots.supervisor import Supervisor
from worktray.support.plurals import counted

_IDLE_SECONDS = 10
_LONGEST_PAUSE = 300


class OnDemandRobots:
    def __init__(self, plan: Plan, most: int, supervisor: Supervisor, alerts: MachineAlerts, log: Log) -> None:
        self.pool = RobotPool(plan, most, supervisor)
        self._supervisor, self._alerts, self._log = supervisor, alerts, log
        self._logins = Logins(self.pool, supervisor, alerts, log)
        self._pause = Backoff(_LONGEST_PAUSE)
        self._trial: Child | None = None
        """The one robot that tries one item after a pause."""
        self._is_halted = False
        """No robot starts until the machine is restarted."""

    @property
    def plan(self) -> Plan:
        return self.pool.plan

    @property
    def is_in_trouble(self) -> bool:
        return self._is_halted or self._pause.seconds > 0

    def grow(self, work: Workload) -> None:
        """Starts as many robots as the work needs. While they keep failing, it starts one after each pause."""
        slots = self.plan.slots
        wanted = min(self.pool.most, math.ceil((work.ready + work.held) / slots))
        missing = min(wanted - len(self.pool.robots), math.ceil(work.ready / slots))
        if self.is_in_trouble:
            missing = min(missing, int(self._pause.is_over and not (self._trial or self._is_halted)))
        for _ in range(self._logins.allowed(missing, self.pool.robots)):
            if self.pool.may_start:
                self._start()

    def renew(self, plan: Plan, most: int) -> None:
        """For a restart, which may have mended what made the robots fail."""
        self.pool.renew(plan, most)
        self._pause.reset()
        self._trial, self._is_halted = None, False
        if not most:
            self._alerts.clear(self.plan.queue, "robot_failing")

    def update(self) -> None:
        """Reacts to the robots' failures, and to those that have ended."""
        ended = self.pool.update()
        for child in [*self.pool.robots, *ended]:
            if child.error and child.trouble is Trouble.PROGRAM_TAKES_ITEMS and not self._is_halted:
                self._halt(child.error.cause)
            if child.board.good and not self.is_in_trouble:
                self._alerts.clear(self.plan.queue, "robot_failing")
        for child in ended:
            self._log_end(child)
            is_trial = child is self._trial
            if is_trial:
                self._trial = None
            if child.error and child.trouble is Trouble.LOGIN_REFUSED:
                self._logins.note_refusal(child.error)
                self._logins.report()
            elif not (self._supervisor.is_stopping or self._is_halted) and (is_trial or not self.is_in_trouble):
                self._judge_end(child, is_trial)
        if self.pool.has_failed_too_often and not self.is_in_trouble:
            self._pause_for_failures()

    def _start(self) -> None:
        loop = {"wait": self.plan.loop.get("wait", _IDLE_SECONDS)} | ({"limit": 1} if self.is_in_trouble else {})
        try:
            child = self.pool.start(f"{self._alerts.machine}/{self.plan.queue}", self._log.printed, **loop)
        except OSError as error:  # the machine is out of memory, processes or open files
            self._pause_for(f"A robot cannot start. {error}")
            return
        self._log("Starting, because items are ready.", child.name)
        if self.is_in_trouble:
            self._trial = child

    def _log_end(self, child: Child) -> None:
        board = child.board
        if child.error:
            self._log(child.error.text, child.name)
        if not child.death:
            outcomes = ", ".join(f"{board.count(status):,} {status}" for status in Status if board.count(status))
            self._log(f"Ended, with {outcomes or 'no item done'}.", child.name)

    def _judge_end(self, child: Child, is_trial: bool) -> None:
        board, error = child.board, child.error
        if child.trouble is Trouble.OUTAGE:
            return
        if board.bad and self.pool.has_failed_too_often:
            self._pause_for_failures()
        elif error and child.trouble in (Trouble.PROGRAM_FAILS, Trouble.TOO_MANY_FAILURES):
            self._pause_for(error.cause)
        # A robot that has done an item may only have failed to log out. Anything worse will show with the next robot.
        elif (error or child.death) and not board.good + board.bad:
            self._pause_for(f"A robot cannot start or log in. {error.cause if error else f'It {child.death}.'}")
        elif is_trial and board.good + board.bad:
            self._pause.reset()
            self._alerts.clear(self.plan.queue, "robot_failing")
            self._log("The robots work again.", self.plan.queue)

    def _pause_for_failures(self) -> None:
        self.pool.finish()
        failed = f"{counted(self.pool.failures_in_row)} failed in a row, so only one is tried after each pause."
        self._pause_for(f"{failed} The last was {self.pool.last_failure.removesuffix('.')}.")

    def _pause_for(self, text: str) -> None:
        self._pause.grow()
        self._alerts.report(self.plan.queue, "robot_failing", text)
        self._log(f"Needs a person: {text} The next try is in {span(self._pause.seconds)}.", self.plan.queue)

    def _halt(self, cause: str) -> None:
        self._is_halted = True
        self.pool.finish()
        text = f"{cause} No robot starts for this queue until the machine is restarted."
        self._alerts.report(self.plan.queue, "robot_failing", text)
        self._log(f"Needs a person: {text}", self.plan.queue)
