"""Adding to an attempt's evidence, and reading it."""

from collections import defaultdict

from worktray.engine.core import cipher, item_rows
from worktray.engine.core.context import Context, handles
from worktray.engine.core.item_rows import ItemState
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.evidence import logs
from worktray.engine.items import catch_up, holding
from worktray.model import evidence, limits
from worktray.model.attachments import FileInfo
from worktray.model.errors import InvalidInput, NotHolder, did_you_mean
from worktray.model.evidence import AttemptEvidence, LogLine
from worktray.model.parsing.times import to_datetime
from worktray.protocol.operations.evidence import AddEvidence, AppendLog, ListEvidence, ReadEvidence, ReadLog


def _ever_held_item(ctx: Context, op: AppendLog | AddEvidence) -> tuple[QueueRow, ItemState]:
    """A robot may add evidence after its hold has ended, since evidence changes nothing about the item."""
    queue, item = catch_up.item(ctx, op.id)
    if not holding.has_held(ctx, item, op.claim):
        raise NotHolder(f"{item} was never held with this claim. Only an attempt's robot adds to its evidence.")
    return queue, item


@handles(AppendLog)
def append_log(ctx: Context, op: AppendLog) -> None:
    logs.store_one(ctx, *_ever_held_item(ctx, op), op.log)


@handles(ReadLog)
def read_log(ctx: Context, op: ReadLog) -> list[LogLine]:
    _, item = catch_up.item(ctx, op.id)
    log = logs.decode(ctx.db.value("SELECT log FROM evidence WHERE item = :item", item=item.number))
    return list(evidence.for_readers(log.lines, max(op.after, log.count - op.last) if op.last else op.after))


@handles(AddEvidence)
def add_file(ctx: Context, op: AddEvidence) -> FileInfo:
    (queue, item), now = _ever_held_item(ctx, op), ctx.db.now()
    others = [file.size for file in _files(ctx, [item.number])[item.number] if file.name != op.name]
    if len(others) >= limits.EVIDENCE_FILES or sum(others) + len(op.content) > limits.EVIDENCE_BYTES:
        most = f"{limits.EVIDENCE_FILES} files and {limits.EVIDENCE_BYTES // limits.MIB} MiB"
        raise InvalidInput(f"The evidence of one attempt is limited to {most}.")
    ctx.db.run(
        "INSERT INTO evidence VALUES (:item, :queue, :now, 0, NULL) ON CONFLICT (item) DO UPDATE SET kept_from = :now",
        item=item.number,
        queue=item.queue_number,
    )
    ctx.db.run("DELETE FROM evidence_files WHERE item = :item AND name = :name", item=item.number, name=op.name)
    ctx.db.run(
        "INSERT INTO evidence_files VALUES (:item, :name, :size, :moment, :sealed, :content)",
        item=item.number,
        name=op.name,
        size=len(op.content),
        moment=now,
        sealed=bool(cipher.keys()),
        content=cipher.seal_bytes(op.content) if cipher.keys() else op.content,
    )
    logs.start_retention(ctx, queue)
    return FileInfo(op.name, len(op.content), to_datetime(now))


@handles(ListEvidence)
def list_evidence(ctx: Context, op: ListEvidence) -> list[AttemptEvidence]:
    attempts = item_rows.attempts(ctx, [catch_up.item(ctx, op.id)[1].origin])
    numbers = item_rows.numbers(attempts)
    lines = ctx.db.pairs("SELECT item, lines FROM evidence WHERE item = ANY(:numbers)", numbers=numbers)
    files = _files(ctx, list(lines)) if lines else {}
    return [
        AttemptEvidence(each.id, each.number, each.attempt, lines[each.number], files[each.number])
        for each in attempts
        if each.number in lines
    ]


@handles(ReadEvidence)
def read_file(ctx: Context, op: ReadEvidence) -> bytes:
    _, item = catch_up.item(ctx, op.id)
    its_row = "SELECT sealed, content FROM evidence_files WHERE item = :item AND name = :name"
    for is_sealed, content in ctx.db.rows(its_row, item=item.number, name=op.name):
        return cipher.unseal(bytes(content), "The file") if is_sealed else bytes(content)
    hint = did_you_mean(op.name, (file.name for file in _files(ctx, [item.number])[item.number]))
    raise InvalidInput(f"Attempt {item.attempt} has no evidence named {op.name!r}.{hint}")


def _files(ctx: Context, numbers: list[int]) -> dict[int, list[FileInfo]]:
    found = defaultdict(list)
    in_order = "SELECT item, name, size, added_at FROM evidence_files WHERE item = ANY(:numbers) ORDER BY name"
    for number, name, size, added_at in ctx.db.rows(in_order, numbers=numbers):
        found[number].append(FileInfo(name, size, to_datetime(added_at)))
    return found


def latest_picture(ctx: Context, numbers: list[int]) -> tuple[int, str] | None:
    """The last screenshot of these attempts, or else another picture: the attempt's number, and the file's name."""
    is_picture = " OR ".join(f"lower(name) LIKE '%.{suffix}'" for suffix in ("png", "jpg", "jpeg"))
    latest = f"""
        SELECT item, name FROM evidence_files WHERE item = ANY(:numbers) AND ({is_picture})
        ORDER BY name = '{evidence.SCREENSHOT}' DESC, added_at DESC, item DESC LIMIT 1
    """
    return next(((number, name) for number, name in ctx.db.rows(latest, numbers=numbers)), None)
