"""How each of a queue's files was read, so that its results need no options and no encoding is guessed anew."""

from hashlib import blake2b
from typing import NamedTuple

import msgspec

from worktray.engine.access import own_items
from worktray.engine.core import queue_rows
from worktray.engine.core.context import Context, handles
from worktray.engine.core.phrases import IN_QUEUE, NUMBER, USE_LISTING_INDEX
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.imports import file_batches, returned_rows
from worktray.engine.imports.row_aliases import UNKNOWN_NAMING
from worktray.model.imports import PastImports, Reading
from worktray.model.items import Added
from worktray.model.parsing.json_text import decode
from worktray.model.rows import cells_of, fingerprint, folded
from worktray.protocol import wire
from worktray.protocol.operations.results import GetPastImports

_RECENT = 20


class Latest(NamedTuple):
    """A queue's state after its latest import. The table `imports` explains the fields."""

    serial: int = 0
    naming: str = UNKNOWN_NAMING
    recorded_to: int = 0
    given_encoding: str | None = None
    guessed_encoding: str | None = None

    def followed_by(self, reading: Reading, recorded_to: int) -> "Latest":
        given = reading.given_encoding or self.given_encoding
        guessed = reading.encoding if reading.is_guess else self.guessed_encoding
        return Latest(self.serial + 1, naming_of(reading), recorded_to, given, guessed)


def latest(ctx: Context, queue: QueueRow) -> Latest:
    query = f"SELECT {', '.join(Latest._fields)} FROM imports WHERE {IN_QUEUE} ORDER BY serial DESC LIMIT 1"
    return next((Latest(*row) for row in ctx.db.rows(query, queue=queue.number)), Latest())


def naming_of(reading: Reading) -> str:
    return blake2b(wire.encode(list(map(folded, reading.named_by))), digest_size=6).hexdigest()


def record(
    ctx: Context, queue: QueueRow, after: Latest, file: str, reading: Reading, added: Added, items_before: int
) -> None:
    values = after._asdict() | {
        "queue_number": queue.number,
        "items_before": items_before,
        "added": added.added,
        "added_by": ctx.caller.principal_id,
        "file": file,
        "digest": reading.digest,
        "batch": added.batch,
        "reading": wire.encode(reading).decode(),
    }
    ctx.db.run(f"INSERT INTO imports ({', '.join(values)}) VALUES (:{', :'.join(values)})", **values)


@handles(GetPastImports)
def get_past_imports(ctx: Context, op: GetPastImports) -> PastImports:
    queue = queue_rows.get(ctx, op.queue)
    state, recent = latest(ctx, queue), _readings(ctx, queue, f"TRUE ORDER BY serial DESC LIMIT {_RECENT}")
    origin = max((row.origin for row in returned_rows.by_id(ctx, queue, op.row_ids or []).values()), default=None)
    batch = op.batch and file_batches.resolve(ctx.db, queue.id, op.batch)
    best = "ORDER BY coalesce(batch = :batch, FALSE) DESC, serial DESC LIMIT 1"
    found = _readings(ctx, queue, f"digest = :digest {best}", digest=op.digest or "", batch=batch or "")
    if origin and not found:
        added_it = "added > 0 AND items_before < :origin ORDER BY items_before DESC LIMIT 1"
        found = _readings(ctx, queue, added_it, origin=origin)
    elif op.file and not found:
        found = _readings(ctx, queue, f"file = :file {best}", file=op.file, batch=batch or "")
    columns = next((each.columns for each in found or ([] if origin else recent)), None)
    return PastImports(
        found[0] if found else None,
        _columns_of_items(ctx, queue, origin) if columns is None else columns,
        list({each.sheet: None for each in recent if each.sheet}),
        state.given_encoding,
        state.guessed_encoding,
    )


def _readings(ctx: Context, queue: QueueRow, condition: str, **values: object) -> list[Reading]:
    query = f"SELECT reading FROM imports WHERE {IN_QUEUE} AND {own_items.visible(ctx.db)} AND {condition}"
    stored = ctx.db.column(query, queue=queue.number, **values)
    return [msgspec.json.decode(text, type=Reading) for text in stored]


def _columns_of_items(ctx: Context, queue: QueueRow, up_to: int | None) -> list[str] | None:
    """Older versions recorded no columns, but a payload that is still as it was imported shows them."""
    bound = f"AND {NUMBER} <= {up_to}" if up_to else ""
    last = f"SELECT number FROM items WHERE {IN_QUEUE} AND {USE_LISTING_INDEX} {bound} ORDER BY {NUMBER} DESC"
    for number in ctx.db.column(f"{last} LIMIT {_RECENT}", queue=queue.number):
        is_row = f"number = :number AND fingerprint IS NOT NULL AND {own_items.visible(ctx.db)}"
        for imported, payload in ctx.db.rows(f"SELECT fingerprint, payload FROM items WHERE {is_row}", number=number):
            if fingerprint(cells := cells_of(decode(payload))) == imported:
                return list(cells)
    return None
