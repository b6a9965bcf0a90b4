"""Adding the rows of a file, some of which the queue may have already."""

from collections.abc import Iterable
from operator import attrgetter

from msgspec import structs

from worktray.engine.access import own_items
from worktray.engine.audit import audit
from worktray.engine.core.context import Context
from worktray.engine.core.phrases import IN_QUEUE, NUMBER, USE_LISTING_INDEX
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.imports import changed_rows, file_batches, past_imports
from worktray.engine.imports.known_rows import KnownRow, KnownRows, Sorted, fingerprint_of
from worktray.engine.imports.name_spellings import NameSpellings
from worktray.engine.imports.returned_rows import ReturnedRows
from worktray.engine.imports.row_aliases import Match, RowAliases, of_values
from worktray.engine.items import new_rows, schemas
from worktray.model.bad_rows import Problems
from worktray.model.errors import InvalidInput, shown
from worktray.model.ids import new_id, new_ids
from worktray.model.imports import alias_of_values
from worktray.model.items import Added, ImportedItem
from worktray.model.parsing.json_text import decode
from worktray.model.rows import naming_advice
from worktray.protocol.operations.items import AddMany
from worktray.protocol.wire import encode

_IF_CHANGED = (
    "If a row that differs is a correction, pass `changed='update'`, or `changed='skip'` to ignore it. "
    "If it is other work, pass `plain=True` to name rows by their content, or {}. "
    "That renames every row, so first remove those that the queue already has."
)
_IF_CHANGED_WITH_ID = (
    "If a row that differs is a correction, pass `changed='update'`, or `changed='skip'` to ignore it. "
    "If it is new work, clear its worktray ID and its Outcome."
)
_IF_UNMATCHED = (
    "Such a row may have been changed, or be another queue's, and would be done twice. If it is new work, "
    "clear its Outcome, or pass `again=False` to add every row that the queue lacks."
)
_IF_RENAMED = (
    "Such rows were named by other columns before. Name them as then, or pass `again=False` to add only the other "
    "rows, corrected ones too, or `again=True` to add them all."
)
_IF_RESPELT = (
    "To match such rows with their items, pass `day_first=True` if the day comes first in dates such as 03/04/2027, "
    "or `day_first=False` if the month does. If a row is still listed then, remove it, or pass `again=True` if it is "
    "new work."
)


def import_rows(ctx: Context, queue: QueueRow, op: AddMany, pieces: Iterable[list[ImportedItem]]) -> Added:
    """The caller must have locked the queue."""
    # A dispatcher has keys of its own, because a known key answers with the batch and names of its import.
    ours = {"queue": queue.number, "key": f"{ctx.caller.principal_id} {op.key}" if ctx.caller.is_dispatcher else op.key}
    is_known = "SELECT batch, why_left FROM import_keys WHERE queue_number = :queue AND key = :key"
    if op.key and (earlier := ctx.db.rows(is_known, **ours)):
        audit.skip(ctx)
        batch, why_left = earlier[0][0], decode(earlier[0][1] or "{}")
        return Added(0, [], batch=batch, changed=list(why_left), why_left=why_left)
    this = _Import(ctx, queue, op)
    for piece in pieces:
        this.add(piece)
    added = this.finish()
    if op.key:
        remember = "INSERT INTO import_keys VALUES (:queue, :key, :batch, :why_left)"
        ctx.db.run(remember, batch=added.batch, why_left=encode(added.why_left).decode(), **ours)
    facts = {"file": op.file, "batch": added.batch, "added": added.added, "updated": len(added.updated)}
    audit.values(ctx, None, facts if added.added or added.updated else None)
    return added


class _Import:
    def __init__(self, ctx: Context, queue: QueueRow, op: AddMany) -> None:
        self._ctx, self._queue, self._op = ctx, queue, op
        self._problems, self._added = Problems(), Added(0, [])
        self._items_before, self._before = ctx.db.last_number("items"), past_imports.latest(ctx, queue)
        self._known = KnownRows(ctx, queue, op.file, self._items_before)
        self._returned = ReturnedRows(ctx, queue, self._problems, self._items_before)
        naming = past_imports.naming_of(op.reading) if op.reading else self._before.naming
        self._aliases = RowAliases(ctx, queue, naming)
        self._spellings = NameSpellings(ctx, queue, self._items_before, op.reading, self._aliases)
        self._recorded_to = self._before.recorded_to
        if naming != self._before.naming:
            self._aliases.record_earlier_rows(self._before.naming, after=self._recorded_to)
            self._recorded_to = self._items_before
        self._label = op.file and file_batches.new_label(ctx.db, queue.id, op.file)
        self._check = schemas.checker(queue, "payload", as_row=True)
        self._rows_seen = 0
        self._names_sent: dict[int | None, str | None] = {}
        # These count only rows that no unique name identifies: unnamed ones, and all in a queue where names repeat.
        self._known_by_content = self._new_by_content = 0

    def add(self, rows: list[ImportedItem]) -> None:
        if any(row.row is None for row in rows):
            rows = [structs.replace(row, row=row.row or place) for place, row in enumerate(rows, self._rows_seen + 1)]
        self._rows_seen += len(rows)
        if self._ctx.caller.is_dispatcher:
            self._names_sent = {row.row: row.name for row in rows}
        by_id, origins = self._returned.sort(rows)
        self._aliases.matched |= origins
        respelt, in_doubt = self._spellings.match_by_dates(self._spellings.respell(by_id.new))
        if not self._op.again:
            self._refuse(in_doubt, "it may be {}, with the date written another way.", _IF_RESPELT)
        new, same, changed = self._sort_by_name(respelt)
        self._added.duplicates += [self._name_to_tell(row, row.name) for row in by_id.same + same if row.name]
        self._handle_changed(by_id.changed, has_id=True)
        self._handle_changed(changed, has_id=False)
        if self._op.again is None:
            self._refuse_unmatched_results(new)
        if self._pass_the_schema(new) and new:
            self._insert(new)
        self._aliases.store()

    def finish(self) -> Added:
        op = self._op
        if self._problems:
            raise self._problems.error()
        if self._known_by_content and self._new_by_content and op.again is None:
            raise InvalidInput(
                f"Nothing was imported. Of the rows with no unique name, {self._queue.name!r} already has "
                f"{self._known_by_content:,} and lacks {self._new_by_content:,}, so a repeat cannot be told from "
                "new work. Pass `again=False` to add only the unknown rows, or `again=True` to add them all. "
                "Either adds a corrected row as new work: to correct its item, change the row in the file's results."
            )
        if self._ctx.caller.is_dispatcher:
            self._added.duplicates.sort()  # their order would tell which rows differ from a hidden item
        if op.file and op.reading:
            after = self._before.followed_by(op.reading, self._recorded_to)
            past_imports.record(self._ctx, self._queue, after, op.file, op.reading, self._added, self._items_before)
        return self._added

    def _name_to_tell(self, row: ImportedItem, of_its_item: str) -> str:
        """A dispatcher is told the name that it sent, because a hidden item may have another."""
        return self._names_sent.get(row.row) or ("" if self._ctx.caller.is_dispatcher else of_its_item)

    def _sort_by_name(self, rows: list[ImportedItem]) -> Sorted:
        new, same, changed = self._known.sort(rows, self._aliases.matched)
        for values, origin in self._known.of_added_items:
            self._aliases.note_values(values, origin)
        if not self._op.again:
            new, known_by_values, renamed = self._aliases.match_by_values(new)
            same += known_by_values
            self._handle_renamed(renamed)
        elif repeats := {id(row) for row in same if self._count_known_by_content([row])}:
            same, wanted = [row for row in same if id(row) not in repeats], set(map(id, new))
            new = [
                _renamed(row) if id(row) in repeats else row for row in rows if id(row) in wanted or id(row) in repeats
            ]
        self._known_by_content += self._count_known_by_content(same)
        self._new_by_content += self._count_known_by_content(new)
        return Sorted(new, same, changed)

    def _count_known_by_content(self, rows: list[ImportedItem]) -> int:
        return sum(map(attrgetter("name_is_made"), rows)) if self._queue.settings.unique_names else len(rows)

    def _refuse_unmatched_results(self, new: list[ImportedItem]) -> None:
        for row in filter(attrgetter("has_outcome"), new):
            reason = "its Outcome says that it was imported, but no item matches it."
            self._problems.add(row.row or 0, reason, _IF_UNMATCHED)

    def _handle_renamed(self, renamed: list[tuple[ImportedItem, Match]]) -> None:
        if self._op.again is None:
            self._refuse(renamed, "it has the values of {}, under another name.", _IF_RENAMED)
            return
        for row, match in renamed:
            self._aliases.note_other_name(row, match.origin)
            self._added.duplicates.append(self._name_to_tell(row, match.name))

    def _refuse(self, in_doubt: list[tuple[ImportedItem, Match]], reason: str, advice: str) -> None:
        """`reason` has a place for the item that the row may be."""
        hidden = own_items.hidden(self._ctx, [match.origin for _, match in in_doubt])
        for row, match in in_doubt:
            whose = "an item" if match.origin in hidden else f"item {match.origin} ({shown(match.name)})"
            self._problems.add(row.row or 0, reason.format(whose), advice)

    def _handle_changed(self, changed: list[tuple[ImportedItem, KnownRow]], has_id: bool) -> None:
        if hidden := own_items.hidden(self._ctx, [known.origin for _, known in changed]):
            # Even to say that a row differs would let a dispatcher try values until it has a hidden item's.
            self._added.duplicates += [self._name_to_tell(row, "") for row, known in changed if known.origin in hidden]
            changed = [(row, known) for row, known in changed if known.origin not in hidden]
        for difference in changed_rows.compare(self._ctx, changed) if changed else ():
            row, name = difference.row, difference.known.name
            if difference.item and not difference.cells:  # somebody has made the same correction by hand
                self._note_correction(row, difference.known)
                self._added.duplicates.append(name)
            elif self._op.changed is None:
                advice = _IF_CHANGED_WITH_ID if has_id else _IF_CHANGED.format(naming_advice(row.payload))
                self._problems.add(row.row or 0, difference.describe(), advice)
            elif self._op.changed == "skip" or not difference.is_correctable:
                changed_rows.leave(self._ctx, difference, self._op.file, was_wanted=self._op.changed == "update")
                self._added.changed.append(name)
                if self._op.changed == "update" and difference.why_left:
                    self._added.why_left[name] = difference.why_left
            elif self._pass_the_schema([row]):
                changed_rows.correct(self._ctx, self._queue, difference, f"from {self._op.file or 'a file'}")
                self._note_correction(row, difference.known)
                self._added.updated.append(name)

    def _note_correction(self, row: ImportedItem, known: KnownRow) -> None:
        """A row that is known by its values must find its item with the old ones and with the new ones."""
        if self._count_known_by_content([row]):
            self._aliases.note_same_row(of_values(row), known.origin)
            if known.fingerprint and not row.name_is_made:
                self._aliases.note_same_row(alias_of_values(known.fingerprint, row.name), known.origin)
        # The item keeps one fingerprint, but either version of its row may come again under another naming.
        self._aliases.note_values(fingerprint_of(row), known.origin)
        if known.origin > self._recorded_to or not known.fingerprint:
            for values in known.fingerprints(row):
                self._aliases.note_values(values, known.origin)

    def _pass_the_schema(self, rows: list[ImportedItem]) -> bool:
        """Reports each row that breaks the schema, and returns whether the import can still succeed."""
        if check := self._check:
            for row in rows:
                try:
                    check(row.payload)
                except InvalidInput as error:
                    self._problems.add(row.row or 0, str(error))
        return not self._problems

    def _insert(self, rows: list[ImportedItem]) -> None:
        batches = [row.batch or self._label for row in rows]
        ids = new_ids(len(rows))
        new_rows.insert(
            self._ctx, self._queue, rows, ids, more={"fingerprint": list(map(fingerprint_of, rows)), "batch": batches}
        )
        is_new = f"{IN_QUEUE} AND {USE_LISTING_INDEX} AND {NUMBER} >= (SELECT number FROM items WHERE id = :first)"
        numbers = self._ctx.db.column(
            f"SELECT number FROM items WHERE {is_new}", queue=self._queue.number, first=ids[0]
        )
        self._spellings.store(rows, sorted(numbers))
        span = range(min(numbers), max(numbers) + 1)  # on PostgreSQL, other queues' adds may leave gaps in it
        audit.add_numbers(self._ctx, span if len(span) == len(numbers) else numbers)
        self._added.added += len(rows)
        self._added.batch = None if self._op.dry_run else batches[0]


def _renamed(row: ImportedItem) -> ImportedItem:
    """Prepares a known row to be added again. A generated name gets a suffix, to stay unique."""
    return structs.replace(row, name=f"{row.name}-{new_id()[-12:]}") if row.name_is_made else row
