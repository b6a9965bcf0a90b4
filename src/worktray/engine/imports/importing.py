"""Adding the rows of a file, some of which the queue may have already."""

from collections.abc import Iterable
from operator import attrgetter

from msgspec import structs

from worktray.engine.audit import audit
from worktray.engine.core.context import Context
from worktray.engine.core.phrases import IN_QUEUE, NUMBER, USE_LISTING_INDEX
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.imports import changed_rows, file_batches
from worktray.engine.imports.known_rows import KnownRow, KnownRows, fingerprint_of
from worktray.engine.items import new_rows, schemas
from worktray.model.bad_rows import Problems
from worktray.model.errors import InvalidInput
from worktray.model.ids import new_id, new_ids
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
_IF_UNMATCHED = (
    "Saving the file may have changed such a row, so that it would be done twice. "
    "Remove it, or pass `again=False` to add every row that the queue lacks."
)


def import_rows(ctx: Context, queue: QueueRow, op: AddMany, pieces: Iterable[list[ImportedItem]]) -> Added:
    """The caller must have locked the queue."""
    ours = {"queue": queue.number, "key": op.key}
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
        self._known, self._problems, self._added = KnownRows(ctx, queue, op.file), Problems(), Added(0, [])
        self._label = op.file and file_batches.new_label(ctx.db, queue.id, op.file)
        self._check = schemas.checker(queue, "payload", as_row=True)
        self._rows_seen = 0
        # These count only rows that no unique name identifies: unnamed ones, and all in a queue where names repeat.
        self._known_by_content = self._new_by_content = 0
        self._naming = ""

    def add(self, rows: list[ImportedItem]) -> None:
        if any(row.row is None for row in rows):
            rows = [structs.replace(row, row=row.row or place) for place, row in enumerate(rows, self._rows_seen + 1)]
        self._rows_seen += len(rows)
        self._naming = self._naming or naming_advice(rows[0].payload)
        new, same, changed = self._known.sort(rows)
        if self._op.again and (repeats := {id(row) for row in same if self._count_known_by_content([row])}):
            same, wanted = [row for row in same if id(row) not in repeats], set(map(id, new))
            new = [
                _renamed(row) if id(row) in repeats else row for row in rows if id(row) in wanted or id(row) in repeats
            ]
        self._known_by_content += self._count_known_by_content(same)
        self._new_by_content += self._count_known_by_content(new)
        self._added.duplicates += [row.name for row in same if row.name]
        if changed:
            self._handle_changed(changed)
        if self._op.again is None:
            self._refuse_unmatched_results(new)
        if self._pass_the_schema(new) and new:
            self._insert(new)

    def finish(self) -> Added:
        if self._problems:
            raise self._problems.error()
        if self._known_by_content and self._new_by_content and self._op.again is None:
            or_name = f" Or pass {self._naming}." if self._queue.settings.unique_names else ""
            raise InvalidInput(
                f"Nothing was imported. Of the rows with no unique name, {self._queue.name!r} already has "
                f"{self._known_by_content:,} and lacks {self._new_by_content:,}, so a repeat cannot be told from "
                f"new work. Pass `again=False` to add only the unknown rows, or `again=True` to add them all.{or_name}"
            )
        return self._added

    def _count_known_by_content(self, rows: list[ImportedItem]) -> int:
        return sum(map(attrgetter("name_is_made"), rows)) if self._queue.settings.unique_names else len(rows)

    def _refuse_unmatched_results(self, new: list[ImportedItem]) -> None:
        """Refuses new rows whose Outcome says that they were imported before.

        Excel reformats dates and drops leading zeros when it saves a CSV file, so a paid row may look new.
        """
        if (lost := [row for row in new if row.has_outcome]) and self._known.had_any_items():
            for row in lost:
                self._problems.add(
                    row.row or 0, "its Outcome says that it was imported, but no item matches it.", _IF_UNMATCHED
                )

    def _handle_changed(self, changed: list[tuple[ImportedItem, KnownRow]]) -> None:
        for difference in changed_rows.compare(self._ctx, changed):
            row, name = difference.row, difference.row.name or ""
            if difference.item and not difference.cells:  # somebody has made the same correction by hand
                self._added.duplicates.append(name)
            elif self._op.changed is None:
                self._problems.add(row.row or 0, difference.describe(), _IF_CHANGED.format(self._naming))
            elif self._op.changed == "skip" or not difference.is_correctable:
                changed_rows.leave(self._ctx, difference, self._op.file, was_wanted=self._op.changed == "update")
                self._added.changed.append(name)
                if self._op.changed == "update" and difference.why_left:
                    self._added.why_left[name] = difference.why_left
            elif self._pass_the_schema([row]):
                changed_rows.correct(self._ctx, self._queue, difference, f"from {self._op.file or 'a file'}")
                self._added.updated.append(name)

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
        span = range(min(numbers), max(numbers) + 1)  # on PostgreSQL, other queues' adds may leave gaps in it
        audit.add_numbers(self._ctx, span if len(span) == len(numbers) else numbers)
        self._added.added += len(rows)
        self._added.batch = None if self._op.dry_run else batches[0]


def _renamed(row: ImportedItem) -> ImportedItem:
    """Prepares a known row to be added again. A generated name gets a suffix, to stay unique."""
    return structs.replace(row, name=f"{row.name}-{new_id()[-12:]}") if row.name_is_made else row
