"""Rows that changed since they were imported: what differs, and correcting their items."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from worktray.engine.core import item_rows
from worktray.engine.core.context import Context
from worktray.engine.core.item_rows import ItemState
from worktray.engine.core.phrases import ORIGIN, any_row
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.imports.known_rows import KnownRow, fingerprint_of, in_columns_of
from worktray.engine.items import editing
from worktray.engine.questions import what_changed
from worktray.engine.questions.progress_rows import MAY_BE_DONE, NO_GROUP, has_step
from worktray.model.enums import WAITING, Priority, Status
from worktray.model.errors import shown
from worktray.model.items import Changes, ImportedItem
from worktray.model.parsing.json_text import decode
from worktray.model.rows import FIELD_COLUMNS, cells_of, differences, fingerprint, folded

_WAS_HELD_THEN = any_row("""
    items AS held WHERE (held.number = events.origin OR (held.origin = events.origin AND held.origin IS NOT NULL))
    AND held.attempt = events.attempt AND events.at > held.started_at AND events.at <= held.finished_at
""")
_UPDATED_WHILE_HELD = any_row(
    f"events WHERE events.origin = coalesce(items.origin, items.number) AND action = 'updated' AND {_WAS_HELD_THEN}"
)
_HAS_MESSAGES = any_row(
    f"questions WHERE questions.origin = coalesce(items.origin, items.number) AND approvers = '{NO_GROUP}'"
)
IS_UNTOUCHED = f"""
    NOT settled AND stage IS NULL AND NOT {_UPDATED_WHILE_HELD}
    AND NOT {has_step(MAY_BE_DONE)} AND NOT (has_progress AND {_HAS_MESSAGES})
"""
"""No person has settled the item, and it has no checkpoint, message or `once` that would belong to the old row."""

_NOT_CORRECTABLE: dict[str, str] = {
    Status.SUCCESS: "it has succeeded with the old values",
    Status.IN_PROGRESS: "a robot is working on it with the old values",
    Status.ABANDONED: "it is abandoned, and may have been done with the old values",
}
_CELLS_NAMED = 4


class ChangedRow(NamedTuple):
    row: ImportedItem
    known: KnownRow
    item: ItemState | None
    """The last attempt, locked. None if the item was deleted."""
    cells: dict[str, tuple[str, str]]
    """The old and new text, by column."""
    why_left: str | None
    """Why the item cannot be corrected. It quotes no cell."""

    @property
    def is_correctable(self) -> bool:
        return self.why_left is None

    def describe(self) -> str:
        if self.item is None:
            return f"it differs from the row that was imported as {shown(self.known.name)}, whose item is deleted."
        named = [f"{shown(column)} was {shown(old)} and is {shown(new)}" for column, (old, new) in self.cells.items()]
        more = f", and {len(named) - _CELLS_NAMED} more" if len(named) > _CELLS_NAMED else ""
        cells = f": {', '.join(named[:_CELLS_NAMED])}{more}" if named else ""
        return f"it differs from item {self.item.number} ({shown(self.known.name)}, {self.item.status}){cells}."


def compare(ctx: Context, changed: Sequence[tuple[ImportedItem, KnownRow]]) -> list[ChangedRow]:
    items = {item.origin: item for item in item_rows.lock_last_attempts(ctx, (known.origin for _, known in changed))}
    stored = ctx.db.rows(
        f"SELECT {ORIGIN}, payload, {IS_UNTOUCHED} FROM items WHERE number = ANY(:numbers)",
        numbers=item_rows.numbers(items.values()),
    )
    states = {origin: (cells_of(decode(payload)), is_untouched) for origin, payload, is_untouched in stored}
    found = []
    for row, known in changed:
        if (item := items.get(known.origin)) is None:
            found.append(ChangedRow(row, known, None, {}, "its item is deleted"))
            continue
        (old, is_untouched), new = states[known.origin], cells_of(row.payload.value())
        # Correct only a payload that is still as imported. A robot or a person may have changed it since.
        was = known.fingerprint or fingerprint(in_columns_of(cells_of(decode(known.payload or "null")), new))
        is_as_imported = fingerprint(old) == was
        cells = differences(old if is_as_imported else in_columns_of(old, new), new)
        found.append(ChangedRow(row, known, item, cells, _why_left(item, row, is_as_imported, is_untouched)))
    return found


def _why_left(item: ItemState, row: ImportedItem, is_as_imported: bool, is_untouched: bool) -> str | None:
    if item.status in _NOT_CORRECTABLE:
        return _NOT_CORRECTABLE[item.status]
    if not is_untouched:
        return "work on it has begun, or a person has settled it"
    if item.sequence not in (None, row.sequence):
        return "the import does not put the row into its item's sequence, which cannot be changed"
    return None if is_as_imported else "its item was edited after the import"


def leave(ctx: Context, difference: ChangedRow, file: str | None, was_wanted: bool) -> None:
    """Leaves the item as it is, and warns whoever is asked to approve it. `was_wanted` is False for a skipped row."""
    item = difference.item
    if item and item.status != Status.SUCCESS and (was_wanted or item.asking):
        what_changed.note_other_values(ctx, item, file, difference.cells)


def correct(ctx: Context, queue: QueueRow, difference: ChangedRow, note: str) -> None:
    """Gives the item the new row. If it has failed, its retry gets the row."""
    row, item = difference.row, difference.item
    assert item
    if item.status not in WAITING:
        editing.retry_by_hand(ctx, queue, [item], note)
        (item,) = item_rows.lock_last_attempts(ctx, [item.origin])
    new_cells = {folded(column): new for column, (_, new) in difference.cells.items()}
    fields: dict[str, Any] = {}
    for field, column in FIELD_COLUMNS.items():
        value, cell = getattr(row, field), new_cells.get(folded(column))
        if cell == "" or (cell and value is not None):
            fields[field] = value or (Priority.NORMAL if field == "priority" else None)
    editing.apply_changes(ctx, queue, [item], Changes(payload=row.payload, **fields), note)
    ctx.db.run(
        "UPDATE items SET fingerprint = :fingerprint WHERE number = :origin",
        fingerprint=fingerprint_of(row),
        origin=item.origin,
    )
