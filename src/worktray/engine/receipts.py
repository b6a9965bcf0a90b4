"""Idempotency: the answer to a write is kept for a day, so that a resent call takes effect only once.

A receipt stores no content of an item or a message. A repeat reads that afresh, so deleted data is really gone.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, get_origin

import msgspec
from msgspec.structs import replace

from worktray.engine.core import guesses, history, item_rows
from worktray.engine.core.context import Context
from worktray.engine.core.phrases import no_index
from worktray.engine.items import catch_up, holding
from worktray.engine.steps import steps
from worktray.model.access import NewToken
from worktray.model.enums import Status
from worktray.model.errors import InvalidInput, ItemNotFound
from worktray.model.items import HeldData, ItemData
from worktray.model.notifications import Subscription
from worktray.model.progress import Progress, Step
from worktray.model.workflows import Message
from worktray.protocol import wire
from worktray.protocol.operations.base import Operation
from worktray.protocol.operations.items import Update
from worktray.protocol.operations.work import Exchanged, Hold

KEPT_SECONDS = 86_400
_CONTENT = [
    field.name
    for field in msgspec.structs.fields(ItemData)
    if field.name in Progress.__struct_fields__
    or field.type in (Any, str | None)
    or get_origin(field.type) in (list, dict)
]
"""The fields of an item that can hold a user's text."""


class Receipt(msgspec.Struct, frozen=True):
    key: str
    fingerprint: str = ""
    """A hash of the request, to detect the same key on a different request."""
    will_look_again: bool = False
    """The caller keeps waiting after an answer that is not final, so only a final one is stored."""


def once(ctx: Context, operation: Operation[Any], receipt: Receipt, handle: Callable[[], Any]) -> Any:
    key = f"{ctx.caller.principal_id or ''} {receipt.key}"
    ctx.db.lock(key)
    # A repeat locks the receipt, so that its commit waits for the standby. The first commit may not have reached it.
    is_recent = f"{no_index('created_at')} > :now - {KEPT_SECONDS}"
    earlier = f"SELECT fingerprint, answer FROM receipts WHERE key = :key AND {is_recent} FOR KEY SHARE"
    for fingerprint, stored in guesses.no_earlier_try(ctx, earlier, key=key):
        if fingerprint != receipt.fingerprint:
            raise InvalidInput("This Idempotency-Key was used for another request. Use a new key for each.")
        return _answer_again(
            ctx, operation, wire.decoder(operation.answer_type, ctx.caller.keeps_digits).decode(stored)
        )
    answer = handle()
    if operation.is_final(answer) or not receipt.will_look_again:
        _store(ctx, key, receipt.fingerprint, answer)
    return answer


def _answer_again(ctx: Context, operation: Operation[Any], stored: Any) -> Any:
    answer = _each_part(stored, partial(_with_content, ctx, operation))
    if answer is None and stored is not None:
        raise ItemNotFound(
            "This call took effect when it was first sent, but its item or message has been deleted since, "
            "or the item is no longer yours."
        )
    return answer


def _store(ctx: Context, key: str, fingerprint: str, answer: Any) -> None:
    ctx.db.run(
        """
        INSERT INTO receipts VALUES (:key, :now, :fingerprint, :answer) ON CONFLICT (key)
        DO UPDATE SET created_at = excluded.created_at, fingerprint = excluded.fingerprint, answer = excluded.answer
        """,
        key=key,
        fingerprint=fingerprint,
        answer=wire.encode(_each_part(answer, _without_content)).decode(),
    )
    ctx.db.run(
        f"""
        DELETE FROM receipts WHERE key = ANY(ARRAY(
            SELECT key FROM receipts WHERE created_at <= :now - {KEPT_SECONDS}
            ORDER BY created_at LIMIT 10 FOR UPDATE SKIP LOCKED
        ))
        """
    )


def _without_content(part: Any) -> Any:
    if isinstance(part, NewToken):
        return replace(part, token="")
    if isinstance(part, Subscription):
        return replace(part, secret=None)
    if isinstance(part, Step):
        return replace(part, result=None)
    if isinstance(part, Message):
        return replace(part, body=None)
    if isinstance(part, ItemData):
        secret = {"secret": None} if isinstance(part, HeldData) else {}
        return replace(part, **{name: _emptied(getattr(part, name)) for name in _CONTENT}, **secret)
    return part


def _emptied(value: object) -> object:
    return type(value)() if isinstance(value, list | dict) else None


def _with_content(ctx: Context, operation: Any, part: Any) -> Any:
    """Fills in the current content. Returns None if it has been deleted since, or its hold is lost."""
    if isinstance(part, NewToken):
        return replace(part, token=operation.token)
    if isinstance(part, Step):
        return steps.answer_again(ctx, operation, part)
    if isinstance(part, HeldData) and not isinstance(operation, Hold) and _is_lost(ctx, part.id, part.claim):
        return None
    if isinstance(part, Message):
        body = ctx.db.value("SELECT body FROM messages WHERE id = :id", id=part.id)
        return body and replace(part, body=ctx.read_json(body))
    if isinstance(part, ItemData):
        found = item_rows.read_where(ctx, "number = :number", number=part.number)
        if not found:
            return None
        item = replace(part, **{name: getattr(found[0], name) for name in _CONTENT})
        if isinstance(item, HeldData) or isinstance(operation, Update):
            holding.unhide_for_holder(ctx, item, item.claim if isinstance(item, HeldData) else operation.claim)
        return item
    return part


def _is_lost(ctx: Context, item_id: str, claim: str) -> bool:
    """For a take that is sent again: whether the item was taken from a robot that never reported on it."""
    try:
        queue, item = catch_up.item(ctx, item_id)
    except ItemNotFound:
        return True
    events = history.under_claim(ctx, item, claim)
    has_reported = any(not forced and action != history.LATE_REPORT for action, forced, _ in events)
    has_succeeded = item.status == Status.SUCCESS and item.claim == claim
    return not (has_reported or has_succeeded or holding.may_go_on(ctx, queue, item, claim, has_begun=False))


def _each_part(answer: Any, change: Callable[[Any], Any]) -> Any:
    """Applies `change` to each item of the answer. In a list, items that become None are dropped."""
    if isinstance(answer, list):
        return [changed for part in answer if (changed := _each_part(part, change)) is not None]
    if isinstance(answer, Exchanged):
        return replace(answer, others=_each_part(answer.others, change), taken=_each_part(answer.taken, change))
    return change(answer)
