"""Operations on the alerts that ask for a person."""

from worktray.model.alerts import Alert, AlertKind
from worktray.model.enums import Role
from worktray.model.operations.base import ROUTINE, Operation, Repeatable, route
from worktray.model.operations.queues import OnQueue
from worktray.model.parsing.checked import Checked
from worktray.model.parsing.fields import ErrorText, Name, NameOrGuid


class OnAlert(OnQueue, kw_only=True):
    kind: AlertKind
    subject: Name


@route("POST /v1/queues/{queue}/alerts", Role.ROBOT, audit=ROUTINE)
class RaiseAlert(OnAlert, Repeatable, Operation[None], kw_only=True):
    """Ask for a person. If this alert stands already, only its text changes."""

    text: ErrorText


@route("POST /v1/queues/{queue}/alerts/dismiss", Role.ROBOT, audit="alert dismissed")
class DismissAlert(OnAlert, Operation[bool]):
    """Remove an alert, and say whether it stood. One for a refused file needs `operator`."""

    def least_role(self) -> Role:
        # The other kinds end by themselves, and whoever raised them says so.
        return Role.OPERATOR if self.kind == "file_refused" else Role.ROBOT


@route("GET /v1/alerts", Role.VIEWER)
class ListAlerts(Checked, Operation[list[Alert]], kw_only=True):
    """The newest 1,000 alerts that stand, in one queue or in all, newest first."""

    queue: NameOrGuid | None = None
