"""The rows of `steps`."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from worktray.engine.core import cipher, phrases, redaction
from worktray.engine.core.context import Context
from worktray.engine.core.item_rows import ItemState, origins_with_progress
from worktray.engine.questions import four_eyes
from worktray.engine.questions.progress_rows import StepState, step_is, stored_bytes
from worktray.model import limits
from worktray.model.errors import InvalidInput
from worktray.storage.base import Reply


def states(ctx: Context, items: Sequence[ItemState], condition: str = "TRUE") -> dict[int, dict[str, str]]:
    """The state of each step, by origin and name."""
    found: dict[int, dict[str, str]] = defaultdict(dict)
    if origins := origins_with_progress(items):
        in_order = f"""
            SELECT origin, name, state FROM steps WHERE origin = ANY(:origins) AND ({condition}) ORDER BY begun_at, name
        """
        for origin, name, state in ctx.db.rows(in_order, origins=origins):
            found[origin][name] = state
    return found


def having(ctx: Context, items: Sequence[ItemState], condition: str) -> dict[int, list[str]]:
    """The names of the steps that meet the condition, by the origins of the items that have any."""
    return {origin: list(steps) for origin, steps in states(ctx, items, condition).items()}


class StepRow(NamedTuple):
    state: str | None = None
    result: str | None = None
    is_own: bool = False
    """Whether the item's present run began the step, or got its result."""
    check_at: float | None = None
    """From when a check may settle the step, if it is open. None if only a person can."""
    has_other_open: bool = False
    """Whether another of the item's steps is open."""
    steps: int = 0
    stored_bytes: int = 0
    """The number of the item's steps, and the size of all its results and answers."""


def send_query(ctx: Context, item_id: str, name: str) -> Reply:
    is_the_item, item = phrases.naming(item_id)
    return ctx.db.run(_one_step(is_the_item), item=item, name=name)


@cache
def _one_step(is_the_item: str) -> str:
    others = "steps AS others WHERE others.origin = own.origin"
    return f"""
        SELECT state, result, sealed, claim, CASE WHEN has_check THEN check_at END,
            {phrases.any_row(f"{others} AND others.state = '{StepState.OPEN}' AND others.name <> :name")},
            (SELECT count(*) FROM {others}), {stored_bytes("own.origin")}
        FROM (SELECT {phrases.ORIGIN} AS origin FROM items WHERE {is_the_item}) AS own
        LEFT JOIN steps AS step ON step.origin = own.origin AND step.name = :name
    """


def read(ctx: Context, item: ItemState, reply: Reply, is_holder: bool) -> StepRow:
    """Reads the reply of `send_query`. Only the holder gets a result that quotes the item's secret as it was given."""
    ((state, result, sealed, claim, *rest),) = reply.rows
    if sealed and is_holder and not redaction.is_kept_from_caller(ctx, item.number):
        result = cipher.unseal(sealed).decode()
    return StepRow(state, result, claim is not None and claim == item.claim, *rest)


def claim(ctx: Context, item: ItemState, name: str) -> None:
    """Notes that the item's present run has settled the step, or got its result."""
    its_row = "origin = :origin AND name = :name"
    ctx.db.run(f"UPDATE steps SET claim = :claim WHERE {its_row}", claim=item.claim, origin=item.origin, name=name)


def change(ctx: Context, item: ItemState, names: list[str], state: StepState, result: str | None = None) -> None:
    shown, sealed = redaction.shown_and_sealed(ctx, [item], result) if result else (None, None)
    if result:
        four_eyes.note_author(ctx, [item])
    ctx.db.run(
        """
        UPDATE steps SET state = :state, result = :shown, sealed = :sealed
        WHERE origin = :origin AND name = ANY(:names)
        """,
        state=state,
        shown=shown,
        sealed=sealed,
        origin=item.origin,
        names=names,
    )


def redo(ctx: Context, origins: list[int], names: list[str]) -> None:
    ctx.db.run(
        f"""
        UPDATE steps SET result = NULL, sealed = NULL, was_done = was_done OR state = '{StepState.DONE}',
            state = CASE WHEN {step_is(StepState.OPEN, StepState.TO_REDO)} THEN '{StepState.TO_REDO}'
                ELSE '{StepState.NOT_DONE}' END
        WHERE origin = ANY(:origins) AND name = ANY(:names)
        """,
        origins=origins,
        names=names,
    )
    _drop_checks(ctx, origins)


def note_correction(ctx: Context, items: Sequence[ItemState]) -> None:
    """Somebody other than the holder has changed the name, the payload or the files. Remembered steps run again."""
    if origins := origins_with_progress(items):
        is_remembered = f"origin = ANY(:origins) AND state = '{StepState.REMEMBERED}'"
        ctx.db.run(f"DELETE FROM steps WHERE {is_remembered}", origins=origins)
        _drop_checks(ctx, origins)


def _drop_checks(ctx: Context, origins: list[int]) -> None:
    """Leaves the open steps to a person. With new data, a check would look for other work than the step began."""
    ctx.db.run("UPDATE steps SET has_check = FALSE WHERE origin = ANY(:origins) AND has_check", origins=origins)


def reopen(ctx: Context, items: Sequence[ItemState]) -> None:
    """Reopens steps that were to run again, when their retry will not run. The redo was meant for that retry alone."""
    if origins := origins_with_progress(items):
        ctx.db.run(
            f"""
            UPDATE steps SET state = '{StepState.OPEN}', has_check = FALSE
            WHERE origin = ANY(:origins)
                AND (state = '{StepState.TO_REDO}' OR was_done AND state = '{StepState.NOT_DONE}')
            """,
            origins=origins,
        )


def listed(names: Sequence[str]) -> str:
    return f"the step{'s' if len(names) > 1 else ''} {', '.join(map(repr, names))}"


def require_room_for_name(item: ItemState, table: str, count: int) -> None:
    if count >= limits.STEPS:
        raise InvalidInput(f"{item} has {count:,} {table} already, which is the limit. Split it into several items.")


def bytes_of(ctx: Context, item: ItemState) -> int:
    """The size of all the item's results and answers."""
    return int(ctx.db.value(f"SELECT {stored_bytes(':origin')}", origin=item.origin))


def require_room_for_value(stored: int, value: str) -> None:
    """Each take sends all of an item's results and answers, so together they have a limit."""
    if stored + len(value.encode()) > limits.STEP_BYTES:
        raise InvalidInput(
            f"The results and answers of one item are limited to {limits.STEP_BYTES // limits.MIB} MiB. Attach a file."
        )
