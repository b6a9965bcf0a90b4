"""One queue: what went wrong and why, what it is doing now, and how it has done."""

from starlette.responses import Response

from worktray.model.operations.queues import Explain, Pause, Resume
from worktray.server.console import charts, queue_summary
from worktray.server.console.page_request import Visit
from worktray.server.console.rendering import queue_link

# Each with the seconds in a period, and the number of periods.
_RANGES = {"1 hour": (120, 30), "24 hours": (3600, 24), "7 days": (21_600, 28), "30 days": (86_400, 30)}
_DEFAULT_RANGE = "24 hours"
_CAUSES = 6
_ALL_CAUSES = 200


def show(visit: Visit) -> Response:
    queue = visit.queue()
    last = asked if (asked := visit.query.get("last", "")) in _RANGES else _DEFAULT_RANGE
    step, periods = _RANGES[last]
    causes = _ALL_CAUSES if "causes" in visit.query else _CAUSES
    standing = queue_summary.at(visit, queue, causes, step=step, periods=periods, handling_times=True)
    return visit.page(
        "queue.html",
        queue=queue,
        glance=standing,
        explanation=visit.call(Explain.parse({"queue": queue.id})),
        handling_times=charts.handling_times(standing.trend),
        series=charts.SERIES,
        ranges=_RANGES,
        last=last,
        step=step,
    )


def pause_or_resume(visit: Visit) -> Response:
    operation = Pause if visit.form.text("paused") == "true" else Resume
    queue = visit.change(operation.parse({"queue": visit.parts["queue"]}))
    notice = "Paused. Robots finish what they hold, and get no more." if queue.paused else "Items are handed out again."
    return visit.redirect(queue_link(queue), notice)
