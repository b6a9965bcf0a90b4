"""Every queue on one page, with what needs a person first."""

from contextlib import suppress
from functools import partial

from starlette.responses import Response

from worktray.model.errors import QueueNotFound
from worktray.protocol.operations.queues import ListQueues
from worktray.server.console import concerns, queue_summary
from worktray.server.console.page_request import PageRequest


def show(request: PageRequest) -> Response:
    if request.caller.is_approver:
        return request.redirect("approvals")
    summaries = []
    for queue in request.call(ListQueues()):
        with suppress(QueueNotFound):  # deleted just now
            summaries.append(queue_summary.read(request, queue, causes=1))
    summaries.sort(key=partial(concerns.severity, request), reverse=True)
    return request.page(
        "overview.html",
        summaries=summaries,
        concerns=concerns.of_machines(request)
        + concerns.of_queues(request, summaries)
        + concerns.of_subscriptions(request),
    )
