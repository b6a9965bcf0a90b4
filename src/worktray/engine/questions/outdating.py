"""What becomes of an item's questions when the item changes. An approval is only for what the approver saw."""

from collections import defaultdict
from collections.abc import Sequence

from worktray.engine.core import history
from worktray.engine.core.context import Context
from worktray.engine.core.item_rows import ItemState
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.questions import question_rows
from worktray.engine.questions.progress_rows import NO_GROUP, QuestionState


def drop_approvals(ctx: Context, queue: QueueRow, items: Sequence[ItemState], why: str) -> bool:
    """Voids the given approvals and withdraws the open ones, so the robot asks again. Returns whether any was given."""
    by_origin = {item.origin: item for item in items}
    voided = question_rows.void(ctx, list(by_origin), f"approvers <> '{NO_GROUP}'")
    _record(ctx, by_origin, voided, "approval void", why)
    if asked := [(each.origin, each.name) for each in question_rows.open_ones(ctx, items) if each.is_approval]:
        asking = [by_origin[origin] for origin, _ in asked]
        question_rows.close(ctx, asking, QuestionState.WITHDRAWN, note=why)
        _record(ctx, by_origin, asked, "approval withdrawn", why)
        question_rows.resume(ctx, queue, asking)
    return bool(voided)


def _record(ctx: Context, items: dict[int, ItemState], approvals: list[tuple[int, str]], action: str, why: str) -> None:
    by_name = defaultdict(list)
    for origin, name in approvals:
        by_name[name].append(items[origin])
    for name, alike in by_name.items():
        history.record(ctx, alike, action, f"{name}: {why}")


def mark_awaited_messages(ctx: Context, items: Sequence[ItemState]) -> None:
    """A question to a program stays open, and only shows that its item has changed."""
    if asking := [item.origin for item in items if item.asking]:
        ctx.db.run(
            f"""
            UPDATE questions SET changed_at = :now, version = {question_rows.NEXT_VERSION.format("questions.origin")}
            WHERE origin = ANY(:asking) AND {question_rows.IS_OPEN} AND approvers = '{NO_GROUP}'
            """,
            asking=asking,
        )
