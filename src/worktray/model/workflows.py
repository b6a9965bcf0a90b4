"""Workflow instances and their messages."""

from datetime import datetime
from typing import Any

from msgspec import Struct

from worktray.model.enums import Word


class MessageState(Word):
    UNREAD = "unread"
    RECEIVED = "received"
    EXPIRED = "expired"
    UNDELIVERED = "undelivered"


class WorkflowInfo(Struct):
    id: str
    name: str | None
    task_id: str | None
    step_id: str | None
    running: bool
    worker: str
    started_at: datetime
    mailboxes: dict[str, int]
    """Each mailbox, with the number of its unread messages."""


class RunningWorkflow(WorkflowInfo):
    claim: str
    lease: float


class Message(Struct):
    id: str
    number: int
    workflow_id: str
    mailbox: str
    body: Any
    type: str
    sender: str | None
    """The id of the instance that sent it, or None if it came from outside any workflow."""
    state: MessageState
    sent_at: datetime
    received_at: datetime | None
    expires_at: datetime | None
