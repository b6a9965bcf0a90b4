"""Operations by which an item asks, and a person or a program answers."""

from typing import Annotated

from msgspec import UNSET, UnsetType

from worktray.model.enums import Role
from worktray.model.errors import InvalidInput
from worktray.model.evidence import Log
from worktray.model.items import ItemData
from worktray.model.parsing.checked import Checked
from worktray.model.parsing.fields import (
    Count,
    Json,
    Name,
    NameOrGuid,
    Names,
    PageSize,
    PositiveCount,
    PositiveDuration,
    Text,
)
from worktray.model.parsing.json_text import NULL
from worktray.model.parsing.text import parse_text
from worktray.model.progress import Awaited
from worktray.protocol.operations.base import ROUTINE, Operation, Repeatable, route
from worktray.protocol.operations.items import OnItem


def _parse_question_text(value: object) -> str:
    text = parse_text(value)
    if not text.strip():
        raise InvalidInput("it is empty. Say what is to be approved.")
    return text


class Asking(OnItem, kw_only=True):
    name: Name
    claim: Text | None = None
    form: Json | None = None
    """A JSON Schema that the answer's value must fit."""
    timeout: PositiveDuration | None = None
    log: Log | None = None


@route("POST /v1/items/{id}/ask", Role.ROBOT, audit=ROUTINE)
class Ask(Asking, Repeatable, Operation[ItemData], kw_only=True):
    """Postpone the held item until the message `name` is answered. At the timeout it gets `default`, or fails."""

    default: Json | UnsetType = UNSET

    def __post_init__(self) -> None:
        if self.default is not UNSET and self.timeout is None:
            raise InvalidInput("it is the value for when the timeout passes, so give a timeout too.", field="default")


@route("POST /v1/items/{id}/ask-approval", Role.ROBOT, audit=ROUTINE)
class AskApproval(Asking, Repeatable, Operation[ItemData], kw_only=True):
    """Postpone the held item until a member of the group `of` approves or rejects it. At the timeout it fails."""

    text: Annotated[str, _parse_question_text]
    of: Name


@route("POST /v1/items/{id}/answer", Role.ROBOT, audit="answered", dispatchers=True)
class SendAnswer(OnItem, Operation[ItemData], kw_only=True):
    """Answer the message `name`. An answer that comes early is kept until the item asks."""

    name: Name
    value: Json = NULL
    note: Text | None = None


class Decision(OnItem, kw_only=True):
    version: PositiveCount | None = None
    """The `version` of the question as the approver saw it. If the item has changed since, the call is refused.
    Approving needs it if the item has asked before, or a file has other values for it."""
    note: Text | None = None


@route("POST /v1/items/{id}/approve", Role.APPROVER, audit="approved")
class Approve(Decision, Operation[ItemData], kw_only=True):
    """Give the approval that the item waits for. The token needs the group that was asked, whatever its role."""

    value: Json = NULL


@route("POST /v1/items/{id}/reject", Role.APPROVER, audit="rejected")
class Reject(Decision, Operation[ItemData]):
    """Refuse the approval, for the reason in `note`. The item is then a settled business failure."""

    def __post_init__(self) -> None:
        if not (self.note and self.note.strip()):
            raise InvalidInput("a rejection needs a reason.", field="note")


class OnQuestions(Checked, kw_only=True):
    queue: NameOrGuid | None = None
    of: Names | None = None
    """Only approvals asked of these groups. An approver never gets those of groups other than its own."""
    mine: bool = False
    """Only approvals that the caller has the group for."""


@route("GET /v1/questions", Role.APPROVER)
class ListQuestions(OnQuestions, Operation[list[ItemData]], kw_only=True):
    """The items that wait for an approval or a message, longest wait first."""

    limit: PageSize = 100
    offset: Count = 0


@route("GET /v1/awaited", Role.APPROVER)
class ListAwaited(OnQuestions, Operation[list[Awaited]], kw_only=True):
    """For each queue and group, how many items wait for it and since when. With `count_up_to`, counts stop there."""

    count_up_to: PositiveCount | None = None
