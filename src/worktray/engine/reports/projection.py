"""Projects when a backlog's items will be done at a given pace. Pure arithmetic; times are seconds from now."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple


class Stretch(NamedTuple):
    """A run of new items with the same rank. Arrivals with a lower rank overtake them."""

    rank: int
    size: int
    deadlines: Sequence[tuple[int, float]] = ()
    """The item number and deadline of its leading items, as far as they were read."""


class NotInLine(NamedTuple):
    """An item that is not in line: it is in progress, or postponed."""

    number: int
    starts: float
    deadline: float | None


class Backlog(NamedTuple):
    line: list[Stretch]
    held: list[NotInLine]
    postponed: list[NotInLine]
    sequences: Sequence[int] = ()
    """How many items wait for their turn in each sequence. They are a part of `line`."""

    @property
    def most_at_once(self) -> int:
        return self.size - sum(self.sequences)

    @property
    def size(self) -> int:
        return len(self.held) + sum(stretch.size for stretch in self.line)


class StartLimit(NamedTuple):
    """A queue's rate: `starts` in each `window`, with `left` remaining in the current one."""

    starts: int
    window: float
    left: int

    def wait_for(self, nth: int, inflow: float) -> float:
        """Seconds until the nth item in line may start, given that overtaking arrivals use up starts too."""
        if nth <= self.left:
            return 0
        for_the_line = self.starts - inflow * self.window
        return math.ceil((nth - self.left) / for_the_line) * self.window if for_the_line > 0 else math.inf


class Projection(NamedTuple):
    backlog: Backlog
    handling_time: float
    arrivals: dict[int, float]
    """Items a second, by rank."""
    limit: StartLimit | None = None

    def keeps_up(self, robots: int) -> bool:
        allowed = self.limit.starts / self.limit.window if self.limit else math.inf
        return sum(self.arrivals.values()) < min(robots / self.handling_time, allowed)

    def done_in(self, robots: int) -> float:
        """Seconds until the backlog is done. Infinite if overtaking arrivals leave the robots no time for it."""
        ends = [self._end_of(item) for item in self.backlog.held]
        ends += [self._end(ahead + stretch.size, inflow, robots) for stretch, ahead, inflow in self._stretches()]
        ends += [(waiting + 1) * self.handling_time for waiting in self.backlog.sequences]
        return max(ends, default=0.0)

    def late(self, robots: int) -> list[int]:
        """The numbers of the items that will miss their deadlines."""
        held, postponed = (
            [item.number for item in items if item.deadline is not None and self._end_of(item) > item.deadline]
            for items in (self.backlog.held, self.backlog.postponed)
        )
        in_line = [
            number for number, deadline, place, inflow in self._places() if self._end(place, inflow, robots) > deadline
        ]
        return held + in_line + postponed

    def robots_needed(self) -> int | None:
        """The fewest robots that meet every deadline which can still be met. Solves `_end` for `robots`."""
        needs = (
            min(place, (place + slack * inflow) / (1 + slack / self.handling_time))
            for _, deadline, place, inflow in self._places()
            if deadline < math.inf and (slack := deadline - self.handling_time) >= self._wait_for_rate(place, inflow)
        )
        most = max(needs, default=None)
        return None if most is None else math.ceil(most)

    def _end(self, place: int, inflow: float, robots: int) -> float:
        """When the item at this place (from 1) is done. It starts once fewer than `robots` items are ahead of it."""
        gain = robots / self.handling_time - inflow
        wait = 0 if place <= robots else (place - robots) / gain if gain > 0 else math.inf
        return max(wait, self._wait_for_rate(place, inflow)) + self.handling_time

    def _wait_for_rate(self, place: int, inflow: float) -> float:
        return self.limit.wait_for(place - len(self.backlog.held), inflow) if self.limit else 0

    def _end_of(self, item: NotInLine) -> float:
        return max(0.0, item.starts + self.handling_time)

    def _stretches(self) -> Iterator[tuple[Stretch, int, float]]:
        """Each stretch, with the number of items ahead of it and the rate at which arrivals overtake it."""
        ahead = len(self.backlog.held)
        for stretch in self.backlog.line:
            yield stretch, ahead, sum(rate for rank, rate in self.arrivals.items() if rank < stretch.rank)
            ahead += stretch.size

    def _places(self) -> Iterator[tuple[int, float, int, float]]:
        for stretch, ahead, inflow in self._stretches():
            for place, (number, deadline) in enumerate(stretch.deadlines, ahead + 1):
                yield number, deadline, place, inflow
