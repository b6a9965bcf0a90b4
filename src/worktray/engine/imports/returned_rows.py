"""Rows that come back in a file of results: finding their items by `worktray ID`, and refusing what does not fit."""

from collections.abc import Collection

from worktray.engine.access import own_items
from worktray.engine.core.context import Context
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.imports import known_rows, row_aliases
from worktray.engine.imports.known_rows import KnownRow, Sorted, fingerprint_of
from worktray.model.bad_rows import Problems
from worktray.model.errors import shown
from worktray.model.imports import alias_of_reading, origin_in, row_id
from worktray.model.items import ImportedItem
from worktray.model.rows import MADE_NAME, content_hash, made_name

_IF_MISFIT = "If such a row is new work, clear its worktray ID and its Outcome. If not, undo the change."


def by_id(ctx: Context, queue: QueueRow, ids: Collection[str]) -> dict[str, KnownRow]:
    """The row that each id stands for, under the name with which it was imported. Unknown ids are left out."""
    origins = set(filter(None, map(origin_in, ids)))
    rows = known_rows.by_origin(ctx, origins - own_items.hidden(ctx, origins))
    # The checksum covers the queue, so another queue's item matches no id.
    found = {row_id(queue.id, row.origin, row.name): row for row in rows}
    return {each: found[each] for each in ids if each in found}


class ReturnedRows:
    """The returned rows of one import."""

    def __init__(self, ctx: Context, queue: QueueRow, problems: Problems, items_before: int) -> None:
        self._ctx, self._queue, self._problems, self._items_before = ctx, queue, problems, items_before
        self._rows_by_origin: dict[int, int | None] = {}

    def sort(self, rows: list[ImportedItem]) -> tuple[Sorted, set[int]]:
        """`new` has the rows with no known id, which must be found by name. The set has the others' origins."""
        known = by_id(self._ctx, self._queue, [row.row_id for row in rows if row.row_id])
        if self._ctx.caller.is_dispatcher:  # it may be the id of a hidden item, whose row would be done twice
            for row in (row for row in rows if row.row_id and row.row_id not in known):
                self._refuse(row, "its worktray ID is of no item that this token has added.")
        if not known:
            return Sorted(rows, [], []), set()
        found, aliases = Sorted([], [], []), self._aliases_of_names(rows, known)
        for row in rows:
            if (item := known.get(row.row_id or "")) is None:
                found.new.append(row)
            elif (first := self._rows_by_origin.setdefault(item.origin, row.row)) != row.row:
                self._refuse(row, f"it has the same worktray ID as row {first}.")
            elif not (_has_name_of(row, item) or item.origin in aliases.get(row.row, ())):
                was = "with no name" if item.name.startswith(MADE_NAME) else f"as {shown(item.name)}"
                self._refuse(row, f"it is named {shown(row.name)}, but its worktray ID is of a row imported {was}.")
            elif item.is_like(row):
                found.same.append(known_rows.named(row, item.name))
            else:
                found.changed.append((row, item))
        self._refuse_values_of_others(found.changed)
        return found, {item.origin for item in known.values()}

    def _aliases_of_names(self, rows: list[ImportedItem], known: dict[str, KnownRow]) -> dict[int | None, set[int]]:
        """For each row whose name is not its item's, the origins of the items that have this name as an alias."""
        misfits = [row for row in rows if row.row_id in known and not _has_name_of(row, known[row.row_id])]
        wanted = {row.row: _aliases_of(row) for row in misfits}
        found = row_aliases.same_rows(self._ctx, self._queue, {alias for each in wanted.values() for alias in each})
        return {at: {match.origin for alias in each for match in found.get(alias, ())} for at, each in wanted.items()}

    def _refuse_values_of_others(self, changed: list[tuple[ImportedItem, KnownRow]]) -> None:
        names = [made_name(fingerprint_of(row)) if row.name_is_made else row.name or "" for row, _ in changed]
        by_name = known_rows.by_name(self._ctx, self._queue, set(names), self._items_before)
        corrected = row_aliases.same_rows(self._ctx, self._queue, set(names))
        # A made name is that of the values themselves. Items that share a given name are told apart by theirs.
        owners = {(name, content_hash(each.fingerprint or "")): each for name in by_name for each in by_name[name]}
        for (row, item), name in zip(changed, names, strict=True):
            if row.name_is_made:
                others = [each.origin for each in by_name.get(name, ())]
                others += [each.origin for each in corrected.get(name, ())]
            else:
                others = [other.origin] if (other := owners.get((name, content_hash(fingerprint_of(row))))) else []
            if others and item.origin not in others:
                whose = "another item" if own_items.hidden(self._ctx, others[:1]) else f"item {others[0]}"
                reason = f"it has the worktray ID of item {item.origin}, but the values of {whose}."
                self._refuse(row, f"{reason} Were only some columns sorted?")

    def _refuse(self, row: ImportedItem, reason: str) -> None:
        self._problems.add(row.row or 0, reason, _IF_MISFIT)


def _aliases_of(row: ImportedItem) -> list[str]:
    usual = row.usual_name or row.name or ""
    return [usual, row_aliases.of_values(row), alias_of_reading(usual, True), alias_of_reading(usual, False)]


def _has_name_of(row: ImportedItem, item: KnownRow) -> bool:
    return row.name_is_made or item.name in (row.name, row.usual_name, row.former_name)
