"""Operations for `worktray up`: applying what a file declares, and finding where robots are wanted."""

from typing import Any, Literal

from msgspec import Struct, field

from worktray.model.enums import Role
from worktray.model.filters import Filters
from worktray.model.parsing.checked import Checked
from worktray.model.parsing.fields import Name, Names, PositiveCount
from worktray.protocol.operations.base import ROUTINE, Operation, route
from worktray.protocol.operations.queues import Configure, OnQueue
from worktray.protocol.operations.schedules import SetSchedule
from worktray.protocol.operations.subscriptions import Subscribe


class Change(Struct):
    """One thing that `apply` has changed, or would change."""

    kind: Literal["queue", "setting", "schedule", "subscription"]
    queue: str
    """Empty for a subscription."""
    name: str
    action: Literal["add", "change", "remove", "own", "release"]
    """`own` and `release` change only which file owns a setting."""
    before: Any = None
    after: Any = None
    """A setting's value, or a schedule's times in words."""


@route("POST /v1/apply", Role.ROBOT, audit=ROUTINE)  # each change gets an entry of its own
class Apply(Checked, Operation[list[Change]], kw_only=True):
    """Apply what the file `name` declares, in one commit. Without `dry_run`, it needs the admin role."""

    name: Name
    queues: list[Configure] = field(default_factory=list)
    schedules: list[SetSchedule] = field(default_factory=list)
    subscriptions: list[Subscribe] = field(default_factory=list)
    dry_run: bool = False

    def least_role(self) -> Role:
        return Role.ROBOT if self.dry_run and not self.subscriptions else Role.ADMIN


@route("GET /v1/queues/{queue}/owners", Role.VIEWER)
class GetOwners(OnQueue, Operation[dict[str, str]]):
    """The settings that a file owns, each with that file's name."""


class Workload(Struct):
    """The work that a queue has for robots."""

    queue: str
    ready: int
    """How many items could be taken now, within the queue's hours, rate, capacity and breaker."""
    held: int


@route("GET /v1/workload", Role.VIEWER)
class GetWorkload(Filters, Operation[list[Workload]], kw_only=True):
    """The queues from which a take with these filters would get an item. Each count stops at `count_up_to`."""

    queues: Names | None = None
    parked: bool = False
    count_up_to: PositiveCount = 1000
