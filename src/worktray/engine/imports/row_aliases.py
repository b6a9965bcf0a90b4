"""Recognizes a row that comes under a name which no item has: corrected, or made from other columns.

An alias stands for an item's row, or is one reading of a name whose date has two, or records that a row with certain
values was named by certain columns (its naming). Values are recorded only where the item's fingerprint lacks them, or
once the naming changes, so a queue whose rows are named and spelt alike stores none.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from worktray.engine.core.context import Context
from worktray.engine.core.phrases import IN_QUEUE, NUMBER, USE_LISTING_INDEX
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.imports import known_rows
from worktray.engine.imports.known_rows import fingerprint_of, named
from worktray.engine.items import names
from worktray.model.imports import alias_of_values, usual_name
from worktray.model.items import ImportedItem
from worktray.model.parsing.json_text import decode
from worktray.model.parsing.typed_dates import readings_within
from worktray.model.rows import MADE_NAME, cell_text, cells_of, fingerprint, made_name

UNKNOWN_NAMING = "?"
"""The naming of rows that a version before 0.3 imported."""

SAME_ROW = "="
READING = {True: "~d", False: "~m"}
"""By whether the day is read first. These and `SAME_ROW` stand in place of a naming, in aliases that record none."""

_PAGE = 5000


class Match(NamedTuple):
    """An item that has an alias."""

    origin: int
    name: str
    naming: str


def of_values(row: ImportedItem) -> str:
    return alias_of_values(fingerprint_of(row), None if row.name_is_made else row.name)


def same_rows(ctx: Context, queue: QueueRow, aliases: Collection[str]) -> dict[str, list[Match]]:
    """The items that these aliases stand for."""
    return look_up(ctx, queue, aliases, SAME_ROW)


def look_up(ctx: Context, queue: QueueRow, aliases: Collection[str], *namings: str) -> dict[str, list[Match]]:
    # As with names, new aliases mostly lie outside the range of the old ones.
    in_range = f"SELECT 1 FROM row_aliases WHERE {IN_QUEUE} AND name >= :low AND name <= :high LIMIT 1"
    if not aliases or not ctx.db.value(in_range, queue=queue.number, low=min(aliases), high=max(aliases)):
        return {}
    condition = f"naming IN ({', '.join(map(repr, namings))})" if namings else "TRUE"
    found = names.look_up(ctx, queue, aliases, "origin || ' ' || naming", f"row_aliases WHERE {condition} AND")
    hits = sorted((int(hit[0]), hit[1], alias) for alias, each in found.items() for hit in map(str.split, each))
    rows = known_rows.by_origin(ctx, {origin for origin, _, _ in hits}, only_taken_names=True)
    name_of, matches = {row.origin: row.name for row in rows}, defaultdict(list)
    for origin, naming, alias in hits:
        if name := name_of.get(origin):
            matches[alias].append(Match(origin, name, naming))
    return matches


class RowAliases:
    """The aliases as one import uses them."""

    def __init__(self, ctx: Context, queue: QueueRow, naming: str) -> None:
        self._ctx, self._queue, self._naming = ctx, queue, naming
        self.matched: set[int] = set()
        """The origins of the items that have their row. A second identical row is new work."""
        self._to_store: list[tuple[str, str, int]] = []

    def record_earlier_rows(self, naming: str, after: int) -> None:
        """Records the values of the rows that were imported under `naming`, since the item `after`."""
        for page in self._earlier_rows(naming, after):
            for origin, name, values in page:
                self._to_store.append((made_name(values), naming, origin))
                if naming == UNKNOWN_NAMING:
                    if (usual := usual_name(name)) != name:
                        self.note_same_row(usual, origin)
                    for day_first, reading in READING.items():
                        self._to_store += [(each, reading, origin) for each in readings_within(usual, day_first)]
            self.store()

    def _earlier_rows(self, naming: str, after: int) -> Iterator[list[tuple[int, str, str]]]:
        """Pages of origins, names and fingerprints. 0.1 stored no fingerprint, but gave each import a batch."""
        is_from_0_1 = "fingerprint IS NULL AND batch IS NOT NULL" if naming == UNKNOWN_NAMING else "FALSE"
        items = f"""
            SELECT number, name, fingerprint, CASE WHEN {is_from_0_1} THEN payload END FROM items
            WHERE {IN_QUEUE} AND {USE_LISTING_INDEX} AND {NUMBER} > :after AND origin IS NULL ORDER BY {NUMBER}
        """
        kept = """
            SELECT origin, name, fingerprint, NULL FROM kept_rows
            WHERE origin > :after AND queue_number + 0 = :queue AND keeps_name ORDER BY origin
        """
        for query in items, kept:
            last = after
            while page := self._ctx.db.rows(f"{query} LIMIT {_PAGE}", queue=self._queue.number, after=last):
                last = page[-1][0]
                yield [
                    (origin, name, values or fingerprint(cells_of(decode(payload))))
                    for origin, name, values, payload in page
                    if name and (values or payload)
                ]

    def match_by_values(
        self, new: list[ImportedItem]
    ) -> tuple[list[ImportedItem], list[ImportedItem], list[tuple[ImportedItem, Match]]]:
        """Splits rows that no name matched: new ones, known ones, and those that other columns had named."""
        # Made names are hashes, so one range tells whether any values are on record.
        has_values = f"SELECT 1 FROM row_aliases WHERE {IN_QUEUE} AND name > '{MADE_NAME}' AND name < '{MADE_NAME}g'"
        if not new or not self._ctx.db.value(f"{has_values} LIMIT 1", queue=self._queue.number):
            return new, [], []
        keys = [(made_name(fingerprint_of(row)), self._own_values(row)) for row in new]
        found = look_up(self._ctx, self._queue, {key for pair in keys for key in pair if key})
        if not found:
            return new, [], []
        fresh, same, renamed = [], [], []
        for row, (values, own) in zip(new, keys, strict=True):
            earlier = [match for match in found.get(values, ()) if match.naming != SAME_ROW]
            if match := self._claim(each for each in found.get(own, ()) if each.naming == SAME_ROW):
                same.append(named(row, match.name))
            elif not any(self._is_named_alike(row, each) for each in earlier) and (match := self._claim(earlier)):
                renamed.append((row, match))
            else:
                fresh.append(row)
        return fresh, same, renamed

    def _own_values(self, row: ImportedItem) -> str:
        """The alias of a row that is known by its values, or "" if it has a unique name."""
        return of_values(row) if row.name_is_made or not self._queue.settings.unique_names else ""

    def _claim(self, matches: Iterable[Match]) -> Match | None:
        match = next((each for each in matches if each.origin not in self.matched), None)
        if match:
            self.matched.add(match.origin)
        return match

    def _is_named_alike(self, row: ImportedItem, match: Match) -> bool:
        """Whether the names are made from the same columns. Where that is not on record, the names must show it."""
        if match.naming != UNKNOWN_NAMING:
            return match.naming == self._naming
        if row.name_is_made or match.name.startswith(MADE_NAME):
            return row.name_is_made and match.name.startswith(MADE_NAME)
        old, new = usual_name(match.name), usual_name(row.name or "")
        cells = [usual_name(text) for text in map(cell_text, cells_of(row.payload.value()).values()) if text]
        return old != new and all(_shows(old, cell) == _shows(new, cell) for cell in cells)

    def note_same_row(self, alias: str, origin: int) -> None:
        self._to_store.append((alias, SAME_ROW, origin))

    def note_values(self, values: str, origin: int) -> None:
        """Records that a row with this fingerprint has had this import's naming."""
        self._to_store.append((made_name(values), self._naming, origin))

    def note_other_name(self, row: ImportedItem, origin: int) -> None:
        """From now on, the row finds this item under its new name too."""
        self.note_same_row(self._own_values(row) or row.usual_name or row.name or "", origin)
        self.note_values(fingerprint_of(row), origin)

    def store(self) -> None:
        if self._to_store:
            self._ctx.db.run_many(
                "INSERT INTO row_aliases VALUES (:queue, :alias, :naming, :origin) ON CONFLICT DO NOTHING",
                [
                    {"queue": self._queue.number, "alias": alias, "naming": naming, "origin": origin}
                    for alias, naming, origin in sorted(self._to_store)
                ],
            )
        self._to_store = []


def _shows(name: str, cell: str) -> bool:
    """Whether the cell is a part of the name, and not just some digits of a longer number."""
    return cell in name and re.search(rf"(?<!\d){re.escape(cell)}(?!\d)", name) is not None
