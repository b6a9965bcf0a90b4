"""Adding many items at once: a list, the rows of a file, or the follow-ons of an item."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from operator import attrgetter

from worktray.engine.audit import audit
from worktray.engine.core import queue_rows
from worktray.engine.core.context import Context, handles
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.imports import importing
from worktray.engine.items import names, new_rows, uploads
from worktray.model.errors import InvalidInput
from worktray.model.ids import new_ids
from worktray.model.items import Added, ImportedItem
from worktray.protocol.operations.items import AddMany

_PIECE_ITEMS = 10_000
_PIECE_CHARACTERS = 16_000_000
_FEW = 100


@handles(AddMany)
def add_many(ctx: Context, op: AddMany) -> Added:
    # A large add locks other adders out, because losing a race for one name would roll all of it back.
    is_few = op.upload is None and op.file is None and len(op.items) <= _FEW
    queue = queue_rows.get(ctx, op.queue, "FOR KEY SHARE" if is_few else "FOR UPDATE")
    if op.upload and op.items:
        raise InvalidInput("Give items or an upload, not both.")
    items = uploads.consume(ctx, queue, op.upload, op.parts) if op.upload else op.items
    if op.dry_run or not op.skip_duplicates:
        ctx.db.run("SAVEPOINT trial")
    pieces = _pieces(items)
    first = list(islice(pieces, 1))
    if op.file or any(item.name_is_made for piece in first for item in piece) or (first and first[0][0].row):
        added = importing.import_rows(ctx, queue, op, chain(first, pieces))
    else:
        added = _add_pieces(ctx, queue, chain(first, pieces))
    is_refused = bool(added.duplicates) and not op.skip_duplicates
    if op.dry_run or is_refused:
        ctx.db.run("ROLLBACK TO trial")
        audit.skip(ctx)
    return Added(0, added.duplicates) if is_refused else added


def add_all(ctx: Context, queue: QueueRow, items: Iterable[ImportedItem], *, parent: str | None = None) -> Added:
    """Adds the items whose names are free."""
    return _add_pieces(ctx, queue, _pieces(items), parent)


def _add_pieces(
    ctx: Context, queue: QueueRow, pieces: Iterable[list[ImportedItem]], parent: str | None = None
) -> Added:
    added = Added(0, [])
    for piece in pieces:
        new_rows.check_payloads(queue, piece, added.added + len(added.duplicates))
        fresh, duplicates = _without_duplicates(ctx, queue, piece) if queue.settings.unique_names else (piece, [])
        if fresh:
            new_rows.insert(ctx, queue, fresh, new_ids(len(fresh)), parent)
        added.added += len(fresh)
        added.duplicates += duplicates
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
) -> tuple[list[ImportedItem], list[str]]:
    wanted = [item.name for item in items if item.name]
    taken = names.taken(ctx, queue, wanted)
    if not taken and len(set(wanted)) == len(wanted):
        return items, []
    fresh, duplicates = [], []
    for item in items:
        if item.name and item.name in taken:
            duplicates.append(item.name)
        else:
            fresh.append(item)
            taken.add(item.name or "")
    return fresh, duplicates
