"""The robots: who holds what, and when each was last seen."""

from starlette.responses import Response

from worktray.protocol.operations.queues import ListQueues, ListRobots
from worktray.server.console.page_request import PageRequest


def show(request: PageRequest) -> Response:
    robots = sorted(request.call(ListRobots()), key=lambda robot: (not robot.silent, not robot.holding))
    queues = {queue.name: queue for queue in request.call(ListQueues())}
    return request.page("robots.html", robots=robots, queues=queues)
