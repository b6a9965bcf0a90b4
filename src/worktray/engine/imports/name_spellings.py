"""Recognizes a row whose name is an item's, with an amount, a date or an accent spelt another way."""

from collections import defaultdict

from worktray.engine.core.context import Context
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.imports import known_rows, row_aliases
from worktray.engine.imports.row_aliases import ONE_READING, SAME_ROW, Match
from worktray.engine.items import names
from worktray.model.imports import are_written_alike, usual_letters, usual_name
from worktray.model.items import ImportedItem


class NameSpellings:
    """The spellings as one import uses them. It finds the items up to the number `items_before` in the queue."""

    def __init__(self, ctx: Context, queue: QueueRow, items_before: int, has_pattern: bool) -> None:
        self._ctx, self._queue, self._items_before, self._has_pattern = ctx, queue, items_before, has_pattern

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

    def match_by_dates(self, new: list[ImportedItem]) -> tuple[list[ImportedItem], list[tuple[ImportedItem, Match]]]:
        """Splits off the rows that have an item's name only if a date such as 03/04/27 is read one of its two ways."""
        if not (self._has_pattern and self._queue.settings.unique_names):
            return new, []
        meanings = [row.readings or [row.usual_name or row.name or ""] for row in new]
        found = self._items_that_may_be(
            {name for each in meanings for name in each}, {name for row in new for name in row.readings or ()}
        )
        if not found:
            return new, []
        fresh, in_doubt = [], []
        for row, its_meanings in zip(new, meanings, strict=True):
            earlier = (each for name in its_meanings for each in found[name] if each.origin <= self._items_before)
            if matches := [each for each in earlier if not are_written_alike(row.name or "", each.name)]:
                in_doubt.append((row, min(matches)))
            else:
                fresh.append(row)
        return fresh, in_doubt

    def _items_that_may_be(self, meanings: set[str], readings: set[str]) -> dict[str, list[Match]]:
        """Of the `meanings`, only the `readings` can be an item's own name: the others have been looked up already."""
        found = defaultdict(list, row_aliases.look_up(self._ctx, self._queue, meanings, ONE_READING))
        for alias, matches in row_aliases.same_rows(self._ctx, self._queue, readings).items():
            found[alias] += matches
        taken = names.taken(self._ctx, self._queue, readings)
        for name, rows in known_rows.by_name(self._ctx, self._queue, taken, self._items_before).items():
            found[name] += [Match(row.origin, name, SAME_ROW) for row in rows]
        return found

    def store(self, added: list[ImportedItem], numbers: list[int]) -> None:
        """Gives the new items the usual spellings and the readings of their names as aliases."""
        items = list(zip(added, numbers, strict=False))
        aliases = [(row.usual_name, SAME_ROW, number) for row, number in items if row.usual_name]
        aliases += [(each, ONE_READING, number) for row, number in items if row.readings for each in set(row.readings)]
        if aliases:
            columns = dict(zip(("name", "naming", "origin"), zip(*aliases, strict=True), strict=True))
            self._ctx.db.load("row_aliases", {"queue_number": self._queue.number}, columns)
