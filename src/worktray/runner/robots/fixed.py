"""The robots of `worktray run`: a fixed number, each replaced if it ends before its work does."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from worktray import Counts, Status
from worktray.runner.robots.child import Child
from worktray.runner.robots.plan import Notice, Plan
from worktray.runner.robots.supervisor import Supervisor
from worktray.support import terminal


class _Seat(NamedTuple):
    number: int
    limit: int | None
    deaths_in_row: int = 0


class FixedCrew:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._supervisor = Supervisor(plan.connection, terminal.remark)
        self._seats: dict[Child, _Seat] = {}
        self._counts: Counter[str] = Counter()
        self._errors: set[str] = set()
        self.went_well = True

    def run(self, robots: int, progress: Callable[[int], object]) -> Counts:
        limit = self._plan.loop.get("limit")
        with self._supervisor as supervisor:
            for index in range(robots):
                self._start(_Seat(index + 1, None if limit is None else len(range(index, limit, robots))))
            while supervisor.running:
                ended = supervisor.watch()
                for child in self._seats:
                    if child.error:
                        self._show(child.error)
                for child in ended:
                    self._replace(child, self._seats.pop(child))
                progress(self._counts.total() + sum(child.board.done for child in self._seats))
        self.went_well &= not supervisor.is_abandoning
        return Counts(**self._counts)

    def _start(self, seat: _Seat) -> None:
        if seat.limit != 0 and not self._supervisor.is_stopping:
            plan = self._plan.for_robot(seat.number, limit=seat.limit)
            self._seats[self._supervisor.start(plan, f"Robot {seat.number}")] = seat

    def _show(self, error: Notice) -> None:
        self.went_well = False
        if error.stops_all:
            self._supervisor.is_stopping = True
        if error.text not in self._errors:  # robots often hit the same error
            self._errors.add(error.text)
            terminal.complain(error.text)

    def _replace(self, child: Child, seat: _Seat) -> None:
        board = child.board
        self._counts.update({status: board.count(status) for status in Status})
        deaths_in_row = 0
        if child.death:
            self.went_well = False
            if not board.done or board.state.has_left_loop:
                return  # it died before its first item and would again, or had no work left
            deaths_in_row = 1 if board.done > len(board.held()) else seat.deaths_in_row + 1
            if deaths_in_row == self._plan.max_failures:
                text = f"Stopped after {deaths_in_row} robots died in a row, so that the rest of the queue is spared."
                self._show(Notice(text, is_error=True, stops_all=True))
        elif child.error or not board.state.is_stopping:
            return
        self._start(_Seat(seat.number, None if seat.limit is None else max(seat.limit - board.done, 0), deaths_in_row))
