"""Converts between clock time and the time in which a queue is open. Projections are computed in the latter."""

import math
from bisect import bisect_left, bisect_right

from worktray.engine.gate.rule import Outlook

_A_DAY = 86_400
_SAMPLE_DAYS = 28


class WorkingTime:
    def __init__(self, outlook: Outlook, now: float) -> None:
        self._now, begins = now, max(now, outlook.resumes_at)
        spans = outlook.open_spans or [(now, math.inf)]
        self._coming = ((max(start, begins), end) for start, end in spans if end > begins)
        self._starts: list[float] = []
        self._ends: list[float] = []
        self._open_before = [0.0]
        """For each span that has been read, and for the next, the open seconds before it."""
        self._read_span()

    @property
    def opens_at(self) -> float:
        return self._starts[0] if self._starts else math.inf

    def until(self, moment: float) -> float:
        """The open seconds from now until a moment. For a past moment, the negative of the seconds since."""
        while self._ends and self._ends[-1] < moment and self._read_span():
            pass
        span = bisect_right(self._starts, moment) - 1
        if span < 0:
            return min(moment - self._now, 0)
        return self._open_before[span] + min(moment, self._ends[span]) - self._starts[span]

    def after(self, open_seconds: float) -> float:
        """The moment at which the queue has been open for this long."""
        while self._open_before[-1] < open_seconds and self._read_span():
            pass
        span = max(bisect_left(self._open_before, open_seconds) - 1, 0)
        return self._starts[span] + open_seconds - self._open_before[span] if span < len(self._starts) else math.inf

    def open_share(self) -> float:
        """The share of the coming weeks in which the queue is open."""
        return self.until(self.opens_at + _SAMPLE_DAYS * _A_DAY) / (_SAMPLE_DAYS * _A_DAY)

    def most_within(self, seconds: float) -> float:
        """The most open seconds that a window of this length holds in the coming weeks."""
        self.open_share()  # reads those weeks
        return max(self.until(start + seconds) - self.until(start) for start in self._starts[:_SAMPLE_DAYS])

    def _read_span(self) -> bool:
        for start, end in self._coming:
            self._starts.append(start)
            self._ends.append(end)
            self._open_before.append(self._open_before[-1] + end - start)
            return True
        return False
