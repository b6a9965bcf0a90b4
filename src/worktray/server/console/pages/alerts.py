"""A queue's alerts: the refused files, stuck inboxes and failing robots that `worktray up` has reported."""

from starlette.responses import Response

from worktray.protocol.operations.alerts import DismissAlert, ListAlerts
from worktray.server.console.page_request import PageRequest
from worktray.server.console.rendering import queue_link


def show(request: PageRequest) -> Response:
    queue = request.queue()
    return request.page("alerts.html", queue=queue, alerts=request.call(ListAlerts(queue=queue.id)))


def dismiss(request: PageRequest) -> Response:
    request.require("dismiss")
    queue, alert = request.queue(), {name: request.form.text(name) for name in ("kind", "subject")}
    request.change(DismissAlert.parse({"queue": queue.id, **alert}))
    return request.redirect(queue_link(queue, "alerts"), "Dismissed.")
