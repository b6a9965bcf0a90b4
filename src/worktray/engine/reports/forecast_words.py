"""A forecast in a few sentences."""

import math
from collections.abc import Iterator

from worktray.engine.gate.rule import Outlook
from worktray.engine.reports.throughput import LEAST_HISTORY
from worktray.model.durations import in_largest_unit
from worktray.model.reports import Forecast
from worktray.support.plurals import counted


def summary(forecast: Forecast, outlook: Outlook, opens_at: float, now: float) -> str:
    sentences = [_backlog(forecast, outlook, now), *_warnings(forecast, outlook)]
    if forecast.backlog and not outlook.stopped and now < opens_at < math.inf:
        sentences.insert(1, f"Work goes on in {_span(opens_at - now)}.")
    return " ".join(sentences)


def _backlog(forecast: Forecast, outlook: Outlook, now: float) -> str:
    if not forecast.backlog:
        return "There is no backlog."
    backlog = f"The backlog is {_at_least(forecast)}{counted(forecast.backlog, 'item')}"
    if outlook.stopped:
        return f"{backlog}, and {outlook.stopped}."
    if not forecast.enough_history:
        return f"{backlog}. There is too little history for a forecast: {LEAST_HISTORY} items must have finished."
    if not forecast.robots:
        return f"{backlog}, and no robot is at work."
    robots = counted(forecast.robots, "robot")
    if forecast.done_at is None:
        return f"{backlog}, and {robots} will never get to the end of it."
    span = _span(forecast.done_at.timestamp() - now)
    return f"{backlog}, which will take {robots} {_at_least(forecast) or 'about '}{span}."


def _warnings(forecast: Forecast, outlook: Outlook) -> Iterator[str]:
    if forecast.keeps_up is False:
        yield f"Arrivals outrun the robots: {forecast.arrivals_per_hour:,.0f} items come in an hour."
    if forecast.missed_deadlines:
        yield f"{_at_least(forecast).capitalize()}{counted(forecast.missed_deadlines, 'deadline')} will be missed."
    needed, capacity = forecast.robots_needed, outlook.capacity
    if needed and needed > min(forecast.robots, capacity or needed):
        limit = f", but max_in_progress is {capacity:,}" if capacity and capacity < needed else ""
        yield f"It takes {_at_least(forecast)}{counted(needed, 'robot')} to meet every deadline still in reach{limit}."


def _at_least(forecast: Forecast) -> str:
    return "" if forecast.complete else "at least "


def _span(seconds: float) -> str:
    amount, unit = in_largest_unit(seconds, at_least=2)
    if unit in ("d", "h"):
        return f"{round(amount, 1):,g} {'days' if unit == 'd' else 'hours'}"
    return counted(max(1, round(amount)), "minute" if unit == "m" else "second")
