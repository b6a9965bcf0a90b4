"""Ending an item as a failure.

An ordinary failure only adds a history event: there is no retry, and no breaker or subscription is affected. Any other
failure goes through `ending.report`, like every other ending.
"""

from functools import cache

from worktray.engine import gate
from worktray.engine.core import history, item_rows, phrases, queue_rows, status
from worktray.engine.core.context import Context, handles
from worktray.engine.gate import breaker
from worktray.engine.items import ending
from worktray.engine.shortcuts import MISSED, Chain, Missed, shortcut, uses_only
from worktray.model.enums import Status
from worktray.model.items import ItemData
from worktray.protocol.operations.work import Fail, Failure

_is_ordinary = uses_only(Failure, "id", "claim", "error", "business")

handles(Fail)(ending.report)


@shortcut(Fail)
def fail_ordinary(ctx: Context, op: Fail) -> ItemData | Missed:
    chain = ordinary_chain(ctx, op, gate.ENDING_WAKES_NOBODY)
    failed_at, rows = ctx.db.chain(*chain) if chain else (None, [])
    return MISSED if failed_at is None else item_rows.public(ctx, rows[0], ItemData)


def ordinary_chain(ctx: Context, op: Failure, queue_allows: str) -> Chain | None:
    """The whole failure, if its arguments allow that. It returns the item's public columns."""
    if op.claim is None or not _is_ordinary(op):
        return None
    is_the_item, item = phrases.naming(op.id)
    outcome = Status.FAILED_BUSINESS if op.business else Status.FAILED_APPLICATION
    ended = {"item": item, "proof": op.claim, "status": outcome, "error": op.error}
    event = {
        "action": outcome,
        "who": ctx.caller.who,
        "note": op.error or None,
        "forced": False,
        "before": None,
        "after": None,
    }
    return _statements(is_the_item, queue_allows, op.business, ctx.is_limited), ended | event


@cache
def _statements(is_the_item: str, queue_allows: str, is_business: bool, is_limited: bool) -> tuple[str, str]:
    has_no_consequences = f"""
        {"plain_business_failures" if is_business else "plain_failures"} AND {breaker.IS_CLEAN} AND NOT tells_failures
    """
    fail = f"""
        {status.failing(", claim = NULL")}
        WHERE {is_the_item} AND {phrases.unindexed(f"claim = :proof AND {phrases.IS_HELD_IN_TIME}")}
            AND NOT awaited AND NOT has_progress AND secret IS NULL
            AND (
                SELECT {has_no_consequences} AND {queue_allows} AND {queue_rows.among_allowed(is_limited)}
                    AND NOT has_secret_assets
                FROM queues WHERE number = queue_number
            )
        RETURNING {item_rows.PUBLIC}
    """
    return fail, history.recording(is_the_item, ":proof")
