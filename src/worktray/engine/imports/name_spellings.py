"""Recognizes a row whose name is an item's, with an amount, a date or an accent spelt another way."""

from collections import defaultdict

from worktray.engine.core.context import Context
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.imports import known_rows, row_aliases
from worktray.engine.imports.row_aliases import READING, SAME_ROW, Match, RowAliases
from worktray.engine.items import names
from worktray.model.imports import Reading, alias_of_reading, are_written_alike, usual_letters, usual_name
from worktray.model.items import ImportedItem


class NameSpellings:
    """The spellings as one import uses them. It finds the items up to the number `items_before` in the queue."""

    def __init__(
        self, ctx: Context, queue: QueueRow, items_before: int, reading: Reading | None, aliases: RowAliases
    ) -> None:
        self._ctx, self._queue, self._items_before, self._aliases = ctx, queue, items_before, aliases
        self._has_pattern, self._day_first = (bool(reading.name), reading.day_first) if reading else (False, None)

    def respell(self, rows: list[ImportedItem]) -> list[ImportedItem]:
        """Gives each row whose name is an alias, or only spelt another way, the name that its item has."""
        usual = {row.name: row.usual_name or row.name for row in rows if row.name and not row.name_is_made}
        aliases = row_aliases.same_rows(self._ctx, self._queue, set(usual.values()))
        usual = {name: each for name, each in usual.items() if each != name or each in aliases}
        taken, known = names.taken(self._ctx, self._queue, {*usual, *usual.values()}), {}
        for name in usual.keys() - taken:
            if usual[name] in taken:
                known[name] = usual[name]
            elif matches := [match for match in aliases.get(usual[name], ()) if self._fits(name, match.name)]:
                known[name] = matches[-1].name
        return [known_rows.named(row, known[row.name]) if row.name in known else row for row in rows] if known else rows

    def _fits(self, name: str, other: str) -> bool:
        """Only a pattern's cells are taken for amounts: the references 1.1 and 1.10 are two rows."""
        return self._has_pattern or usual_letters(name) == usual_letters(other) or usual_name(name) != usual_name(other)

    def match_by_dates(self, rows: list[ImportedItem]) -> tuple[list[ImportedItem], list[tuple[ImportedItem, Match]]]:
        """Looks for items whose name is a row's if a date such as 03/04/27, in either, is read one of its two ways.

        Returns all the rows, with their item's name where `day_first` settles it, and those that stay in doubt.
        """
        if not (self._has_pattern and self._queue.settings.unique_names and (found := self._items_that_may_be(rows))):
            return rows, []
        taken = names.taken(self._ctx, self._queue, {name for row in rows for name in _names_of(row)})
        all_rows, in_doubt = [], []
        for row in rows:
            meanings = _meanings(row) if taken.isdisjoint(_names_of(row)) else {}
            matches = [(order, match) for order, name in meanings.items() for match in found.get(name, ())]
            if sure := [match for order, match in matches if self._is_as_given(order, match)]:
                alias = alias_of_reading(row.usual_name or row.name or "", bool(self._day_first))
                self._aliases.note_same_row(alias, sure[-1].origin)  # by which its results find the item
                row = known_rows.named(row, sure[-1].name)
            elif possible := [match for _, match in matches if not _is_another_day(row, match)]:
                in_doubt.append((row, possible[0]))
            all_rows.append(row)
        return all_rows, in_doubt

    def _items_that_may_be(self, rows: list[ImportedItem]) -> dict[str, list[Match]]:
        """The earlier items that have these rows' meanings as a name, or as a reading of their name."""
        readings = {name for row in rows for name in row.readings or ()}
        meanings = readings | {row.usual_name or row.name or "" for row in rows}
        found = defaultdict(list, row_aliases.look_up(self._ctx, self._queue, meanings, *READING.values()))
        for alias, matches in row_aliases.same_rows(self._ctx, self._queue, readings).items():
            found[alias] += matches
        taken = names.taken(self._ctx, self._queue, readings)
        for name, known in known_rows.by_name(self._ctx, self._queue, taken, self._items_before).items():
            found[name] += [Match(each.origin, name, SAME_ROW) for each in known]
        return {name: [each for each in items if each.origin <= self._items_before] for name, items in found.items()}

    def _is_as_given(self, order: bool, match: Match) -> bool:
        return order is self._day_first and match.naming in (SAME_ROW, READING[order])

    def store(self, added: list[ImportedItem], numbers: list[int]) -> None:
        """Gives the new items the usual spellings and the readings of their names as aliases."""
        items = list(zip(added, numbers, strict=False))
        aliases = [(row.usual_name, SAME_ROW, number) for row, number in items if row.usual_name]
        for row, number in items:
            if row.readings:
                aliases += [(name, READING[order], number) for order, name in _meanings(row).items()]
        if aliases:
            columns = dict(zip(("name", "naming", "origin"), zip(*aliases, strict=True), strict=True))
            self._ctx.db.load("row_aliases", {"queue_number": self._queue.number}, columns)


def _names_of(row: ImportedItem) -> list[str]:
    return list(filter(None, (row.name, row.former_name)))


def _meanings(row: ImportedItem) -> dict[bool, str]:
    """The row's usual name, by whether the day is read first."""
    readings = row.readings or [row.usual_name or row.name or ""]
    return {True: readings[0], False: readings[-1]}


def _is_another_day(row: ImportedItem, match: Match) -> bool:
    """One table may well hold both 03/04/27 and 04/03/27, but not both 14/03/27 and 03/14/27."""
    return len(set(row.readings or ())) > 1 and are_written_alike(row.name or "", match.name)
