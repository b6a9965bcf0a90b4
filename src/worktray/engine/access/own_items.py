"""Which items a caller added. A dispatcher sees no others: of those it learns only that a name is taken."""

from collections.abc import Collection

from worktray.engine.core.context import Context
from worktray.storage.base import Transaction


def visible(db: Transaction) -> str:
    """SQL for the rows of `items` or `imports` that are not hidden from the caller."""
    if db.always.get("dispatcher_ids") is None:
        return "TRUE"
    return "coalesce(added_by, '') IN (SELECT value FROM json_elements(:dispatcher_ids))"


def hidden(ctx: Context, numbers: Collection[int]) -> set[int]:
    """Those of these items that the caller must not learn about. Nobody knows who added a deleted one."""
    if not (ctx.caller.is_dispatcher and numbers):
        return set()
    own = f"SELECT number FROM items WHERE number = ANY(:numbers) AND {visible(ctx.db)}"
    return set(numbers).difference(ctx.db.column(own, numbers=list(numbers)))


def was_added_by_caller(ctx: Context, origin: int) -> bool:
    return ctx.caller.counts_as(ctx.db.value("SELECT added_by FROM items WHERE number = :origin", origin=origin))
