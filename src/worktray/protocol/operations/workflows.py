"""Operations on workflow instances, their mailboxes and their messages."""

from typing import Annotated

from msgspec import field

from worktray.model.enums import Role
from worktray.model.errors import InvalidInput
from worktray.model.ids import EMPTY_GUID, new_claim, new_id
from worktray.model.parsing.checked import Checked
from worktray.model.parsing.fields import (
    Duration,
    Guid,
    Json,
    Label,
    Name,
    NameOrGuid,
    NewClaim,
    Number,
    PageSize,
    PositiveDuration,
    Text,
)
from worktray.model.parsing.json_text import NULL
from worktray.model.parsing.text import parse_guid, parse_name_or_guid
from worktray.model.workflows import Message, RunningWorkflow, WorkflowInfo
from worktray.protocol.operations.base import ROUTINE, Operation, Repeatable, route


def _not_empty(guid: str) -> str:
    if guid == EMPTY_GUID:
        raise InvalidInput("the empty GUID is not allowed.")
    return guid


MailboxName = Annotated[str, lambda value: _not_empty(parse_name_or_guid(value))]
WorkflowId = Annotated[str, lambda value: _not_empty(parse_guid(value))]


class OnWorkflow(Checked, kw_only=True):
    workflow: WorkflowId


class ByRunner(OnWorkflow, kw_only=True):
    claim: Text


@route("POST /v1/workflows", Role.ROBOT, created=True, audit=ROUTINE)
class StartWorkflow(Checked, Repeatable, Operation[RunningWorkflow], kw_only=True):
    """Start an instance, or resume the one with this `id`. It runs for as long as its lease is renewed."""

    id: WorkflowId = field(default_factory=new_id)
    name: Label | None = None
    task_id: NameOrGuid | None = None
    step_id: NameOrGuid | None = None
    lease: PositiveDuration = 60
    claim: NewClaim = field(default_factory=new_claim)


@route("POST /v1/workflows/{workflow}/close", Role.ROBOT, audit=ROUTINE)
class CloseWorkflow(ByRunner, Repeatable, Operation[None]):
    """Stop running. The mailboxes and their unread messages stay."""


@route("DELETE /v1/workflows/{workflow}", Role.OPERATOR, audit="workflow deleted")
class DeleteWorkflow(OnWorkflow, Operation[None]):
    """Delete an instance that is not running, with its mailboxes and messages."""


@route("GET /v1/workflows", Role.VIEWER)
class ListWorkflows(Checked, Operation[list[WorkflowInfo]], kw_only=True):
    """A page of instances, in the order of their ids, after the id `after`."""

    id: Guid | None = None
    name: Name | None = None
    running: bool | None = None
    after: Guid | None = None
    limit: PageSize = 1000


@route("PUT /v1/workflows/{workflow}/mailboxes/{mailbox}", Role.ROBOT, audit=ROUTINE)
class CreateMailbox(ByRunner, Repeatable, Operation[None], kw_only=True):
    """Make the mailbox if it is missing."""

    mailbox: MailboxName


@route("DELETE /v1/workflows/{workflow}/mailboxes/{mailbox}", Role.ROBOT, audit=ROUTINE)
class DeleteMailbox(ByRunner, Operation[None], kw_only=True):
    """Delete the mailbox. Its unread messages become undelivered."""

    mailbox: MailboxName


@route("POST /v1/workflows/{workflow}/mailboxes/{mailbox}/send", Role.ROBOT, created=True, audit=ROUTINE)
class Send(OnWorkflow, Repeatable, Operation[Message], kw_only=True):
    """Send a message. An instance names itself as `sender`, and proves it with its `claim`."""

    mailbox: MailboxName
    body: Json = NULL
    type: Name | None = None
    ttl: PositiveDuration | None = None
    sender: Guid | None = None
    claim: Text | None = None
    id: Guid = field(default_factory=new_id)


@route("POST /v1/workflows/{workflow}/mailboxes/{mailbox}/receive", Role.ROBOT, audit=ROUTINE)
class Receive(ByRunner, Repeatable, Operation[Message | None], kw_only=True):
    """Receive the oldest unread message. With `peek` it stays unread; with `only`, no other is received."""

    mailbox: MailboxName
    type: Name | None = None
    wait: Duration | None = 0
    peek: bool = False
    only: Guid | None = None
    receipt: NewClaim = field(default_factory=new_claim)


@route("GET /v1/workflows/{workflow}/messages", Role.VIEWER)
class ListMessages(OnWorkflow, Operation[list[Message]], kw_only=True):
    """A page of messages in the order sent, after the message number `after`. An empty list is the end."""

    mailbox: MailboxName | None = None
    after: Number = 0
    limit: PageSize = 1000


@route("POST /v1/workflows/{workflow}/unreceive", Role.ROBOT, audit=ROUTINE)
class Unreceive(ByRunner, Repeatable, Operation[None], kw_only=True):
    """Make the message that was received under this `receipt` unread again, in its old place."""

    receipt: Text
