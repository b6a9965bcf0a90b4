"""One queue's robots on this machine, and what is counted over all of them: `limit` and `max_failures`."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any

from worktray import Status
from worktray.runner.robots.child import Child
from worktray.runner.robots.plan import Plan, Trouble
from worktray.runner.robots.supervisor import Supervisor


@dataclass
class _Tally:
    number: int
    limit: int | None
    """Its share of the pool's limit."""
    good: int = 0
    bad: int = 0
    """How many of its good and bad endings have been counted so far."""


class RobotPool:
    def __init__(self, plan: Plan, most: int, supervisor: Supervisor) -> None:
        self.plan, self.most, self._supervisor = plan, most, supervisor
        self._tallies: dict[Child, _Tally] = {}
        self._left: int | None = plan.loop.get("limit")
        """The part of `limit` that is no robot's share."""
        self._counts_of_ended: Counter[str] = Counter()
        self.failures_in_row = 0
        self.last_failure = ""
        """Such as "item INV-1: the bank is down"."""

    @property
    def robots(self) -> list[Child]:
        return list(self._tallies)

    @property
    def may_start(self) -> bool:
        return self._left != 0 and not (self.plan.is_past_its_time or self._supervisor.is_stopping)

    @property
    def has_failed_too_often(self) -> bool:
        return self.failures_in_row >= (self.plan.max_failures or math.inf)

    @property
    def counts(self) -> Counter[str]:
        """How many items the robots have left in each status."""
        return sum(map(_counts_of, self._tallies), self._counts_of_ended)

    def start(self, name: str, log: Callable[..., None] | None = None, **loop: Any) -> Child:
        """The robot's number is appended to `name`. `log(line, is_private, who=…)` gets what it prints."""
        number = next(n for n in count(1) if all(n != tally.number for tally in self._tallies.values()))
        limit = loop.pop("limit", self._left and math.ceil(self._left / (self.most - len(self._tallies))))
        name = f"{name}-{number}"
        plan = self.plan.for_robot(name, limit=limit, **loop)
        child = self._supervisor.start(plan, name, partial(log, who=name) if log else None)
        self._tallies[child] = _Tally(number, limit)
        if self._left and limit:
            self._left -= limit
        return child

    def update(self) -> list[Child]:
        """Counts what the robots have done since the last call. Returns those that have ended."""
        ended = [child for child in self._tallies if child not in self._supervisor.running]
        for child, tally in self._tallies.items():
            self._count_failures(child, tally)
        for child in ended:
            share = self._tallies.pop(child).limit
            self._counts_of_ended += _counts_of(child)
            if self._left is not None and share:
                self._left += max(share - child.board.done, 0)
            if child.trouble is Trouble.TOO_MANY_FAILURES:  # its own loop stops at once, and the pool looks only later
                self.failures_in_row = max(self.failures_in_row, self.plan.max_failures or 0)
        return ended

    def finish(self) -> None:
        for child in self._tallies:
            child.finish()

    def renew(self, plan: Plan, most: int) -> None:
        """Lets the robots finish their items. Those that replace them run `plan`, and all counts begin again."""
        self.finish()
        self.plan, self.most, self._left, self.failures_in_row = plan, most, plan.loop.get("limit"), 0
        for tally in self._tallies.values():
            tally.limit = None

    def _count_failures(self, child: Child, tally: _Tally) -> None:
        """Counts across robots, because one that dies is replaced, and rare items each get a new robot."""
        board = child.board
        good, bad = board.good, board.bad
        if good > tally.good:
            self.failures_in_row = board.state.failures_in_row
        else:
            self.failures_in_row += bad - tally.bad
        if bad > tally.bad:
            self.last_failure = board.state.last_failure.decode(errors="ignore")
        tally.good, tally.bad = good, bad


def _counts_of(child: Child) -> Counter[str]:
    return Counter({status: child.board.count(status) for status in Status})
