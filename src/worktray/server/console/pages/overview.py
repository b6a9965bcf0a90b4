"""Every queue at a glance, with what needs a person first."""

from contextlib import suppress
from operator import attrgetter

from starlette.responses import Response

from worktray.model.errors import QueueNotFound
from worktray.model.operations.queues import ListQueues
from worktray.server.console import queue_summary
from worktray.server.console.page_request import Visit


def show(visit: Visit) -> Response:
    glances = []
    for queue in visit.call(ListQueues()):
        with suppress(QueueNotFound):  # deleted just now
            glances.append(queue_summary.at(visit, queue, causes=1))
    glances.sort(key=attrgetter("concerns"), reverse=True)
    return visit.page("overview.html", glances=glances, troubled=[each for each in glances if any(each.concerns)])
