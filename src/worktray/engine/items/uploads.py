"""An add that is too large for one request is uploaded in parts, and then committed at once."""

from collections.abc import Iterator

from worktray.engine.core import cipher, queue_rows
from worktray.engine.core.context import Context, handles
from worktray.engine.core.queue_rows import QueueRow
from worktray.model import limits
from worktray.model.errors import InvalidInput
from worktray.model.items import ImportedItem
from worktray.model.parsing.digits import decode_stored
from worktray.protocol import wire
from worktray.protocol.operations.uploads import DiscardUpload, UploadPart

_KEPT_SECONDS = 86_400


@handles(UploadPart)
def keep_part(ctx: Context, op: UploadPart) -> None:
    queue = queue_rows.get(ctx, op.queue)
    ctx.db.run("DELETE FROM uploads WHERE created_at < :now - :kept", kept=_KEPT_SECONDS)
    text = wire.encode(op.items).decode()
    is_sealed = any(item.secret for item in op.items)
    ctx.db.run(
        "INSERT INTO uploads VALUES (:id, :part, :queue, :now, :size, :sealed, :items) ON CONFLICT DO NOTHING",
        id=op.upload,
        part=op.part,
        queue=queue.number,
        size=len(op.items),
        sealed=is_sealed,
        items=cipher.seal(text) if is_sealed else text,
    )
    if ctx.db.value("SELECT sum(size) FROM uploads WHERE id = :id", id=op.upload) > limits.IMPORT_ROWS:
        raise InvalidInput(f"One add is limited to {limits.IMPORT_ROWS:,} items. Split it.")


@handles(DiscardUpload)
def discard(ctx: Context, op: DiscardUpload) -> None:
    queue = queue_rows.get(ctx, op.queue)
    ctx.db.run(
        "DELETE FROM uploads WHERE id = :id AND queue_number = :queue OR created_at < :now - :kept",
        id=op.upload,
        queue=queue.number,
        kept=_KEPT_SECONDS,
    )


def consume(ctx: Context, queue: QueueRow, upload: str, parts: int) -> Iterator[ImportedItem]:
    is_ours = "id = :id AND queue_number = :queue"
    arrived = ctx.db.column(f"SELECT part FROM uploads WHERE {is_ours} ORDER BY part", id=upload, queue=queue.number)
    if not arrived or len(arrived) != parts or arrived[-1] != parts - 1:
        raise InvalidInput(
            f"parts: expected {parts}, but the upload has {len(arrived)}, numbered up to {max(arrived, default=0)}."
        )
    for part in arrived:
        ((is_sealed, text),) = ctx.db.rows(
            f"DELETE FROM uploads WHERE {is_ours} AND part = :part RETURNING sealed, items",
            id=upload,
            queue=queue.number,
            part=part,
        )
        yield from map(ImportedItem.parse, decode_stored(cipher.unseal(text) if is_sealed else text))
