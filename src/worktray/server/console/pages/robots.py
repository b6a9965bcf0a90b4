"""The robots: who holds what, and when each was last seen."""

from starlette.responses import Response

from worktray.model.operations.queues import ListQueues, ListRobots
from worktray.server.console.page_request import Visit


def show(visit: Visit) -> Response:
    robots = sorted(visit.call(ListRobots()), key=lambda robot: not robot.holding)
    queues = {queue.name: queue for queue in visit.call(ListQueues())}
    return visit.page("robots.html", robots=robots, queues=queues)
