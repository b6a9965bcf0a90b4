"""A robot's operations on the steps of the item that it holds."""

from worktray.model.enums import Role
from worktray.model.parsing.fields import Json, Name, Text
from worktray.model.parsing.json_text import NULL
from worktray.model.progress import Step
from worktray.protocol.operations.base import ROUTINE, Operation, route
from worktray.protocol.operations.items import OnItem


class OnStep(OnItem, kw_only=True):
    name: Name
    claim: Text | None = None


@route("POST /v1/items/{id}/steps/{name}/begin", Role.ROBOT, audit=ROUTINE)
class BeginStep(OnStep, Operation[Step]):
    """Call this before a step's work, and skip the work if the answer is `done`. An open step is refused."""


@route("POST /v1/items/{id}/steps/{name}/finish", Role.ROBOT, audit=ROUTINE)
class FinishStep(OnStep, Operation[Step], kw_only=True):
    """Store the result of a step that was begun. The first result stays."""

    result: Json = NULL


@route("POST /v1/items/{id}/steps/{name}/fail", Role.ROBOT, audit=ROUTINE)
class FailStep(OnStep, Operation[None]):
    """Record that a begun step did not take effect, so that it may run again."""
