"""Attached files. They belong to an item, and all its attempts share them."""

from worktray.engine.audit import audit
from worktray.engine.core import history, item_rows
from worktray.engine.core.context import Context, handles
from worktray.engine.core.item_rows import ItemState
from worktray.engine.items import catch_up, corrections, editing, file_rows, holding
from worktray.model.attachments import FileInfo
from worktray.model.errors import InvalidInput, did_you_mean
from worktray.model.parsing.times import to_datetime
from worktray.protocol.operations.attachments import Attach, Detach, ListFiles, ReadFile


@handles(Attach)
def attach(ctx: Context, op: Attach) -> FileInfo:
    item = _lock_for_change(ctx, op, report=f"attach {op.name}")
    alike = [file.name for file in _listed(ctx, item.origin) if file.name.lower() == op.name.lower()]
    if alike and op.name not in alike:
        raise InvalidInput(
            f"name: the item has a file {alike[0]!r}, which Windows and macOS cannot tell from {op.name!r}. "
            "Give that name to replace it, or choose another."
        )
    history.record(ctx, [item], "file attached", op.name)
    audit.add_items(ctx, [item], {item.number: ({"file": op.name} if alike else {}, {"file": op.name})})
    return file_rows.store(ctx, item.origin, op)


@handles(Detach)
def detach(ctx: Context, op: Detach) -> None:
    item = _lock_for_change(ctx, op, report=f"remove {op.name}")
    if not ctx.db.run("DELETE FROM files WHERE origin = :origin AND name = :name", origin=item.origin, name=op.name):
        raise _no_such_file(ctx, item.origin, op.name)
    history.record(ctx, [item], "file removed", op.name)
    audit.add_items(ctx, [item], {item.number: ({"file": op.name}, {})})


def _lock_for_change(ctx: Context, op: Attach | Detach, report: str) -> ItemState:
    queue, item = catch_up.item(ctx, op.id)
    if op.claim is None and item.retried_as:  # the retry shares these files, and a robot may hold it
        (item,) = item_rows.lock_last_attempts(ctx, [item.origin])
    holding.require_right_to_change(ctx, queue, item, op, report)
    if corrections.note_file_change(ctx, queue, item, op) and op.claim is None:
        # Invalidate a lapsed claim: its robot could resume with the old approvals and steps, and read the new file.
        editing.revoke_claims(ctx, queue, _may_be_resumed(ctx, item))
    return item


def _may_be_resumed(ctx: Context, last: ItemState) -> list[ItemState]:
    """The lapsed attempt that its robot could still resume, if there is one."""
    attempts = [last] if history.was_ever_taken(ctx, last) else item_rows.attempts(ctx, [last.origin])
    return [each for each in attempts if each.is_claimed and each.retried_as in (None, last.id)]


@handles(ListFiles)
def list_files(ctx: Context, op: ListFiles) -> list[FileInfo]:
    return _listed(ctx, catch_up.item(ctx, op.id)[1].origin)


@handles(ReadFile)
def read_file(ctx: Context, op: ReadFile) -> bytes:
    origin = catch_up.item(ctx, op.id)[1].origin
    content = ctx.db.value(
        "SELECT content FROM files WHERE origin = :origin AND name = :name", origin=origin, name=op.name
    )
    if content is None:
        raise _no_such_file(ctx, origin, op.name)
    return bytes(content)


def _listed(ctx: Context, origin: int) -> list[FileInfo]:
    rows = ctx.db.rows("SELECT name, size, attached_at FROM files WHERE origin = :origin ORDER BY name", origin=origin)
    return [FileInfo(name, size, to_datetime(attached_at)) for name, size, attached_at in rows]


def _no_such_file(ctx: Context, origin: int, name: str) -> InvalidInput:
    hint = did_you_mean(name, (file.name for file in _listed(ctx, origin)))
    return InvalidInput(f"The item has no file {name!r}.{hint}")
