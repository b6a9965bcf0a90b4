"""The only statements that change an item's status.

The trigger that keeps `ready_tags` does not watch `status`, because that would slow each success. It watches
`started_at` and `blocked`, so a statement that can move an item into or out of `new` must set one of those.
"""

from collections.abc import Sequence

from worktray.engine.core.context import Context
from worktray.engine.core.item_rows import ItemState, numbers
from worktray.engine.core.phrases import NEVER
from worktray.model.enums import Status

_TIME_LIMIT = "(SELECT time_limit FROM queues WHERE queues.number = queue_number)"


def starting(claim: str, time_limit: str = _TIME_LIMIT) -> str:
    """The start of a statement that gives items to a robot. The arguments are SQL."""
    return f"""
        UPDATE items SET status = 'in_progress', claim = {claim}, worker = :worker, token_id = :token_id,
            started_at = :now, lease = :lease, lease_until = :now + :lease,
            wake_at = :now + least(coalesce(:lease, {NEVER}), {time_limit})
    """


def succeeding(also_set: str = "") -> str:
    """The start of every statement that ends items as successes. The claim stays, so that a repeat is recognised."""
    return f"UPDATE items SET status = 'success', finished_at = :now, wake_at = NULL{also_set}"


def failing(also_set: str) -> str:
    """The start of every statement that gives items another outcome, `:status`, with an `:error`."""
    return f"""
        UPDATE items SET status = :status, wake_at = NULL, error = coalesce(:error, error),
            finished_at = CASE WHEN status = :status THEN finished_at ELSE :now END {also_set}
    """


def hold_until(lease_until: str) -> str:
    """The start of a statement that sets the end of a lease, and with it the time at which the item lapses."""
    return f"""
        UPDATE items SET status = 'in_progress', finished_at = NULL, error = NULL, lease_until = {lease_until},
            wake_at = least(coalesce({lease_until}, {NEVER}), started_at + {_TIME_LIMIT})
    """


def restart_holds(ctx: Context, queue_number: int, started_after: float) -> None:
    """Restarts the leases and the time limit of the held items that started after this time."""
    ctx.db.run(
        f"""
        UPDATE items SET started_at = :now, lease_until = :now + lease,
            wake_at = :now + least(coalesce(lease, {NEVER}), {_TIME_LIMIT})
        WHERE queue_number = :queue AND status = 'in_progress' AND started_at > :after
        """,
        queue=queue_number,
        after=started_after,
    )


def finish(
    ctx: Context, items: Sequence[ItemState], status: str, error: str | None, *, settled: bool, keep_claim: bool
) -> None:
    """With no `error`, a failure keeps its old error. If the status stays the same, so does `finished_at`."""
    for_all = f", blocked = FALSE, draft = FALSE, settled = :settled{'' if keep_claim else ', claim = NULL'}"
    statement = succeeding(f", error = NULL{for_all}") if status == Status.SUCCESS else failing(for_all)
    ctx.db.run(
        f"{statement} WHERE number = ANY(:numbers)", status=status, error=error, settled=settled, numbers=numbers(items)
    )


def put_back(ctx: Context, items: Sequence[ItemState], status: str, not_before: float | None) -> None:
    """Makes items wait again, as if nobody had taken them."""
    ctx.db.run(
        """
        UPDATE items SET status = :status, not_before = :not_before, wake_at = :not_before, blocked = FALSE,
            draft = FALSE, settled = FALSE, claim = NULL, worker = NULL, token_id = NULL,
            lease = NULL, lease_until = NULL, started_at = NULL, finished_at = NULL, error = NULL
        WHERE number = ANY(:numbers)
        """,
        status=Status.POSTPONED if not_before is not None else status,
        not_before=not_before,
        numbers=numbers(items),
    )


def wait_for_answer(ctx: Context, item: ItemState, timeout_at: float | None) -> None:
    """Blocks an item that was just put back, so that neither a release nor a due time frees it before the answer."""
    ctx.db.run(
        "UPDATE items SET asking = TRUE, blocked = TRUE, wake_at = :timeout_at WHERE number = :number",
        timeout_at=timeout_at,
        number=item.number,
    )


def block(ctx: Context, item_numbers: Sequence[int]) -> None:
    """Makes waiting items wait for other items again."""
    ctx.db.run(
        "UPDATE items SET status = 'postponed', blocked = TRUE, wake_at = NULL WHERE number = ANY(:numbers)",
        numbers=item_numbers,
    )


def schedule(ctx: Context, item_numbers: Sequence[int]) -> None:
    """Makes waiting items new, or postponed if their `not_before` lies ahead."""
    ctx.db.run(
        """
        UPDATE items SET blocked = FALSE,
            status = CASE WHEN not_before > :moment THEN 'postponed' ELSE 'new' END,
            wake_at = CASE WHEN not_before > :moment THEN not_before END
        WHERE number = ANY(:numbers)
        """,
        moment=ctx.db.now(),
        numbers=item_numbers,
    )
