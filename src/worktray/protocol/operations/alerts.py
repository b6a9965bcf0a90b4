"""Operations on alerts."""

from worktray.model.alerts import Alert, AlertKind
from worktray.model.enums import Role
from worktray.model.errors import InvalidInput
from worktray.model.parsing.checked import Checked
from worktray.model.parsing.fields import ErrorText, Label, Name, NameOrGuid, Names
from worktray.protocol.operations.base import ROUTINE, Operation, Repeatable, route
from worktray.protocol.operations.queues import OnQueue


class OnAlert(OnQueue, kw_only=True):
    kind: AlertKind
    subject: Name

    def __post_init__(self) -> None:
        if self.kind == "machine_silent":
            raise InvalidInput("This alert follows the machine's state. It ends when that is back, or is removed.")


@route("POST /v1/queues/{queue}/alerts", Role.ROBOT, audit=ROUTINE)
class RaiseAlert(OnAlert, Repeatable, Operation[None], kw_only=True):
    """Raise an alert that asks for a person. If the alert is already raised, only its text changes."""

    text: ErrorText
    asset_versions: Names | None = None
    """For `login_refused`: the versions of the assets that the login has read. A change of one ends the alert."""


@route("POST /v1/queues/{queue}/alerts/dismiss", Role.ROBOT, audit="alert dismissed")
class DismissAlert(OnAlert, Operation[bool]):
    """Dismiss an alert, and return whether there was one. One about a file or a login needs the operator role."""

    def least_role(self) -> Role:
        # These kinds clear by themselves, and the robot that raised one dismisses it.
        is_robots = self.kind in ("inbox_stuck", "file_missing", "robot_failing", "restart_refused")
        return Role.ROBOT if is_robots else Role.OPERATOR


@route("GET /v1/queues/{queue}/login-refused", Role.VIEWER)
class IsLoginRefused(OnQueue, Operation[bool], kw_only=True):
    """Whether a robot on this machine would repeat a login that has raised the alert `login_refused`."""

    machine: Label | None = None


@route("GET /v1/alerts", Role.VIEWER)
class ListAlerts(Checked, Operation[list[Alert]], kw_only=True):
    """The latest 10,000 open alerts, in one queue or in all, newest first."""

    queue: NameOrGuid | None = None
