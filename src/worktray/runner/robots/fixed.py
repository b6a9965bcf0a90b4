"""The robots of `worktray run`: a fixed number, each replaced if it ends before its work does."""

from collections.abc import Callable

from worktray import Counts
from worktray.client.link import default_worker
from worktray.runner.robots.child import Child
from worktray.runner.robots.plan import Plan, Trouble
from worktray.runner.robots.pool import RobotPool
from worktray.runner.robots.supervisor import Supervisor
from worktray.support import terminal


class FixedRobots:
    def __init__(self, plan: Plan, robots: int) -> None:
        self._supervisor = Supervisor(plan.connection, terminal.remark)
        self._pool = RobotPool(plan, robots, self._supervisor)
        self._errors: set[str] = set()
        self._has_said_too_many = False
        self.went_well = True

    def run(self, progress: Callable[[int], object]) -> Counts:
        with self._supervisor as supervisor:
            for _ in range(self._pool.most):
                self._start()
            while supervisor.running:
                supervisor.watch()
                ended = self._pool.update()
                self._react_to_trouble([*self._pool.robots, *ended])
                for child in ended:
                    self.went_well &= not child.death
                    if _leaves_work_undone(child):
                        self._start()
                progress(self._pool.counts.total())
        self.went_well &= not supervisor.is_abandoning
        return Counts(**self._pool.counts)

    def _start(self) -> None:
        if self._pool.may_start:
            self._pool.start(self._pool.plan.connection.worker or default_worker())

    def _react_to_trouble(self, robots: list[Child]) -> None:
        for child in robots:
            if child.trouble in (Trouble.PROGRAM_FAILS, Trouble.PROGRAM_TAKES_ITEMS):
                self._supervisor.is_stopping = True
            if child.error and child.trouble is not Trouble.TOO_MANY_FAILURES:
                self._show(child.error.text)
        if self._pool.has_failed_too_often and not (self._has_said_too_many or self._supervisor.is_abandoning):
            self._supervisor.is_stopping = self._has_said_too_many = True
            self._show(
                f"Stopped after {self._pool.failures_in_row} application failures or abandoned items in a row, "
                f"so that the rest of the queue is spared. The last was {self._pool.last_failure}"
            )

    def _show(self, error: str) -> None:
        self.went_well = False
        if error not in self._errors:  # robots often hit the same error
            self._errors.add(error)
            terminal.complain(error)


def _leaves_work_undone(child: Child) -> bool:
    board = child.board
    if child.death:  # one that died before its first item would die again
        return bool(board.done and not board.state.has_left_loop)
    has_done_its_share = board.done == child.plan.loop["limit"]
    return not child.error and (board.state.is_stopping or has_done_its_share)
