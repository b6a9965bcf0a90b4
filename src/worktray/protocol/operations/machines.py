"""Operations on machines. `worktray up` writes what is, and operators write what should be."""

from typing import Annotated, Any

from msgspec import Meta, Struct, field

from worktray.model.enums import Role
from worktray.model.machines import LOG_LINES, MachineData, MachineQueue, Orders, parse_machine_name
from worktray.model.parsing.checked import Checked
from worktray.model.parsing.fields import Duration, ErrorText, ItemId, Name, Names, Number, PositiveCount
from worktray.protocol.operations.applying import Workload
from worktray.protocol.operations.base import ROUTINE, Operation, Repeatable, route
from worktray.protocol.operations.queues import OnQueue


class OnMachine(Checked, kw_only=True):
    machine: Annotated[str, parse_machine_name]


@route("GET /v1/machines", Role.VIEWER)
class ListMachines(Checked, Operation[list[MachineData]]):
    """Every machine, in the order of their names. A limited token sees those that run only its queues."""


@route("GET /v1/machines/{machine}", Role.VIEWER)
class GetMachine(OnMachine, Operation[MachineData]):
    """One machine."""


@route("GET /v1/machines/{machine}/log", Role.VIEWER)
class GetMachineLog(OnMachine, Operation[list[str]]):
    """The last 200 lines of the machine's log."""


@route("POST /v1/machines/{machine}/drain", Role.OPERATOR, audit="machine drained")
class DrainMachine(OnMachine, Operation[MachineData]):
    """Let the machine's robots finish their items, and start none until it is resumed."""


@route("POST /v1/machines/{machine}/resume", Role.OPERATOR, audit="machine resumed")
class ResumeMachine(OnMachine, Operation[MachineData]):
    """Let a drained machine start robots again."""


@route("POST /v1/machines/{machine}/restart", Role.OPERATOR, audit="machine restarted")
class RestartMachine(OnMachine, Operation[MachineData]):
    """Have the machine read its file again, and replace each robot after its item."""


@route("DELETE /v1/machines/{machine}", Role.OPERATOR, audit="machine removed")
class RemoveMachine(OnMachine, Operation[None]):
    """Forget a machine that is stopped or silent."""


@route("PUT /v1/machines/{machine}", Role.ROBOT, audit=ROUTINE)
class CheckIn(OnMachine, Repeatable, Operation[Orders], kw_only=True):
    """For `worktray up`: report the machine's state, and get its orders."""

    process: Name
    """Random text that tells one start of `up` from another."""
    version: Name
    queues: list[MachineQueue] = field(default_factory=list)
    obeyed: Orders | None = None
    """The orders that it has acted on. None in its first check-in."""
    has_stopped: bool = False
    file_changed: bool = False
    log: Annotated[list[ErrorText], Meta(max_length=LOG_LINES)] = field(default_factory=list)
    """The latest lines of its log."""
    logged: Number = 0
    """How many lines it has logged in all, so that a line which is sent again is kept once."""
    robots_token: Name | None = None
    """The name of the token that it made for its robots, which then lasts another hour. This needs the admin role."""

    def least_role(self) -> Role:
        return Role.ADMIN if self.robots_token else Role.ROBOT


class Work(Struct):
    workloads: list[Workload]
    ordered: list[str]
    """The machines that have an order to carry out, which they get by checking in."""


@route("GET /v1/work", Role.VIEWER)
class WaitForWork(Checked, Operation[Work], kw_only=True):
    """For `worktray up`: wait until one of these queues has work, or the machine has an order."""

    queues: Names = field(default_factory=list)
    count_up_to: PositiveCount = 1000
    machine: Name | None = None
    """It decides only when the wait ends, so one query serves all machines that have the same queues."""
    wait: Duration = 0

    def is_final(self, answer: Any) -> bool:
        return bool(answer.workloads or self.machine in answer.ordered)


@route("POST /v1/queues/{queue}/robots/start", Role.ROBOT, audit=ROUTINE)
class StartRobot(OnQueue, Repeatable, Operation[None], kw_only=True):
    """Record the code version of the calling robot, for the items that it takes from now on."""

    code_version: Name
    item: ItemId | None = None
    """An item that it holds, from whose take the version counts."""


@route("POST /v1/queues/{queue}/robots/end", Role.ROBOT, audit=ROUTINE)
class EndRobot(OnQueue, Repeatable, Operation[None], kw_only=True):
    """Record that a robot has ended."""

    worker: Name
