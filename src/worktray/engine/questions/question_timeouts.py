"""Times out questions. A question's timeout is stored as its item's `wake_at`, so `catch_up` finds it."""

from collections import defaultdict
from collections.abc import Sequence

from worktray.engine.core import history
from worktray.engine.core.context import Context
from worktray.engine.core.item_rows import ItemState
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.items import consequences
from worktray.engine.questions import question_rows
from worktray.engine.questions.progress_rows import QuestionState
from worktray.engine.questions.question_rows import QuestionRow
from worktray.model.enums import Status


def time_out(ctx: Context, queue: QueueRow, due: Sequence[ItemState]) -> None:
    """Gives each asking item its question's default, or fails it if there is none."""
    by_origin = {item.origin: item for item in due}
    alike = defaultdict(list)
    for question in question_rows.open_ones(ctx, due):
        alike[_reason(question), question.fallback is not None].append(by_origin[question.origin])
    for (reason, has_default), items in alike.items():
        if has_default:
            question_rows.close(ctx, items, QuestionState.ANSWERED, note=reason)
            history.record(ctx, items, "default used", reason, by_time=True)
            question_rows.resume(ctx, queue, items)
        else:
            question_rows.close(ctx, items, QuestionState.TIMED_OUT)
            outcome = consequences.Outcome(status=Status.FAILED_BUSINESS, error=reason, lapsed=True, may_retry=False)
            consequences.end(ctx, queue, items, outcome)


def _reason(question: QuestionRow) -> str:
    of_whom = f" of {question.approvers!r}" if question.is_approval else ""
    return f"The {question}{of_whom} timed out with no answer."
