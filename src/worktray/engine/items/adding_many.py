"""Adding many items at once: a list, the rows of a file, or the follow-ons of an item."""

from collections.abc import Iterable, Iterator
from itertools import islice
from operator import attrgetter

import msgspec

from worktray.engine.context import Context, handles
from worktray.engine.items import new_rows, uploads
from worktray.engine.rules import names
from worktray.engine.sql import queue_rows
from worktray.engine.sql.queue_rows import QueueRow
from worktray.model.errors import InvalidInput
from worktray.model.ids import new_id, new_ids
from worktray.model.items import Added, ImportedItem
from worktray.model.operations.items import AddMany

_PIECE_ITEMS = 10_000
_PIECE_CHARACTERS = 16_000_000
_FEW = 100


@handles(AddMany)
def add_many(ctx: Context, op: AddMany) -> Added:
    # Many adds keep other adders out, because one name lost to a race would undo them all.
    is_few = op.upload is None and len(op.items) <= _FEW
    queue = queue_rows.get(ctx, op.queue, "FOR KEY SHARE" if is_few else "FOR UPDATE")
    if op.upload and op.items:
        raise InvalidInput("Give items or an upload, not both.")
    items = uploads.consume(ctx, queue, op.upload, op.parts) if op.upload else op.items
    if op.dry_run or not op.skip_duplicates:
        ctx.db.run("SAVEPOINT trial")
    added = add_all(ctx, queue, items, again=op.again)
    is_refused = bool(added.duplicates) and not op.skip_duplicates
    if op.dry_run or is_refused:
        ctx.db.run("ROLLBACK TO trial")
    return Added(0, added.duplicates) if is_refused else added


def add_all(
    ctx: Context,
    queue: QueueRow,
    items: Iterable[ImportedItem],
    *,
    again: bool | None = None,
    parent: str | None = None,
) -> Added:
    """Adds the items whose names are free. `again` says what to do with unnamed rows that are known."""
    added = Added(0, [])
    known_rows = unknown_rows = 0
    for piece in _pieces(items):
        new_rows.check_payloads(queue, piece, added.added + len(added.duplicates))
        fresh, duplicates = _without_duplicates(ctx, queue, piece)
        if again:
            fresh, duplicates = (
                _with_repeats(piece, duplicates),
                [each for each in duplicates if not each.name_is_made],
            )
        if fresh:
            new_rows.insert(ctx, queue, fresh, new_ids(len(fresh)), parent)
        added.added += len(fresh)
        added.duplicates += [item.name for item in duplicates if item.name]
        known_rows += sum(map(attrgetter("name_is_made"), duplicates))
        unknown_rows += sum(map(attrgetter("name_is_made"), fresh))
    if known_rows and unknown_rows and again is None:
        raise InvalidInput(
            f"{known_rows:,} rows with no name are in {queue.name!r} already, and {unknown_rows:,} are not, so a "
            "repeat cannot be told from new work. Give name (a pattern such as '{Invoice No}'), again=False to add "
            "only the unknown rows, or again=True to add them all."
        )
    return added


def _pieces(items: Iterable[ImportedItem]) -> Iterator[list[ImportedItem]]:
    remaining = iter(items)
    piece: list[ImportedItem] = []
    characters = 0
    while more := list(islice(remaining, _FEW)):
        piece += more
        characters += sum(map(len, map(attrgetter("payload"), more)))
        if len(piece) >= _PIECE_ITEMS or characters >= _PIECE_CHARACTERS:
            yield piece
            piece, characters = [], 0
    if piece:
        yield piece


def _without_duplicates(
    ctx: Context, queue: QueueRow, items: list[ImportedItem]
) -> tuple[list[ImportedItem], list[ImportedItem]]:
    # A name made from a row's content tells a repeated import, whatever the queue's setting.
    unique = queue.settings.unique_names
    wanted = [item.name for item in items if item.name and (unique or item.name_is_made)]
    taken = names.taken(ctx, queue, wanted)
    if not taken and len(set(wanted)) == len(wanted):
        return items, []
    fresh, duplicates = [], []
    for item in items:
        if item.name and (unique or item.name_is_made):
            if item.name in taken:
                duplicates.append(item)
                continue
            taken.add(item.name)
        fresh.append(item)
    return fresh, duplicates


def _with_repeats(items: list[ImportedItem], duplicates: list[ImportedItem]) -> list[ImportedItem]:
    """The items to add when known unnamed rows count as new work. Those get names of their own."""
    known, suffix = set(map(id, duplicates)), new_id()[-8:]
    return [
        msgspec.structs.replace(item, name=f"{item.name}-{suffix}{place}") if id(item) in known else item
        for place, item in enumerate(items)
        if item.name_is_made or id(item) not in known
    ]
