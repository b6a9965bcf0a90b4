"""Checks and renews claims. A robot whose lease lapsed gets its item back, unless somebody has acted on it since."""

from collections.abc import Collection
from typing import NoReturn

from worktray.engine.audit import audit
from worktray.engine.core import cipher, history, item_rows, phrases, queue_rows, redaction, status
from worktray.engine.core.context import Context, RefusedOnRecord, handles
from worktray.engine.core.item_rows import PUBLIC, ItemState
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.evidence import logs
from worktray.engine.items import catch_up, retries
from worktray.engine.questions import progress_rows
from worktray.engine.questions.progress_rows import StepState, step_is
from worktray.engine.sequences import turns
from worktray.engine.steps import step_rows
from worktray.engine.workflows.instances import renew_workflows
from worktray.model.enums import Role, Status
from worktray.model.errors import ItemNotFound, NotAllowed, NotHolder
from worktray.model.items import HeldData, ItemData
from worktray.protocol.operations.attachments import Attach, Detach
from worktray.protocol.operations.items import Update
from worktray.protocol.operations.work import Hold, Proof, Renew

_IS_HELD = "status IN ('in_progress', 'abandoned')"
_IS_HELD_IN_TIME = "claim IN (SELECT value FROM json_elements(:claims)) AND status = 'in_progress' AND wake_at > :now"


def may_end(ctx: Context, item: ItemState, claim: str | None, is_done: bool = True) -> bool:
    """Whether the claim may end the item. If its lease had lapsed, its waiting retry is withdrawn.

    A retry that a person added is withdrawn only if `is_done`: the robot has done or begun the work, which the retry
    would repeat.
    """
    return item.is_claimed_with(claim) and retries.withdraw(ctx, item, also_by_hand=is_done)


def may_go_on(ctx: Context, queue: QueueRow, item: ItemState, claim: str | None, has_begun: bool = True) -> bool:
    """Whether the claim is valid for more work. If the item had lapsed, it is put in progress again."""
    if item.status == Status.IN_PROGRESS:
        return item.claim == claim
    # The robot has the old values. So it may replace a corrected retry only to finish a step that is under way.
    is_its_own = f"claim = (SELECT claim FROM items WHERE number = {item.number})"
    under_way = f"{step_is(StepState.OPEN, StepState.TO_REDO)} AND {is_its_own}"
    if retries.has_corrected_retry(ctx, item) and not step_rows.having(ctx, [item], under_way):
        return False
    is_in_time = ctx.db.now() < (item.started_at or 0) + queue.settings.time_limit
    if not (is_in_time and turns.may_resume(ctx, item) and may_end(ctx, item, claim, is_done=has_begun)):
        return False
    _renew_lease(ctx, item)
    history.record(ctx, [item], history.RESUMED, "Its robot was only cut off.")
    item.status = Status.IN_PROGRESS
    return True


def _renew_lease(ctx: Context, item: ItemState) -> None:
    ctx.db.run(f"{status.hold_until(':now + lease')} WHERE number = :number", number=item.number)


def require_right_to_change(
    ctx: Context, queue: QueueRow, item: ItemState, op: Update | Attach | Detach, report: str
) -> None:
    """With a claim, the caller must hold the item. Without one, the item must not be held by anyone."""
    claim = op.claim
    if isinstance(op, Update) and op.by_token:
        claim = _claim_of_token(ctx, item) or refuse(ctx, item, None, report)
    if not (item.status != Status.IN_PROGRESS if claim is None else may_go_on(ctx, queue, item, claim)):
        refuse(ctx, item, claim, report)
    if claim is None:
        require_draft_or_operator(ctx, item)


def _claim_of_token(ctx: Context, item: ItemState) -> str | None:
    is_taker = item.token_id is not None and item.token_id == ctx.caller.token_id
    return item.claim if is_taker and item.is_claimed else None


def accept_token(ctx: Context, item: ItemState, new_claim: str) -> None:
    """Replaces the item's claim with `new_claim`, if the caller's token took the item."""
    if _claim_of_token(ctx, item):
        ctx.db.run("UPDATE items SET claim = :claim WHERE number = :number", claim=new_claim, number=item.number)
        item.claim = new_claim


def require_draft_or_operator(ctx: Context, item: ItemState) -> None:
    """Checks a change without a claim. Finishing one's own draft is not audited."""
    if not (item.draft or ctx.caller.has_role(Role.OPERATOR)):
        raise NotAllowed("Changing an item that you do not hold needs the operator role, unless it is a draft.")
    if item.draft and item.created_by == ctx.caller.who and not ctx.entry.forced:
        audit.skip(ctx)


def has_held(ctx: Context, item: ItemState, claim: str) -> bool:
    return item.claim == claim or bool(history.under_claim(ctx, item, claim))


def refuse(ctx: Context, item: ItemState, claim: str | None, report: str) -> NoReturn:
    """Raises `NotHolder`. If the claim was once valid, the robot's late report is kept in the history."""
    events = history.under_claim(ctx, item, claim) if claim else []
    if claim is None or not (events or item.claim == claim):
        advice = (
            "It waits for the answer to its question." if item.asking else "Take it first, or use force with a note."
        )
        raise NotHolder(f"{item} is {item.status}, and this call has no claim to it. {advice}")
    if (history.LATE_REPORT, False, history.stored_note(ctx, [item], report)) not in events:
        history.record(ctx, [item], history.LATE_REPORT, report, claim=claim)
    since = "it has been retried" if item.retried_as else f"it is {item.status}"
    raise RefusedOnRecord(NotHolder(f"{item} is no longer yours: {since}. Your report is kept in its history."))


def lock_held(ctx: Context, item_ids: Collection[str]) -> dict[str, str]:
    """Locks those of these items that are held or have lapsed, and their retries, which a late report withdraws.

    It locks in one order, so that calls on several items cannot deadlock. Returns the name of each one's queue, under
    its GUID and its number.
    """
    if not (keys := phrases.by_column(item_ids)):
        return {}
    held = " UNION ALL ".join(
        f"SELECT number, retried_as FROM items WHERE {name} = ANY(:{name}) AND {phrases.unindexed(_IS_HELD)}"
        for name in keys
    )
    their_retries = "SELECT number FROM items WHERE id = ANY(ARRAY(SELECT retried_as FROM held))"
    rows = ctx.db.rows(
        f"""
        WITH held AS ({held}) SELECT id, number, {item_rows.QUEUE_NAME} FROM items
        WHERE {phrases.numbered(f"SELECT number FROM held UNION ALL {their_retries}")}
        ORDER BY {phrases.NUMBER} FOR UPDATE OF items
        """,
        **keys,
    )
    return {str(key): queue for *both, queue in rows for key in both}


@handles(Renew)
def renew(ctx: Context, op: Renew) -> list[str]:
    lock_held(ctx, [proof.id for proof in op.items])
    # A renewal may arrive after its item was released. It must not lock that item, or a take would skip it.
    is_held = f"id = ANY(:ids) AND {phrases.unindexed(_IS_HELD_IN_TIME)}"
    in_time = ctx.db.column(
        f"""
        {status.hold_until(":now + lease")}
        WHERE {phrases.numbered(f"SELECT number FROM items WHERE {is_held} FOR UPDATE SKIP LOCKED")}
            AND {queue_rows.item_is_allowed(ctx.is_limited)}
        RETURNING claim
        """,
        ids=[proof.id for proof in op.items],
        claims=item_rows.list_column([proof.claim for proof in op.items]),
    )
    renewed = set(in_time)
    lost = [proof.claim for proof in op.items if proof.claim not in renewed and not _renew_late(ctx, proof)]
    if logging := {proof.id: proof for proof in op.items if proof.log and proof.claim not in lost}:
        queues, items = catch_up.items(ctx, [(proof.id, proof.claim) for proof in logging.values()])
        logs.store(ctx, [(queues[item.queue_number], item, log) for item in items if (log := logging[item.id].log)])
    return lost + renew_workflows(ctx, op.workflows)


def _renew_late(ctx: Context, proof: Proof) -> bool:
    if ctx.db.value("SELECT claim FROM items WHERE id = :id", id=proof.id) != proof.claim:
        return False
    try:
        queue, item = catch_up.item(ctx, proof.id)
    except ItemNotFound:
        return False
    if not may_go_on(ctx, queue, item, proof.claim):
        return False
    _renew_lease(ctx, item)
    return True


def extend_all_leases(ctx: Context, since: float, by: float) -> None:
    """Extends all leases after a long write, which blocked their renewals."""
    ctx.db.run(
        f"{status.hold_until('lease_until + :by')} WHERE status = 'in_progress' AND lease_until > :since",
        by=by,
        since=since,
    )
    ctx.db.run("UPDATE workflows SET lease_until = lease_until + :by WHERE lease_until > :since", by=by, since=since)


@handles(Hold)
def hold(ctx: Context, op: Hold) -> HeldData:
    _, item = catch_up.item(ctx, op.id)
    claim = op.claim
    # An invalid claim fails only when it is used, so that repeating an ending stays harmless.
    is_holder = item.is_claimed_with(claim)
    (row,) = ctx.db.rows(f"SELECT {PUBLIC} FROM items WHERE number = :number", number=item.number)
    held = item_rows.public(ctx, row, HeldData, claim, item.lease if is_holder else None, None)
    unhide_for_holder(ctx, held, claim)
    return held


def unhide_for_holder(ctx: Context, item: ItemData, claim: str | None) -> None:
    """If the claim is the item's, fills in its secret, and what everybody else reads as `[secret]`."""
    if claim is None or redaction.is_kept_from_caller(ctx, item.number):
        return
    is_theirs = "number = :number AND claim = :claim AND status <> 'success' AND retried_as IS NULL"
    for (sealed,) in ctx.db.rows(f"SELECT secret FROM items WHERE {is_theirs}", number=item.number, claim=claim):
        if sealed and isinstance(item, HeldData):
            item.secret = ctx.read_json(cipher.unseal(sealed))
        progress_rows.unhide(ctx, item)
