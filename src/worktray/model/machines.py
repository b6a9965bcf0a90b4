"""A machine: one running `worktray up`."""

from datetime import datetime
from typing import Literal

from msgspec import Struct, field

from worktray.model.errors import InvalidInput
from worktray.model.parsing.checked import Checked
from worktray.model.parsing.fields import Count, Label, Name
from worktray.model.parsing.text import parse_name

SILENT_AFTER = 120
"""After this many seconds with no check-in, a machine is silent."""
LOG_LINES = 200
ROBOTS_TOKEN_SECONDS = 3600
"""The token that `up` makes for its robots lapses this long after the last check-in."""

MachineState = Literal["running", "draining", "drained", "stopped", "silent"]


def parse_machine_name(value: object) -> str:
    name = parse_name(value)
    if "/" in name or not name.strip("."):
        raise InvalidInput(f"{name!r} cannot name a machine. Use a word with no slash, such as vm-2.")
    return name


class MachineRobot(Checked, kw_only=True, omit_defaults=False):
    """A robot that runs on a machine."""

    name: Name
    code_version: Label | None = None
    """None while it is still starting."""


class MachineQueue(Checked, kw_only=True, omit_defaults=False):
    """A queue that a machine's file names."""

    name: Name
    most_robots: Count = 0
    robots: list[MachineRobot] = field(default_factory=list)
    """Those that run now."""
    code_version: Label | None = None
    """That of the code on the machine's disk, which the next robot will run."""

    @property
    def outdated_robots(self) -> list[MachineRobot]:
        """Those that run other code than is on the disk."""
        return [robot for robot in self.robots if robot.code_version not in (None, self.code_version)]


class Orders(Struct, frozen=True):
    """What operators want of a machine."""

    drain: bool = False
    restarts: int = 0
    """How many restarts were ever ordered. The machine restarts when this grows."""


class MachineData(Struct, kw_only=True):
    name: str
    state: MachineState
    last_seen: datetime
    version: str
    """Of worktray."""
    queues: list[MachineQueue]
    drain_ordered: bool
    """Also true while it is stopped or silent, because it will come back drained."""
    notes: list[str]
    """What an operator should know, such as that its file has changed."""
