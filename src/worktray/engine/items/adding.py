"""Adding items: one, many, or as the follow-on of another."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from operator import attrgetter
from typing import Any

import msgspec

from worktray.engine.context import Context, handles
from worktray.engine.items import attachments, uploads
from worktray.engine.rules import names, prerequisites, schemas, secrets
from worktray.engine.sql import item_rows, queue_rows
from worktray.engine.sql.queue_rows import QueueRow
from worktray.model.enums import RANKS, Priority, Status
from worktray.model.errors import InvalidInput, ItemNotFound
from worktray.model.ids import new_id, new_ids
from worktray.model.items import Added, ImportedItem, ItemData, NewItem
from worktray.model.operations.items import Add, Addition, AddMany

_PIECE_ITEMS = 10_000
_PIECE_CHARACTERS = 16_000_000
_FEW = 100


@handles(Add)
def add(ctx: Context, op: Addition) -> ItemData:
    queue = queue_rows.get(ctx, op.queue, "FOR KEY SHARE")
    is_taken = op.name and queue.settings.unique_names and names.taken(ctx, queue, [op.name])
    # Asked second, because it may be the first sending of this very call that took the name.
    if not ctx.db.value("SELECT 1 FROM items WHERE id = :id", id=op.id):
        if ctx.db.value("SELECT 1 FROM spent_ids WHERE id = :id", id=op.id):
            raise ItemNotFound(f"The item {op.id} was added once, and has been removed since. It was not added again.")
        if op.name and is_taken:
            raise names.duplicate(ctx, queue, op.name)
        _check_payloads(queue, [op])
        _insert(ctx, queue, [op], [op.id], op.parent, op.draft)
    (item,) = item_rows.read_where(ctx, "id = :id", id=op.id)
    if item.queue != queue.name:
        raise InvalidInput("id: it is in use. Leave it out, or make a new GUID for each item.")
    return item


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
        _check_payloads(queue, piece, added.added + len(added.duplicates))
        fresh, duplicates = _without_duplicates(ctx, queue, piece)
        if again:
            fresh, duplicates = (
                _with_repeats(piece, duplicates),
                [each for each in duplicates if not each.name_is_made],
            )
        if fresh:
            _insert(ctx, queue, fresh, new_ids(len(fresh)), parent)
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


def _check_payloads(queue: QueueRow, items: Sequence[NewItem], start: int | None = None) -> None:
    check = schemas.checker(queue, "payload")
    if check is None:
        return
    for index, item in enumerate(items, start or 0):
        try:
            check(item.payload)
        except InvalidInput as error:
            row = getattr(item, "row", None)
            place = "" if start is None else f"items: at index {index}: " if row is None else f"Row {row}: "
            raise InvalidInput(f"{place}{error}") from None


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
        msgspec.structs.replace(item, name=f"{item.name}-{suffix}") if id(item) in known else item
        for item in items
        if item.name_is_made or id(item) not in known
    ]


def _insert(
    ctx: Context,
    queue: QueueRow,
    items: Sequence[NewItem],
    ids: list[str],
    parent: str | None = None,
    draft: bool = False,
) -> None:
    """Works column by column, so that a field which no item uses costs next to nothing."""
    fields = {name: list(map(attrgetter(name), items)) for name in NewItem.__struct_fields__}
    used = {
        name: values for name, values in fields.items() if values[0] is not None or values.count(None) < len(values)
    }
    has_needs = "after" in used or "after_batch" in used
    now = ctx.db.now()
    same: dict[str, object] = {"queue_number": queue.number, "created_at": now, "created_by": ctx.caller.who}
    if parent:
        same["parent"] = parent
    if queue.settings.unique_names:
        same["owns_name"] = True
    columns = {name: used[name] for name in item_rows.PLAIN_FIELDS if name in used} | _converted(
        used, queue, now, len(items)
    )
    if draft:
        same["draft"] = True
    if has_needs or draft or "not_before" in columns:
        blocked = [draft or bool(item.after or item.after_batch) for item in items]
        columns |= _waiting(columns.get("not_before") or [None] * len(items), blocked, now)
    ctx.db.load("items", same, {"id": ids, **columns})
    if has_needs or "files" in used:
        _add_belongings(ctx, queue, items, ids)
    queue_rows.wake_robots(ctx, queue)


def _converted(used: dict[str, Any], queue: QueueRow, now: float, count: int) -> dict[str, Sequence[Any]]:
    sla = queue.settings.sla
    columns: dict[str, Sequence[Any]] = {}
    if "priority" in used:
        columns["priority"] = [RANKS[priority or Priority.NORMAL] for priority in used["priority"]]
    if "tags" in used:
        columns["tags"] = [item_rows.list_column(tags) for tags in used["tags"]]
    if "deadline" in used or sla:
        columns["deadline"] = [
            when.at(now) if when else sla and now + sla for when in used.get("deadline", [None] * count)
        ]
    if "not_before" in used:
        columns["not_before"] = [when and when.at(now) for when in used["not_before"]]
    if "secret" in used:
        columns["secret"] = [secret and secrets.seal(secret) for secret in used["secret"]]
    return columns


def _waiting(not_before: Sequence[float | None], blocked: list[bool], now: float) -> dict[str, Sequence[Any]]:
    pairs = zip(not_before, blocked, strict=True)
    wake_at = [None if waits or moment is None or moment <= now else moment for moment, waits in pairs]
    statuses = [Status.POSTPONED if wake or waits else Status.NEW for wake, waits in zip(wake_at, blocked, strict=True)]
    return {"wake_at": wake_at, "status": statuses, "blocked": blocked}


def _add_belongings(ctx: Context, queue: QueueRow, items: Sequence[NewItem], ids: list[str]) -> None:
    numbers = ctx.db.pairs("SELECT id, number FROM items WHERE id = ANY(:ids)", ids=ids)
    stored = {numbers[item_id]: item for item, item_id in zip(items, ids, strict=True)}
    for number, item in stored.items():
        if item.files:
            attachments.store_all(ctx, number, item.files)
    if waiting := {number: item for number, item in stored.items() if item.after or item.after_batch}:
        prerequisites.record(ctx, queue, waiting)
