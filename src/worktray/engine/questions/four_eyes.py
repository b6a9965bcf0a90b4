"""Nobody approves an item whose data they gave. This goes by a principal's id, because a name can be used again."""

from collections.abc import Iterable, Sequence

from worktray.engine.core.context import Context
from worktray.engine.core.item_rows import ItemState
from worktray.model.errors import NotAllowed


def note_author(ctx: Context, items: Sequence[ItemState]) -> None:
    """Bars the caller from approving these items. It need not be in any group yet."""
    if author := ctx.caller.author_id:
        bar(ctx, [item.origin for item in items], [author])


def bar(ctx: Context, origins: Iterable[int], principal_ids: Sequence[str]) -> None:
    if rows := [{"origin": origin, "principal": each} for origin in origins for each in principal_ids]:
        ctx.db.run_many("INSERT INTO authors VALUES (:origin, :principal) ON CONFLICT DO NOTHING", rows)


def refuse_operator(ctx: Context, what: str) -> None:
    """An operator may take an item, but must not choose who approves it, or what its robot finds afterwards."""
    if ctx.caller.is_operator:
        raise NotAllowed(f"An operator cannot {what}. Give the robot a token of the role robot.")


def require_somebody_else(ctx: Context, item: ItemState) -> None:
    authors = ctx.db.column(
        """
        SELECT added_by FROM items WHERE number = :origin
        UNION ALL SELECT principal_id FROM authors WHERE origin = :origin
        """,
        origin=item.origin,
    )
    if any(map(ctx.caller.counts_as, authors)):
        raise NotAllowed(f"{item} was added, changed or worked on by you, so somebody else must approve it.")
