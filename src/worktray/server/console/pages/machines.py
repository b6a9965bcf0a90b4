"""The machines with their robots, and their orders."""

from collections import defaultdict
from typing import Any, NamedTuple

from starlette.responses import Response

from worktray.model.machines import MachineData
from worktray.model.reports import Robot
from worktray.protocol.operations import machines as ops
from worktray.protocol.operations.alerts import ListAlerts
from worktray.protocol.operations.queues import ListRobots
from worktray.server.console.page_request import PageRequest
from worktray.server.console.rendering import machine_link

_STATES_BY_URGENCY = ["silent", "draining", "running", "drained", "stopped"]
_IDLE_SECONDS = 120
_ORDERS: dict[str, tuple[type[ops.OnMachine], str]] = {
    "drain": (ops.DrainMachine, "{} is told to drain."),
    "resume": (ops.ResumeMachine, "{} is told to resume."),
    "restart": (ops.RestartMachine, "{} is told to restart."),
    "remove": (ops.RemoveMachine, "Removed {}."),
}


class RobotRow(NamedTuple):
    robot: Robot
    state: str


def show_all(request: PageRequest) -> Response:
    machines = sorted(request.call(ops.ListMachines()), key=lambda each: _STATES_BY_URGENCY.index(each.state))
    return _page(request, "machines.html", machines)


def show(request: PageRequest) -> Response:
    machine = _machine(request)
    log = request.call(ops.GetMachineLog(machine=machine.name))
    return _page(request, "machine.html", [machine], machine=machine, log=log)


def _machine(request: PageRequest) -> MachineData:
    return request.call(ops.GetMachine.parse({"machine": request.parts["name"]}))


def _page(request: PageRequest, template: str, machines: list[MachineData], /, **values: Any) -> Response:
    queues = request.queues()
    alerts = defaultdict(list)
    for alert in request.call(ListAlerts()):
        alerts[alert.subject].append(alert)
    robots = _robots(request, machines)
    return request.page(template, machines=machines, robots=robots, queues=queues, alerts=alerts, **values)


def _robots(request: PageRequest, machines: list[MachineData]) -> dict[str | None, list[RobotRow]]:
    """By their machine's name, or under None."""
    by_name = {machine.name: machine for machine in machines}
    robots, running = {robot.worker: robot for robot in request.call(ListRobots())}, set()
    for machine in machines:
        for queue in machine.queues:
            for each in queue.robots:  # one that is still starting has left no other trace
                robot = robots.setdefault(each.name, Robot(each.name, machine.last_seen, [], 0, [queue.name]))
                robot.code_version = each.code_version
                running.add(each.name)
    rows = defaultdict(list)
    for name, robot in sorted(robots.items(), key=lambda pair: (not pair[1].silent, not pair[1].holding, pair[0])):
        home = by_name.get(name.partition("/")[0]) if "/" in name else None
        if robot.silent or robot.holding:
            state = "Silent" if robot.silent else "Working"
        elif home:
            state = "Ended" if name not in running else "Silent" if home.state == "silent" else "Idle"
        else:
            is_idle = (request.clock.now - robot.last_seen).total_seconds() < _IDLE_SECONDS
            state = "Ended" if robot.ended else "Idle" if is_idle else "Not seen lately"
        rows[home.name if home else None].append(RobotRow(robot, state))
    return rows


def show_order(request: PageRequest) -> Response:
    request.action(_ORDERS)
    return request.page("machine_order.html", machine=_machine(request), action=request.parts["action"])


def give_order(request: PageRequest) -> Response:
    (kind, notice), name = request.action(_ORDERS), request.parts["name"]
    order: Any = kind.parse({"machine": name})
    request.change(order)
    return request.redirect("machines" if kind is ops.RemoveMachine else machine_link(name), notice.format(name))
