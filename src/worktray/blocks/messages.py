"""The message queue activities of Proficy Workflow."""

from typing import Any, Unpack
from uuid import UUID

from worktray.blocks.levels import Levels, Outputs, block
from worktray.blocks.session import Session
from worktray.client.workflow import MessageType
from worktray.model.parsing.checked import parse_argument
from worktray.model.parsing.times import DurationLike, parse_duration


class SentMessage(Outputs, kw_only=True):
    message_id: str = ""


class ReceivedMessage(Outputs, kw_only=True):
    message: Any = None
    message_received: bool = False
    timed_out: bool = False
    sender_id: str = ""
    """The id of the sending workflow instance, for replies. Empty if it came from outside a workflow."""


class MessageBlocks(Session):
    @block(mailbox="queue_name")
    def create_message_queue(self, queue_name: str | UUID, **levels: Unpack[Levels]) -> Outputs:
        """Makes a message queue in this workflow instance, if it is missing.

        The name is text or a GUID. It cannot be empty, the empty GUID, or one of the instance's own ids.
        """
        self._flow.create_mailbox(queue_name)
        return Outputs()

    @block(mailbox="queue_name", body="message", workflow="workflow_instance_id", type="message_type")
    def send_message_to_queue(
        self,
        queue_name: str | UUID,
        message: Any,
        *,
        workflow_instance_id: str | UUID | None = None,
        message_type: MessageType = None,
        **levels: Unpack[Levels],
    ) -> SentMessage:
        """Sends a message to a queue of a running workflow instance, by default this one.

        The queue must have been created. `message_type` defaults to the message's own. Outputs: `message_id`.
        """
        sent = self._flow.send(queue_name, message, to=workflow_instance_id, type=message_type)
        return SentMessage(message_id=sent.id)

    @block(mailbox="queue_name", type="message_type")
    def receive_message_from_queue(
        self,
        queue_name: str | UUID,
        *,
        time_out: DurationLike = 0,
        message_type: MessageType = None,
        **levels: Unpack[Levels],
    ) -> ReceivedMessage:
        """Receives the oldest message, and waits `time_out` seconds for one. Zero waits forever.

        A message that has lain in the queue for longer than `time_out` is no longer valid: it is handed over with
        `timed_out` set. Outputs: `message`, `message_received`, `timed_out`, `sender_id`.
        """
        seconds = parse_argument("time_out", parse_duration, time_out) or None
        got = self._flow.receive(queue_name, type=message_type, wait=seconds)
        if got is None or got.received_at is None:
            return ReceivedMessage(timed_out=True)
        is_stale = seconds is not None and (got.received_at - got.sent_at).total_seconds() > seconds
        return ReceivedMessage(
            message=got.body, message_received=not is_stale, timed_out=is_stale, sender_id=got.sender or ""
        )

    @block(mailbox="queue_name")
    def delete_message_queue(self, queue_name: str | UUID, **levels: Unpack[Levels]) -> Outputs:
        """Deletes a message queue of this instance. Its unread messages are kept as undelivered."""
        self._flow.delete_mailbox(queue_name)
        return Outputs()
