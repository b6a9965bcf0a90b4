"""A running workflow instance, and its messages."""

from contextlib import suppress
from types import UnionType
from typing import Any, Self, get_origin
from uuid import UUID

import msgspec

from worktray.client.leases import Lease
from worktray.client.link import Link
from worktray.client.waiting import time_left
from worktray.model.errors import InvalidInput, Unavailable, WorkflowNotRunning, WrongMessageType, shown
from worktray.model.ids import new_claim
from worktray.model.parsing import pydantic_models
from worktray.model.parsing.times import DurationLike
from worktray.model.workflows import Message, RunningWorkflow
from worktray.protocol.operations.workflows import CloseWorkflow, CreateMailbox, DeleteMailbox, Receive, Send
from worktray.support import this_process

MessageType = str | type | None


class Workflow:
    """A workflow instance that runs in this process, until `close()` or the end of its `with` block."""

    def __init__(self, link: Link, data: RunningWorkflow) -> None:
        self.id, self.name, self.task_id, self.step_id = data.id, data.name, data.task_id, data.step_id
        self._link, self._claim, self._pid = link, data.claim, this_process.pid
        self._is_closed = False
        link.leases.keep(data.claim, Lease(data.id, data.lease, True))

    def __repr__(self) -> str:
        return f"<Workflow {self.name or ''} {self.id}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        with suppress(*([Unavailable] if kind else [])):  # the block's own error matters more
            self.close()

    def close(self) -> None:
        """Stops running. The mailboxes and their unread messages stay, for when it is resumed."""
        if self._pid == this_process.pid and not self._is_closed:
            self._link.leases.let_go(self._claim)
            self._link.call(CloseWorkflow(workflow=self.id, claim=self._claim))
            self._is_closed = True

    def create_mailbox(self, name: str | UUID) -> None:
        """Makes a mailbox of this instance, if it is missing."""
        self._link.call(CreateMailbox.parse(self._own(name)))

    def delete_mailbox(self, name: str | UUID) -> None:
        """Deletes a mailbox. Its unread messages become `undelivered`, and its receivers get `MailboxNotFound`."""
        self._link.call(DeleteMailbox.parse(self._own(name)))

    def send(
        self,
        mailbox: str | UUID,
        body: Any,
        *,
        to: str | UUID | None = None,
        type: MessageType = None,
        ttl: DurationLike | None = None,
    ) -> Message:
        """Sends to a mailbox of the instance `to`, by default this one. If not read within `ttl`, it expires."""
        address = self._own(mailbox) | {"workflow": self.id if to is None else to, "sender": self.id}
        return send(self._link, address, body, type, ttl)

    def receive(
        self, mailbox: str | UUID, *, type: MessageType = None, wait: DurationLike | None = 0
    ) -> Message | None:
        """Receives the oldest unread message, which nobody else then gets. A Python `type` converts the body to it."""
        operation = Receive.parse(self._own(mailbox) | {"type": _type_name(type), "wait": wait})
        if type is None or isinstance(type, str):
            return self._link.call(operation)
        return self._receive_as(type, operation)

    def _receive_as(self, kind: type, operation: Receive) -> Message | None:
        """Peeks first, so that a message whose body does not fit the class stays in the mailbox."""
        for left in time_left(operation.wait):
            while oldest := self._link.try_once(msgspec.structs.replace(operation, peek=True, wait=left)):
                body = _converted(oldest.body, kind, "The oldest message stays in the mailbox, because its body")
                only_that = msgspec.structs.replace(operation, only=oldest.id, wait=0, receipt=new_claim())
                if received := self._link.call(only_that):
                    received.body = body
                    return received
                left = 0  # another receiver was quicker, but the next message may be there already
        return None

    def _own(self, mailbox: object) -> dict[str, object]:
        if self._pid != this_process.pid:
            raise WorkflowNotRunning(
                f"The workflow instance {self.id} runs in the process that this one was forked from."
            )
        return {"workflow": self.id, "claim": self._claim, "mailbox": mailbox}


def send(link: Link, address: dict[str, object], body: Any, kind: MessageType, ttl: DurationLike | None) -> Message:
    own_type = dict if isinstance(body, dict) else type(body)  # a receiver knows only dict, not its subclasses
    operation = Send.parse(address | {"body": body, "type": _type_name(own_type if kind is None else kind), "ttl": ttl})
    if not (kind is None or isinstance(kind, str)):
        _converted(operation.body.value(), kind, "Nothing was sent, because the body")
    return link.call(operation)


def _type_name(kind: MessageType) -> str | None:
    if kind is None or isinstance(kind, str):
        return kind
    if not isinstance(get_origin(kind) or kind, type) or get_origin(kind) is UnionType:
        raise InvalidInput(f"type: {shown(kind)} is neither a name nor one Python type, such as dict or a dataclass.")
    return kind.__name__


def _converted(body: Any, kind: type, subject: str) -> Any:
    try:
        return msgspec.convert(body, kind, str_keys=True, dec_hook=pydantic_models.load)
    except (msgspec.ValidationError, TypeError) as error:
        raise WrongMessageType(f"{subject} does not fit the type {_type_name(kind)}: {error}.") from None
