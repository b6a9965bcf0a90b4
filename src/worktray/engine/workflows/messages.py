"""Sending and receiving messages."""

from typing import Any

from msgspec import structs

from worktray.engine.core import paging
from worktray.engine.core.context import Context, handles
from worktray.engine.core.phrases import NUMBER, USE_LISTING_INDEX
from worktray.engine.workflows import instances, message_types
from worktray.engine.workflows.instances import IS_RUNNING, IS_UNEXPIRED
from worktray.model.enums import Role
from worktray.model.errors import InvalidInput, WorkflowNotRunning, WrongMessageType
from worktray.model.limits import LARGEST_NUMBER
from worktray.model.parsing.times import to_datetime, to_datetime_or_none
from worktray.model.workflows import Message, MessageState
from worktray.protocol.operations.workflows import ListMessages, Receive, Send, Unreceive
from worktray.storage.base import Reply, Row

_COLUMNS = f"""
    id, number, workflow_id, mailbox, body, type, sender,
    CASE WHEN state <> 'unread' OR {IS_UNEXPIRED} THEN state ELSE 'expired' END, sent_at, received_at, expires_at
"""
_IS_NO_REPEAT = "NOT EXISTS (SELECT 1 FROM messages WHERE receipt = :receipt)"
_UNREAD = "workflow_id = :workflow AND mailbox = :mailbox AND state = 'unread'"


def _message(ctx: Context, row: Row) -> Message:
    id, number, workflow_id, mailbox, body, type, sender, state, sent_at, received_at, expires_at = row
    times = to_datetime(sent_at), to_datetime_or_none(received_at), to_datetime_or_none(expires_at)
    return Message(id, number, workflow_id, mailbox, ctx.read_json(body), type, sender, MessageState(state), *times)


def _read(ctx: Context, condition: str, /, **parameters: object) -> list[Message]:
    return [
        _message(ctx, row) for row in ctx.db.query(f"SELECT {_COLUMNS} FROM messages WHERE {condition}", parameters)
    ]


def _runs(workflow: str) -> str:
    return f"EXISTS (SELECT 1 FROM workflows WHERE id = {workflow} AND claim = :claim)"


def try_send(ctx: Context, op: Send) -> Message | None:
    """Sends in one statement. Stores nothing and returns None if any precondition fails."""
    parameters: dict[str, Any] = op.given(Send.__struct_fields__)
    parameters["type"] = op.type or type(op.body.value()).__name__
    ctx.db.lock(op.id)  # an earlier try of this call may still be committing
    sent = ctx.db.send(
        f"""
        INSERT INTO messages (id, workflow_id, mailbox, body, type, sender, sent_at, expires_at)
        SELECT :id, workflow_id, name, :body, :type, :sender, :now, :now + :ttl FROM mailboxes
        WHERE workflow_id = :workflow AND name = :mailbox AND {_runs(":sender") if op.sender else "TRUE"}
            AND EXISTS (SELECT 1 FROM workflows WHERE id = :workflow AND {IS_RUNNING})
        FOR KEY SHARE
        ON CONFLICT DO NOTHING RETURNING {_COLUMNS}
        """,
        parameters,
    )
    ctx.commit_early()
    if rows := sent.rows:
        ctx.db.wake(instances.topic(op.workflow), urgent=True)  # its sender may be waiting for the reply
    return _message(ctx, rows[0]) if rows else None


@handles(Send)
def send(ctx: Context, op: Send) -> Message:
    # If no check fails, the obstacle has just gone (the instance was resumed, or created the mailbox). Try again.
    while not (message := try_send(ctx, op) or _sent_before(ctx, op)):
        _require_addresses(ctx, op)
    return message


def _sent_before(ctx: Context, op: Send) -> Message | None:
    for earlier in _read(ctx, "id = :id FOR KEY SHARE", id=op.id):
        if (earlier.workflow_id, earlier.mailbox) != (op.workflow, op.mailbox):
            raise InvalidInput("id: it is in use. Leave it out, or make a new GUID for each message.")
        return earlier
    return None


def _require_addresses(ctx: Context, op: Send) -> None:
    if op.sender:
        instances.own(ctx, op.sender, op.claim)
    target = instances.find(ctx, op.workflow)
    if target is None or not target.is_running:
        raise WorkflowNotRunning(f"The workflow instance {op.workflow} is not running, so nothing was sent.")
    target.check_mailbox_name(op.mailbox)
    instances.require_mailbox(ctx, op.workflow, op.mailbox)


def _receive_oldest(ctx: Context, op: Receive) -> Reply:
    """Changes nothing and returns no row if any precondition fails, or if the call is a repeat."""
    return ctx.db.send(
        f"""
        UPDATE messages SET state = 'received', received_at = :now, receipt = :receipt
        WHERE number = (SELECT number FROM messages WHERE {_UNREAD} ORDER BY {NUMBER} LIMIT 1 FOR UPDATE)
            AND {IS_UNEXPIRED} AND type = coalesce(:type, type) AND id = coalesce(:only, id) AND {_runs(":workflow")}
            AND {_IS_NO_REPEAT} AND NOT :peek
        RETURNING {_COLUMNS}
        """,
        op.given(Receive.__struct_fields__),
    )


def _is_just_empty(ctx: Context, op: Receive) -> Reply:
    """Whether the call is valid and the mailbox is simply empty, which is the usual case for a waiting receive."""
    return ctx.db.send(
        f"""
        SELECT 1 FROM mailboxes WHERE workflow_id = :workflow AND name = :mailbox AND {_runs(":workflow")}
            AND (SELECT number FROM messages WHERE {_UNREAD} ORDER BY {NUMBER} LIMIT 1) IS NULL AND {_IS_NO_REPEAT}
        """,
        op.given(("workflow", "mailbox", "claim", "receipt")),
    )


@handles(Receive)
def receive(ctx: Context, op: Receive) -> Message | None:
    ctx.db.lock(op.receipt)  # an earlier try of this call may still be committing
    received, is_empty = _receive_oldest(ctx, op), _is_just_empty(ctx, op)
    ctx.commit_early()
    if received or is_empty:
        return _message(ctx, received.rows[0]) if received else None
    return _receive_despite_obstacle(ctx, op)


def _receive_despite_obstacle(ctx: Context, op: Receive) -> Message | None:
    """Finds out why no message was received. It raises that, or gets past it."""
    ctx.db.lock(op.receipt)
    address = {"workflow": op.workflow, "mailbox": op.mailbox}
    # Check for a repeat before the claim: the message is this call's, even if another process now runs the instance.
    for earlier in _read(ctx, "receipt = :receipt FOR KEY SHARE", receipt=op.receipt):
        if earlier.workflow_id != op.workflow:
            raise InvalidInput("receipt: it is in use. Leave it out, or make a new one for each call.")
        return earlier
    instances.own(ctx, op.workflow, op.claim).check_mailbox_name(op.mailbox)
    instances.require_mailbox(ctx, op.workflow, op.mailbox)
    while found := _read(ctx, f"{_UNREAD} ORDER BY {NUMBER} LIMIT 1 FOR UPDATE", **address):
        (oldest,) = found
        if oldest.state == MessageState.EXPIRED:
            _mark_expired(ctx, address)
        elif not message_types.matches(oldest.type, op.type):
            raise WrongMessageType(
                f"The oldest message in {op.mailbox!r} is of type {oldest.type!r}, not {op.type!r}. It stays there: "
                f"receive it as {oldest.type!r}, or with no type."
            )
        elif op.peek:
            return oldest
        elif op.only not in (None, oldest.id):
            return None
        elif received := _receive_oldest(ctx, structs.replace(op, type=oldest.type)):
            return _message(ctx, received.rows[0])
        else:
            instances.own(ctx, op.workflow, op.claim)  # the message has just expired, or the instance was closed
    return None


def _mark_expired(ctx: Context, address: dict[str, str]) -> None:
    """Marks the expired messages at the front of the mailbox, so that later receives skip them."""
    first_good = f"SELECT number FROM messages WHERE {_UNREAD} AND {IS_UNEXPIRED} ORDER BY {NUMBER} LIMIT 1"
    ctx.db.run(
        f"""
        UPDATE messages SET state = 'expired'
        WHERE {_UNREAD} AND NOT {IS_UNEXPIRED} AND number < coalesce(({first_good}), {LARGEST_NUMBER})
        """,
        **address,
    )


@handles(ListMessages)
def list_messages(ctx: Context, op: ListMessages) -> list[Message]:
    instances.require_access(ctx, instances.get(ctx, op.workflow), "Reading its messages", Role.VIEWER)
    page = paging.next_numbers(
        ctx,
        "messages",
        "octet_length(body)",
        f"workflow_id = :workflow AND {USE_LISTING_INDEX} AND mailbox = coalesce(:mailbox, mailbox)",
        op.given(("workflow", "mailbox", "after")),
        op.limit,
    )
    return _read(ctx, "number = ANY(:page) ORDER BY number", page=page)


@handles(Unreceive)
def unreceive(ctx: Context, op: Unreceive) -> None:
    """Makes a message unread again, for a receiver that was cancelled before it got the answer."""
    instances.own(ctx, op.workflow, op.claim)
    is_back = ctx.db.run(
        """
        UPDATE messages SET received_at = NULL, receipt = NULL,
            state = CASE WHEN EXISTS (SELECT 1 FROM mailboxes WHERE workflow_id = :workflow AND name = mailbox)
                THEN 'unread' ELSE 'undelivered' END
        WHERE receipt = :receipt AND workflow_id = :workflow
        """,
        workflow=op.workflow,
        receipt=op.receipt,
    )
    if is_back:
        ctx.db.wake(instances.topic(op.workflow))
