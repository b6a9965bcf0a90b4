"""What an approver is told beside a request: the earlier decision, and a file that has other values for the item."""

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import UNSET

from worktray.engine.audit import differences
from worktray.engine.core import guesses, history, redaction
from worktray.engine.core.context import Context
from worktray.engine.core.item_rows import ItemState
from worktray.engine.core.phrases import NUMBER
from worktray.engine.items import file_rows
from worktray.engine.questions import question_rows
from worktray.engine.questions.progress_rows import NO_GROUP, QuestionState
from worktray.engine.questions.question_rows import QuestionRow
from worktray.model.parsing.digits import decode_stored
from worktray.model.parsing.json_text import decode
from worktray.model.parsing.times import to_datetime
from worktray.model.progress import ChangedValue, EarlierDecision, OtherValues
from worktray.model.rows import cell_text, cells_of, folded
from worktray.protocol import wire

_ROW_DIFFERS = "row differs"


def keep_what_was_seen(ctx: Context, item: ItemState, question: QuestionRow) -> None:
    """Stores the item's content with a decision, for comparing if the request comes again."""
    question_rows.change(ctx, question, seen=wire.encode(_content(ctx, item)).decode())


def _content(ctx: Context, item: ItemState) -> dict[str, Any]:
    results = "SELECT name, result FROM steps WHERE origin = :origin AND result IS NOT NULL"
    return differences.snapshot(ctx, [item], ("name", "payload"))[item.number] | {
        "files": file_rows.summaries(ctx, item.origin),
        "steps": {name: decode_stored(result) for name, result in ctx.db.rows(results, origin=item.origin)},
    }


def earlier_decision(ctx: Context, item: ItemState, name: str) -> str | None:
    """The last decision on the approval of this name, as the JSON of an `EarlierDecision`."""
    for state, by, at, note, text, seen in ctx.db.rows(
        f"""
        SELECT state, answered_by, answered_at, note, text, seen FROM questions
        WHERE origin = :origin AND name = :name AND approvers <> '{NO_GROUP}' AND answered_by IS NOT NULL
        ORDER BY version DESC LIMIT 1
        """,
        origin=item.origin,
        name=name,
    ):
        changes = seen and _changes_since(ctx, item, decode_stored(seen))
        decision = EarlierDecision(state != QuestionState.REJECTED, by, to_datetime(at), note, text, changes)
        return wire.encode(decision).decode()
    return None


def _changes_since(ctx: Context, item: ItemState, seen: dict[str, Any]) -> list[ChangedValue]:
    now = _content(ctx, item)
    # A step that ran after the decision is further work, and no change to what was decided on.
    now["steps"] = {name: result for name, result in now["steps"].items() if name in seen["steps"]}
    before, after = differences.between(seen, now, into_lists=("payload", "steps"))
    return list(_flattened("", *redaction.hidden_in_values(ctx, item, before, after)))


def _flattened(path: str, before: Any, after: Any) -> Iterator[ChangedValue]:
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            yield from _flattened(f"{path}.{key}" if path else key, before.get(key, UNSET), after.get(key, UNSET))
    else:
        yield ChangedValue(path, None if before is UNSET else before, None if after is UNSET else after)


def note_other_values(ctx: Context, item: ItemState, file: str | None, cells: Mapping[str, tuple[str, str]]) -> None:
    """Records that an import left the item as it is, although its row has changed. `cells` has old and new texts."""
    old, new = ({column: both[side] for column, both in cells.items()} for side in (0, 1))
    old, new = redaction.hidden_in_values(ctx, item, old, new)
    if (last := _last_row(ctx, item)) and last[2:] == (differences.stored(old), differences.stored(new)):
        return  # the same file comes every day
    history.record(ctx, [item], _ROW_DIFFERS, file, changes=(old, new))
    for question in question_rows.open_ones(ctx, [item]):
        if question.is_approval:
            # The new version refuses a decision from a page that does not show the warning yet.
            version = question_rows.next_version(ctx, item)
            question_rows.change(ctx, question, other_values=other_values(ctx, item), version=version)


def other_values(ctx: Context, item: ItemState) -> str | None:
    """The cells in which a file differed and that nobody has corrected since, as the JSON of an `OtherValues`."""
    if (last := _last_row(ctx, item)) is None:
        return None
    file, at, old, new = last
    payload = ctx.db.value("SELECT payload FROM items WHERE number = :number", number=item.number)
    texts = {folded(column): cell_text(cell) for column, cell in cells_of(decode_stored(payload)).items()}
    (texts,) = redaction.hidden_in_values(ctx, item, texts)
    old, new = decode(old), decode(new)
    cells = [ChangedValue(key, was, new[key]) for key, was in old.items() if texts.get(folded(key), "") == was]
    return wire.encode(OtherValues(file, to_datetime(at), cells)).decode() if cells else None


def _last_row(ctx: Context, item: ItemState) -> tuple[Any, ...] | None:
    rows = guesses.no_rows(
        ctx,
        f"""
        SELECT note, at, old_values, new_values FROM events WHERE origin = :origin AND action = '{_ROW_DIFFERS}'
        ORDER BY {NUMBER} DESC LIMIT 1
        """,
        origin=item.origin,
    )
    return tuple(rows[0]) if rows else None
