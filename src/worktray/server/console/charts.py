"""The geometry of charts, in percent of their size, so that they fit any width without being distorted."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from worktray.model.enums import ENDED
from worktray.protocol.operations.insights import Period
from worktray.server.console import formats

SERIES = {**{status.value: formats.STATUS_WORDS[status] for status in ENDED}, "retried": "Retried since"}


class Mark(NamedTuple):
    series: str
    value: float
    top: float
    height: float


class Column(NamedTuple):
    period: Period
    left: float
    width: float
    marks: list[Mark]


class Chart(NamedTuple):
    columns: list[Column]
    scale: list[str]
    """The labels of the grid's lines, from the top."""
    totals: dict[str, int]


def outcomes(periods: Sequence[Period]) -> Chart:
    """Stacked bars."""
    stacks = [[*(period.counts[status] for status in ENDED), period.retried] for period in periods]
    top = 2 * _round_up(max(max(map(sum, stacks), default=0), 2) / 2)
    marks = [
        [
            Mark(series, stack[level], _percent(top - sum(stack[: level + 1]), top), _percent(stack[level], top))
            for level, series in enumerate(SERIES)
        ]
        for stack in stacks
    ]
    totals = {series: sum(stack[level] for stack in stacks) for level, series in enumerate(SERIES)}
    return Chart(_columns(periods, marks), _scale(top, lambda count: formats.number(round(count))), totals)


def handling_times(periods: Sequence[Period]) -> Chart | None:
    """For each period, a bar up to the median in front of a paler one up to the 90th percentile."""
    longest = max((period.slow_handling_time or 0 for period in periods), default=0)
    if longest <= 0:
        return None
    unit = 3600 if longest > 4 * 3600 else 60 if longest > 240 else 1
    top = 2 * unit * _round_up(max(longest, 0.002) / unit / 2)
    marks = [
        [
            Mark(series, seconds, _percent(top - seconds, top), _percent(seconds, top))
            for series, seconds in (("slow", period.slow_handling_time), ("median", period.median_handling_time))
            if seconds is not None
        ]
        for period in periods
    ]
    return Chart(_columns(periods, marks), _scale(top, formats.span), {})


def _columns(periods: Sequence[Period], marks: list[list[Mark]]) -> list[Column]:
    count = len(periods)
    return [Column(each, _percent(n + 0.14, count), _percent(0.72, count), marks[n]) for n, each in enumerate(periods)]


def _scale(top: float, label: Callable[[float], str]) -> list[str]:
    return [label(top), label(top / 2), "0"]


def _round_up(value: float) -> float:
    power: float = 10 ** math.floor(math.log10(value))
    return next(step * power for step in (1, 2, 3, 4, 5, 6, 8, 10) if step * power >= value)


def _percent(part: float, whole: float) -> float:
    return round(100 * part / whole, 2)
