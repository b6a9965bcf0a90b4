"""A queue's pages: its state with its failures by cause, its alerts and its batches."""

from starlette.responses import Response

from worktray.protocol.operations.alerts import DismissAlert, ListAlerts
from worktray.protocol.operations.insights import ListBatches
from worktray.protocol.operations.queues import Explain, Pause, Resume
from worktray.protocol.seen import Seen
from worktray.server.console import charts, concerns, queue_summary
from worktray.server.console.page_request import PageRequest
from worktray.server.console.pages.item_table import parse_page
from worktray.server.console.rendering import queue_link

# Each with the seconds in a period, and the number of periods.
_RANGES = {"1 hour": (120, 30), "24 hours": (3600, 24), "7 days": (21_600, 28), "30 days": (86_400, 30)}
_DEFAULT_RANGE = "24 hours"
_CAUSES = 6
_ALL_CAUSES = 200


def show(request: PageRequest) -> Response:
    queue = request.queue()
    last = asked if (asked := request.query.get("last", "")) in _RANGES else _DEFAULT_RANGE
    step, periods = _RANGES[last]
    causes = _ALL_CAUSES if "causes" in request.query else _CAUSES
    summary = queue_summary.read(request, queue, causes, step=step, periods=periods, handling_times=True)
    return request.page(
        "queue.html",
        queue=queue,
        summary=summary,
        # Leave out the concerns that only link to this page.
        concerns=[each for each in concerns.of_queues(request, [summary]) if each.address != queue_link(queue)],
        explanation=request.call(Explain.parse({"queue": queue.id})),
        handling_times=charts.handling_times(summary.trend),
        series=charts.SERIES,
        ranges=_RANGES,
        last=last,
        step=step,
    )


def show_pause(request: PageRequest) -> Response:
    request.require("pause")
    queue = request.queue()
    return request.page("pause.html", Seen.pause_of(queue), queue=queue)


def pause_or_resume(request: PageRequest) -> Response:
    operation = Pause if request.form.text("paused") == "true" else Resume
    queue = request.change(
        operation.parse({"queue": request.parts["queue"], **request.form.edited(["until"], request.clock)})
    )
    if queue.paused:
        return request.redirect(queue_link(queue), "Paused. Robots finish what they hold, and get no more.")
    explanation = request.call(Explain.parse({"queue": queue.id}))
    return request.redirect(queue_link(queue), f"Resumed. {request.clock.sentence(str(explanation))}")


def show_alerts(request: PageRequest) -> Response:
    queue = request.queue()
    return request.page("alerts.html", queue=queue, alerts=request.call(ListAlerts(queue=queue.id)))


def dismiss_alert(request: PageRequest) -> Response:
    request.require("dismiss")
    queue, alert = request.queue(), {name: request.form.text(name) for name in ("kind", "subject")}
    request.change(DismissAlert.parse({"queue": queue.id, **alert}))
    return request.redirect(queue_link(queue, "alerts"), "Dismissed.")


_ROWS = 20


def show_batches(request: PageRequest) -> Response:
    queue, page = request.queue(), parse_page(request.query.get("page", "1"))
    found = request.call(ListBatches(queue=queue.id, limit=_ROWS + 1, offset=_ROWS * (page - 1)))
    return request.page("batches.html", queue=queue, batches=found[:_ROWS], page=page, has_more=len(found) > _ROWS)
