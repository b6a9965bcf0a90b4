"""Which rows of a file a queue has already, and whether they have changed since.

An item's first attempt stores the fingerprint of the row that it came from. Items that were added by hand or
imported by worktray 0.1 have none, and their payload stands in for the row.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from msgspec import Struct, structs

from worktray.engine.core.context import Context
from worktray.engine.core.item_rows import ItemState, numbers
from worktray.engine.core.phrases import any_row
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.items import names
from worktray.model.items import ImportedItem
from worktray.model.parsing.json_text import decode
from worktray.model.rows import MADE_NAME, cells_of, content_hash, differences, fingerprint, folded

_PAYLOAD_WAS_EDITED = any_row(
    "events WHERE events.origin = items.number AND events.attempt = 1 AND action = 'updated' AND note LIKE 'payload%'"
)


class KnownRow(Struct, gc=False):
    name: str
    origin: int
    """The item itself may have been deleted since."""
    fingerprint: str | None
    payload: str | None = None
    """Set only if there is no fingerprint and nobody has edited the payload."""
    batch: str | None = None

    def fingerprints(self, row: ImportedItem) -> set[str]:
        """The fingerprints that the original row may have had. A robot may have added keys to the payload since."""
        if self.fingerprint or self.payload is None:
            return {self.fingerprint} if self.fingerprint else set()
        cells = cells_of(decode(self.payload))
        return {fingerprint(cells), fingerprint(in_columns_of(cells, cells_of(row.payload.value())))}

    def is_like(self, row: ImportedItem) -> bool:
        if self.fingerprint:
            return self.fingerprint == fingerprint_of(row)
        if self.payload is None or (row.name_is_made and self.name == row.name):
            return True
        if self.fingerprints(row) & {fingerprint_of(row), row.former_fingerprint}:
            return True
        cells = cells_of(decode(self.payload))
        new = in_columns_of(cells_of(row.payload.value()), cells)
        return not differences(in_columns_of(cells, new), new)


class Sorted(NamedTuple):
    new: list[ImportedItem]
    same: list[ImportedItem]
    changed: list[tuple[ImportedItem, KnownRow]]


def by_name(ctx: Context, queue: QueueRow, wanted: Collection[str], up_to: int) -> dict[str, list[KnownRow]]:
    """The known rows under each of these names, oldest first. Items after the number `up_to` are left out."""
    numbers = names.first_attempts(ctx, queue, wanted)
    stored = _of_items(ctx, [number for each in numbers.values() for number in each if number <= up_to])
    kept = [KnownRow(*row) for row in names.kept_rows(ctx, queue, wanted)]
    known = defaultdict(list)
    for row in sorted(stored + kept, key=lambda row: row.origin):
        known[row.name].append(row)
    return known


def by_origin(ctx: Context, origins: Collection[int], only_taken_names: bool = False) -> list[KnownRow]:
    """The rows of these items, deleted ones too. A renamed item has one for each name, and its present name first."""
    if not origins:
        return []
    items = {row.origin: row for row in _of_items(ctx, list(origins))}
    which = "keeps_name" if only_taken_names else "TRUE"
    query = f"SELECT name, origin, fingerprint FROM kept_rows WHERE origin = ANY(:origins) AND {which}"
    kept = ctx.db.rows(query, origins=list(origins))
    return [
        *items.values(),
        *(KnownRow(name, origin, items[origin].fingerprint if origin in items else was) for name, origin, was in kept),
    ]


def _of_items(ctx: Context, numbers: list[int]) -> list[KnownRow]:
    payload = f"CASE WHEN fingerprint IS NULL AND NOT {_PAYLOAD_WAS_EDITED} THEN payload END"
    query = f"SELECT name, number, fingerprint, {payload}, batch FROM items WHERE number = ANY(:numbers)"
    return [KnownRow(*row) for row in ctx.db.rows(query, numbers=numbers)]


def undo_correction(ctx: Context, item: ItemState, retry: ItemState) -> None:
    """Call it before a retry is withdrawn. If an import had corrected that, its row must count as changed again.

    A row with no unique name is left alone, because with another fingerprint it could become new work.
    """
    payloads = ctx.db.pairs("SELECT number, payload FROM items WHERE number = ANY(:both)", both=numbers([item, retry]))
    old, new = (fingerprint(cells_of(decode(payloads[each.number]))) for each in (item, retry))
    restore = "UPDATE items SET fingerprint = :old WHERE number = :origin AND fingerprint = :new AND owns_name"
    ctx.db.run(restore, old=old, new=new, origin=item.origin)


def named(row: ImportedItem, name: str) -> ImportedItem:
    return row if row.name == name else structs.replace(row, name=name)


def fingerprint_of(row: ImportedItem) -> str:
    return row.fingerprint or fingerprint(cells_of(row.payload.value()))


def in_columns_of(cells: dict[str, Any], other: dict[str, Any]) -> dict[str, Any]:
    columns = set(map(folded, other))
    return {column: cell for column, cell in cells.items() if folded(column) in columns}


class KnownRows:
    """Classifies the rows of one import.

    That holds the queue's lock, and adds each piece's new rows before the next.
    """

    def __init__(self, ctx: Context, queue: QueueRow, file: str | None, items_before: int) -> None:
        self._ctx, self._queue, self._file, self._items_before = ctx, queue, file, items_before
        # Where names may repeat, each existing item matches one row of the file. This counts those not matched yet.
        self._unmatched = Counter[tuple[str, str | None]]()
        self._counted_names: set[str] = set()
        self.of_added_items: list[tuple[str, int]] = []
        """The fingerprint of each row in the last `sort` whose item has none, with that item's origin."""
        self._ambiguous: dict[tuple[str | None, str], KnownRow] = {}
        """The counted rows that hold a number such as 1,500, by name and content hash."""

    def sort(self, rows: list[ImportedItem], matched: Collection[int]) -> Sorted:
        """Splits rows into new ones, known ones, and those that differ from the known row of the same name.

        The items with the origins `matched` have a row in this file already.
        """
        self.of_added_items = []
        wanted = {row.name for row in rows} | {row.former_name for row in rows}
        taken = names.taken(self._ctx, self._queue, list(filter(None, wanted)))
        if not taken and len({row.name for row in rows}) == len(rows):
            return Sorted(rows, [], [])
        given = {name for row in rows for name in _given_names(row)}
        made = {row.name or "" for row in rows if row.name_is_made and _is_ambiguous(fingerprint_of(row))}
        known = by_name(self._ctx, self._queue, (taken & (given | made)) - self._counted_names, self._items_before)
        new, same, changed = list[ImportedItem](), list[ImportedItem](), []
        for row in rows:
            name = row.name if row.name in taken else row.former_name if row.former_name in taken else None
            if not (row.name_is_made or self._queue.settings.unique_names):
                if self._match_unused_item(row, known, matched) or (name is not None and name not in _given_names(row)):
                    same.append(row)
                elif other := self._with_other_separators(row):
                    changed.append((row, other))
                else:
                    new.append(row)
            elif name is None:
                new.append(row)
                taken.update(filter(None, [row.name]))
            elif name not in known or any(each.is_like(row) for each in known[name]):
                same.append(row)
                self.of_added_items += [(fingerprint_of(row), it.origin) for it in known.get(name, ()) if it.payload]
            else:
                changed.append((row, known[name][-1]))
        if not self._queue.settings.unique_names:
            self._counted_names |= taken & given
        return Sorted(new, same, changed)

    def _match_unused_item(self, row: ImportedItem, known: dict[str, list[KnownRow]], matched: Collection[int]) -> bool:
        for name in _given_names(row):
            for each in (each for each in known.pop(name, ()) if each.origin not in matched):
                # With an edited payload and no fingerprint, only its batch label from 0.1 links the item to this file.
                keys = each.fingerprints(row) or ([None] if each.batch == self._file else [])
                self._unmatched.update((name, key) for key in keys)
                self._ambiguous |= {(name, content_hash(key)): each for key in keys if key and _is_ambiguous(key)}
            for key in (fingerprint_of(row), row.former_fingerprint, None):
                if self._unmatched[name, key] > 0:
                    self._unmatched[name, key] -= 1
                    return True
        return False

    def _with_other_separators(self, row: ImportedItem) -> KnownRow | None:
        """A known row that differs only as 1,500 does from 1.500. To call this row new work might pay it twice."""
        other = self._ambiguous.get((row.name, content_hash(fingerprint_of(row))))
        return other if other and not other.is_like(row) else None


def _is_ambiguous(fingerprint: str) -> bool:
    return fingerprint != content_hash(fingerprint)


def _given_names(row: ImportedItem) -> Sequence[str]:
    """The row's names that were not generated from its content."""
    own = [] if row.name_is_made or not row.name else [row.name]
    former = row.former_name
    made = MADE_NAME + content_hash(row.former_fingerprint or "")
    is_given = former and former != row.name and not (row.former_fingerprint and former.startswith(made))
    return [*own, former] if former and is_given else own
