"""The answers to changing calls, kept for a day so that a call which is sent again takes effect once."""

import copy
from collections.abc import Callable
from typing import Any

import msgspec

from worktray.engine.context import Context
from worktray.engine.items import holding
from worktray.engine.sql.phrases import no_index
from worktray.model import wire
from worktray.model.access import NewToken
from worktray.model.errors import InvalidInput
from worktray.model.items import HeldData
from worktray.model.operations.base import Operation
from worktray.model.operations.work import Handover

KEPT_SECONDS = 86_400


class Receipt(msgspec.Struct, frozen=True):
    key: str
    fingerprint: str = ""
    """Stands for the request, so that the same key on another request is noticed."""
    will_look_again: bool = False
    """The caller goes on waiting if the answer is not final, so only a final one is kept."""


def once(ctx: Context, operation: Operation[Any], receipt: Receipt, handle: Callable[[], Any]) -> Any:
    key = f"{ctx.caller.token_id or ''} {receipt.key}"
    ctx.db.lock(key)
    cutoff = ctx.db.now() - KEPT_SECONDS
    # A repeat locks what it finds, so that its commit waits for the standby, which the first may never have reached.
    is_recent = f"{no_index('created_at')} > :cutoff"
    earlier = f"SELECT fingerprint, answer FROM receipts WHERE key = :key AND {is_recent} FOR KEY SHARE"
    for fingerprint, stored in ctx.db.rows(earlier, key=key, cutoff=cutoff):
        if fingerprint != receipt.fingerprint:
            raise InvalidInput("This Idempotency-Key was used for another request. Use a new key for each.")
        return _with_secrets(ctx, operation, wire.decoder(operation.answer_type).decode(stored))
    answer = handle()
    if operation.is_final(answer) or not receipt.will_look_again:
        _store(ctx, key, receipt.fingerprint, answer, cutoff)
    return answer


def _store(ctx: Context, key: str, fingerprint: str, answer: Any, cutoff: float) -> None:
    ctx.db.run(
        """
        INSERT INTO receipts VALUES (:key, :now, :fingerprint, :answer) ON CONFLICT (key)
        DO UPDATE SET created_at = excluded.created_at, fingerprint = excluded.fingerprint, answer = excluded.answer
        """,
        key=key,
        fingerprint=fingerprint,
        answer=wire.encode(_without_secrets(answer)).decode(),
    )
    ctx.db.run(
        """
        DELETE FROM receipts WHERE key = ANY(ARRAY(
            SELECT key FROM receipts WHERE created_at <= :cutoff ORDER BY created_at LIMIT 10 FOR UPDATE SKIP LOCKED
        ))
        """,
        cutoff=cutoff,
    )


def _held_items(answer: Any) -> list[HeldData]:
    candidates = answer if isinstance(answer, list) else [answer.taken if isinstance(answer, Handover) else answer]
    return [candidate for candidate in candidates if isinstance(candidate, HeldData)]


def _without_secrets(answer: Any) -> Any:
    if isinstance(answer, NewToken):
        return msgspec.structs.replace(answer, token="")
    if any(item.secret is not None for item in _held_items(answer)):
        answer = copy.deepcopy(answer)
        for item in _held_items(answer):
            item.secret = None
    return answer


def _with_secrets(ctx: Context, operation: Any, answer: Any) -> Any:
    if isinstance(answer, NewToken):
        answer.token = operation.token
    for item in _held_items(answer):
        item.secret = holding.secret_for(ctx, item.number, item.claim)
    return answer
