"""Every queue on one page, with what needs a person first."""

from contextlib import suppress
from operator import attrgetter

from starlette.responses import Response

from worktray.model.errors import QueueNotFound
from worktray.model.operations.queues import ListQueues
from worktray.server.console import queue_summary
from worktray.server.console.page_request import PageRequest


def show(request: PageRequest) -> Response:
    summaries = []
    for queue in request.call(ListQueues()):
        with suppress(QueueNotFound):  # deleted just now
            summaries.append(queue_summary.read(request, queue, causes=1))
    summaries.sort(key=attrgetter("concerns"), reverse=True)
    return request.page(
        "overview.html", summaries=summaries, troubled=[each for each in summaries if any(each.concerns)]
    )
