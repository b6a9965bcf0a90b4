"""The rows of `questions`. An item has at most one open question, and `asking` is set while it does."""

from collections.abc import Sequence

import msgspec

from worktray.engine.core import item_rows, queue_rows, redaction, status
from worktray.engine.core.context import Context
from worktray.engine.core.item_rows import ItemState
from worktray.engine.core.phrases import unindexed
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.questions.progress_rows import NO_GROUP, QuestionState
from worktray.model.enums import Status

NEXT_VERSION = "(SELECT coalesce(max(version), 0) + 1 FROM questions AS others WHERE others.origin = {})"
# The index of open questions is for listing them. It must not be chosen to find those of a few items.
IS_OPEN = unindexed(f"state = '{QuestionState.OPEN}'")


class QuestionRow(msgspec.Struct):
    origin: int
    version: int
    name: str
    approvers: str
    state: str
    form: str | None
    fallback: str | None
    value: str | None
    answered_by: str | None
    answered_at: float | None
    note: str | None
    text: str | None
    sealed_form: str | None
    other_values: str | None

    @property
    def is_approval(self) -> bool:
        return self.approvers != NO_GROUP

    def __str__(self) -> str:
        return f"{'approval' if self.is_approval else 'message'} {self.name!r}"


def _where(ctx: Context, condition: str, /, **parameters: object) -> list[QuestionRow]:
    columns = ", ".join(QuestionRow.__struct_fields__)
    return [QuestionRow(*row) for row in ctx.db.query(f"SELECT {columns} FROM questions WHERE {condition}", parameters)]


def open_ones(ctx: Context, items: Sequence[ItemState]) -> list[QuestionRow]:
    asking = [item.origin for item in items if item.asking]
    return _where(ctx, f"origin = ANY(:asking) AND {IS_OPEN}", asking=asking) if asking else []


def latest_message(ctx: Context, item: ItemState, name: str) -> QuestionRow | None:
    return _latest(ctx, item, f"approvers = '{NO_GROUP}' AND name = :name", name=name)


def latest_approval(ctx: Context, item: ItemState, version: int | None = None) -> QuestionRow | None:
    is_wanted = "TRUE" if version is None else "version = :version"
    return _latest(ctx, item, f"approvers <> '{NO_GROUP}' AND {is_wanted}", version=version)


def _latest(ctx: Context, item: ItemState, condition: str, /, **parameters: object) -> QuestionRow | None:
    newest = f"origin = :origin AND {condition} ORDER BY version DESC LIMIT 1"
    return next(iter(_where(ctx, newest, origin=item.origin, **parameters)), None)


def has_asked_before(ctx: Context, queue: str, item: ItemState) -> bool:
    """Whether the caller could mean an earlier request: one that is outdated, or that was theirs to decide too."""
    is_closed = f"approvers <> '{NO_GROUP}' AND state <> '{QuestionState.OPEN}'"
    groups = ctx.caller.in_queue(queue).groups
    return any(
        each.state != QuestionState.ANSWERED or not ctx.caller.principal or each.approvers in groups
        for each in _where(ctx, f"origin = :origin AND {is_closed}", origin=item.origin)
    )


def may_see(ctx: Context, queue: str, item: ItemState) -> bool:
    """An approver sees only the items that ask or asked its groups."""
    asked = "SELECT 1 FROM questions WHERE origin = :origin AND approvers = ANY(:groups) LIMIT 1"
    caller = ctx.caller.in_queue(queue)
    return not caller.is_approver or bool(ctx.db.value(asked, origin=item.origin, groups=caller.groups))


def add(ctx: Context, item: ItemState, name: str, state: QuestionState, **columns: object) -> None:
    ctx.db.run(
        f"""
        INSERT INTO questions (origin, version, queue_number, name, state, {", ".join(columns)})
        VALUES (:origin, {NEXT_VERSION.format(":origin")}, :queue, :name, :state, :{", :".join(columns)})
        """,
        origin=item.origin,
        queue=item.queue_number,
        name=name,
        state=state,
        **columns,
    )
    item_rows.mark_progress(ctx, item)


def change(ctx: Context, question: QuestionRow, **columns: object) -> None:
    assignments = ", ".join(f"{column} = :{column}" for column in columns)
    ctx.db.run(
        f"UPDATE questions SET {assignments} WHERE origin = :origin AND version = :old_version",
        origin=question.origin,
        old_version=question.version,
        **columns,
    )


def next_version(ctx: Context, item: ItemState) -> int:
    version: int = ctx.db.value(f"SELECT {NEXT_VERSION.format(':origin')}", origin=item.origin)
    return version


def void(ctx: Context, origins: list[int], condition: str, /, **parameters: object) -> list[tuple[int, str]]:
    """Voids the answers that match, and returns the origin and name of each."""
    return ctx.db.rows(
        f"""
        UPDATE questions SET state = '{QuestionState.VOID}', value = NULL, sealed_value = NULL
        WHERE origin = ANY(:origins) AND state = '{QuestionState.ANSWERED}' AND {condition} RETURNING origin, name
        """,
        origins=origins,
        **parameters,
    )


def close(
    ctx: Context,
    items: Sequence[ItemState],
    state: QuestionState,
    *,
    value: str | None = None,
    by: str | None = None,
    note: str | None = None,
) -> None:
    """Closes the open question of each item that has one. With no `value`, an answered one gets its default."""
    asking = [item for item in items if item.asking]
    if not asking:
        return
    ctx.db.run(
        f"""
        UPDATE questions SET state = :state, answered_by = :by, answered_at = :now, note = :note,
            value = {"coalesce(:value, fallback)" if state == QuestionState.ANSWERED else "NULL"}
        WHERE origin = ANY(:origins) AND {IS_OPEN}
        """,
        state=state,
        value=value,
        by=by,
        note=note if by is None else redaction.hidden(ctx, asking, note),
        origins=[item.origin for item in asking],
    )
    ctx.db.run("UPDATE items SET asking = FALSE WHERE number = ANY(:numbers)", numbers=item_rows.numbers(asking))
    for item in asking:
        item.asking = False


def resume(ctx: Context, queue: QueueRow, items: Sequence[ItemState]) -> None:
    """Makes items ready again once their questions are closed. They keep their positions in the queue."""
    status.schedule(ctx, item_rows.numbers(items))
    for item in items:
        item.status, item.blocked, item.wake_at = Status.NEW, False, None
    queue_rows.wake_robots(ctx, queue)
