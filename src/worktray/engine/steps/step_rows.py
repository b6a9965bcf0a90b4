"""The rows of `steps`. An open step of an item that nobody holds has an unknown outcome, for a person to check."""

from collections import defaultdict
from collections.abc import Sequence

from worktray.engine.core import cipher, redaction
from worktray.engine.core.context import Context
from worktray.engine.core.item_rows import ItemState
from worktray.engine.questions.progress_rows import StepState, stored_bytes
from worktray.model import limits
from worktray.model.errors import InvalidInput, WrongStatus


def states(ctx: Context, items: Sequence[ItemState]) -> dict[int, dict[str, str]]:
    """The state of each step, by origin and name."""
    found: dict[int, dict[str, str]] = defaultdict(dict)
    if origins := [item.origin for item in items if item.has_progress]:
        in_order = "SELECT origin, name, state FROM steps WHERE origin = ANY(:origins) ORDER BY begun_at, name"
        for origin, name, state in ctx.db.rows(in_order, origins=origins):
            found[origin][name] = state
    return found


def having(ctx: Context, items: Sequence[ItemState], *wanted: StepState) -> dict[int, list[str]]:
    """The names of the steps in these states, by the origins of the items that have any."""
    return {
        origin: names
        for origin, steps in states(ctx, items).items()
        if (names := [name for name, state in steps.items() if state in wanted])
    }


def read(ctx: Context, item: ItemState, name: str, is_holder: bool) -> tuple[str | None, str | None]:
    """The step's state and result. Only the holder gets a result that quotes the item's secret as it was given."""
    its_row = "SELECT state, result, sealed FROM steps WHERE origin = :origin AND name = :name"
    for state, result, sealed in ctx.db.rows(its_row, origin=item.origin, name=name):
        return state, cipher.unseal(sealed).decode() if sealed and is_holder else result
    return None, None


def change(ctx: Context, item: ItemState, names: list[str], state: StepState, result: str | None = None) -> None:
    shown = result and redaction.hidden_in_result(ctx, [item], result)
    ctx.db.run(
        """
        UPDATE steps SET state = :state, result = :shown, sealed = :sealed
        WHERE origin = :origin AND name = ANY(:names)
        """,
        state=state,
        shown=shown,
        sealed=cipher.seal(result) if result and shown != result else None,
        origin=item.origin,
        names=names,
    )


def redo(ctx: Context, origins: list[int], names: list[str]) -> None:
    ctx.db.run(
        f"""
        UPDATE steps SET result = NULL, sealed = NULL,
            state = CASE WHEN state = '{StepState.OPEN}' THEN '{StepState.TO_REDO}' ELSE '{StepState.NOT_DONE}' END
        WHERE origin = ANY(:origins) AND name = ANY(:names)
        """,
        origins=origins,
        names=names,
    )


def reopen(ctx: Context, item: ItemState) -> None:
    """Reopens the steps marked to redo, when their retry is withdrawn: the original robot may still be running one."""
    if names := having(ctx, [item], StepState.TO_REDO).get(item.origin):
        change(ctx, item, names, StepState.OPEN)


def without_open(ctx: Context, items: Sequence[ItemState]) -> list[ItemState]:
    in_doubt = having(ctx, items, StepState.OPEN)
    return [item for item in items if item.origin not in in_doubt]


def listed(names: Sequence[str]) -> str:
    return f"the step{'s' if len(names) > 1 else ''} {', '.join(map(repr, names))}"


def advice(names: Sequence[str]) -> str:
    """What a person must do about open steps."""
    return (
        f"Check in the target system whether {listed(names)} took effect. "
        "Then retry, and name each step in redo if it did not, or in done, with its result, if it did."
    )


def explain(error: str, names: Sequence[str]) -> str:
    """An item's error, with its open steps in the first line, which is what lists show."""
    return f"It stopped inside {listed(names)}. {error.rstrip()}\n\n{advice(names)}"


def require_none_open(ctx: Context, item: ItemState) -> None:
    if names := having(ctx, [item], StepState.OPEN).get(item.origin):
        raise WrongStatus(f"{item} began a step and never finished it. {advice(names)}")


def require_room_for_name(ctx: Context, item: ItemState, table: str, condition: str = "TRUE") -> None:
    count = ctx.db.value(f"SELECT count(*) FROM {table} WHERE origin = :origin AND {condition}", origin=item.origin)
    if count >= limits.STEPS:
        raise InvalidInput(f"{item} has {count:,} {table} already, which is the limit. Split it into several items.")


def require_room_for_value(ctx: Context, item: ItemState, value: str) -> None:
    """Each take sends all of an item's results and answers, so together they have a limit."""
    if ctx.db.value(f"SELECT {stored_bytes(':origin')}", origin=item.origin) + len(value.encode()) > limits.STEP_BYTES:
        raise InvalidInput(
            f"The results and answers of one item are limited to {limits.STEP_BYTES // limits.MIB} MiB. Attach a file."
        )
