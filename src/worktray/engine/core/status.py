"""The only statements that change an item's status.

The trigger that keeps `ready_tags` does not watch `status`, because that would slow each success. It watches
`started_at` and `blocked`, so a statement that can move an item into or out of `new` must set one of those.
"""

from collections.abc import Mapping, Sequence

from worktray.engine.core.context import Context
from worktray.engine.core.item_rows import ItemState, numbers
from worktray.engine.core.phrases import HAS_OPEN_NEED, IS_ITS_TURN, IS_PARKED, NEVER
from worktray.model.enums import Status
from worktray.protocol import wire
from worktray.storage.base import Reply

IS_WAITING = "status IN ('new', 'postponed')"
_RESULTS_IN_A_STATEMENT = 100  # SQLite searches them one by one for each item
_TIME_LIMIT = "(SELECT time_limit FROM queues WHERE queues.number = queue_number)"


def starting(claim: str) -> str:
    """The start of the statement that gives items to a robot. `claim` is SQL."""
    return f"""
        UPDATE items SET status = 'in_progress', claim = {claim}, worker = :worker, token_id = :token_id,
            started_at = :now, lease = :lease, lease_until = :now + :lease,
            wake_at = :now + least(coalesce(:lease, {NEVER}), :time_limit)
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
    ctx: Context,
    items: Sequence[ItemState],
    status: str,
    error: str | None,
    *,
    settled: bool,
    keep_claim: bool,
    results: Mapping[int, str],
) -> Reply:
    """With no `error`, a failure keeps its old error. If the status stays the same, so does `finished_at`.

    `results` are by item number. The reply has the time.
    """
    changes = ["error = NULL" if status == Status.SUCCESS else "error = coalesce(:error, error)"]
    if settled or any(item.status != Status.IN_PROGRESS for item in items):
        changes.append("blocked = FALSE, draft = FALSE, settled = :settled")
    if status == Status.SUCCESS and any(item.sequence for item in items):
        changes.append("has_turn = NULL")
    if not keep_claim:
        changes.append("claim = NULL")
    if results:
        changes.append("result = coalesce(value_for(number, :results), result)")
    statement = f"""
        UPDATE items SET status = :status, wake_at = NULL, {", ".join(changes)},
            finished_at = CASE WHEN status = :status THEN finished_at ELSE :now END
        WHERE number = ANY(:numbers) RETURNING finished_at
    """
    all_numbers, step = numbers(items), _RESULTS_IN_A_STATEMENT if results else len(items)
    for some in (all_numbers[start : start + step] for start in range(0, len(items), step)):
        # As plain text, or JSON would be embedded as JSON, and a result that is a string would lose its quotes.
        given = wire.encode({each: str(results[each]) for each in some if each in results}).decode() if results else ""
        reply = ctx.db.run(statement, status=status, error=error, settled=settled, results=given, numbers=some)
    return reply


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
    """Makes waiting items new, or postponed if their `not_before` lies ahead. Before its turn, one stays blocked."""
    ctx.db.run(
        f"""
        UPDATE items SET blocked = NOT ({IS_ITS_TURN}),
            status = CASE WHEN not_before > :moment OR NOT has_turn THEN 'postponed' ELSE 'new' END,
            wake_at = CASE WHEN not_before > :moment AND {IS_ITS_TURN} THEN not_before END
        WHERE number = ANY(:numbers)
        """,
        moment=ctx.db.now(),
        numbers=item_numbers,
    )


def give_turn(ctx: Context, condition: str, /, **parameters: object) -> None:
    """Gives locked items their sequence's turn, and schedules those that waited for nothing else."""
    is_free = f"blocked AND NOT draft AND NOT asking AND NOT {HAS_OPEN_NEED}"
    ctx.db.run(
        f"""
        UPDATE items SET has_turn = TRUE, blocked = blocked AND NOT ({is_free}),
            status = CASE WHEN {is_free} AND coalesce(not_before, 0) <= :now THEN 'new' ELSE status END,
            wake_at = CASE WHEN {is_free} AND not_before > :now THEN not_before ELSE wake_at END
        WHERE {condition}
        """,
        **parameters,
    )


def wait_for_turn(ctx: Context, condition: str, /, **parameters: object) -> None:
    """Makes waiting items wait for their turn as well. A parked one stays parked, and a question keeps its timeout."""
    ctx.db.run(
        f"""
        UPDATE items SET has_turn = FALSE, status = 'postponed', blocked = NOT ({IS_PARKED}),
            wake_at = CASE WHEN asking THEN wake_at END
        WHERE {condition}
        """,
        **parameters,
    )
