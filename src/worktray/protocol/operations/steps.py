"""A robot's operations on the steps of the item that it holds."""

from worktray.model.enums import Role
from worktray.model.evidence import Log
from worktray.model.parsing.fields import Json, Name, Text
from worktray.model.parsing.json_text import NULL
from worktray.model.progress import Step
from worktray.protocol.operations.base import ROUTINE, Operation, route
from worktray.protocol.operations.items import OnItem


class OnStep(OnItem, kw_only=True):
    name: Name
    claim: Text | None = None
    log: Log | None = None


@route("POST /v1/items/{id}/steps/{name}/begin", Role.ROBOT, audit=ROUTINE)
class BeginStep(OnStep, Operation[Step], kw_only=True):
    """Call this before a step's work, and skip the work if the answer is `done`. An open step is refused.

    With `check`, one that an earlier run left open is answered with `check_in`. Wait that many seconds, look in the
    target system, and then call `finish`, or `fail` and `begin` again.
    """

    check: bool = False
    """The caller can find out later whether this step took effect."""
    remember: bool = False
    """The work is safe to repeat. This only fetches a stored result, and opens no step."""


@route("POST /v1/items/{id}/steps/{name}/finish", Role.ROBOT, audit=ROUTINE)
class FinishStep(OnStep, Operation[Step], kw_only=True):
    """Store the result of a step that was begun. The first result stays."""

    result: Json = NULL
    remember: bool = False
    """The work is safe to repeat, and a correction drops its result. It needs no `begin`."""


@route("POST /v1/items/{id}/steps/{name}/fail", Role.ROBOT, audit=ROUTINE)
class FailStep(OnStep, Operation[None]):
    """Record that a begun step surely did not take effect, so that it may run again. If in doubt, leave it open."""
