"""Reading an asset's value: who may, and the audit trail of that."""

import re
from functools import partial

from worktray.engine.assets import asset_rows
from worktray.engine.assets.asset_rows import GENERAL, AssetRow
from worktray.engine.audit import audit
from worktray.engine.core import queue_rows
from worktray.engine.core.context import Context, PendingEntry, handles
from worktray.model.assets import AssetValue
from worktray.model.enums import Role
from worktray.model.errors import AssetNotFound, NotAllowed, did_you_mean
from worktray.protocol.operations.assets import GetAsset

_ENTRY_EVERY_SECONDS = 3600
_IS_RECENT = f"(asset_reads.at > :now - {_ENTRY_EVERY_SECONDS} AND asset_reads.at <= :now + {_ENTRY_EVERY_SECONDS})"
_READ = f"""
    SELECT {asset_rows.COLUMNS},
        EXISTS (SELECT 1 FROM asset_reads WHERE name = :name AND reader = :reader AND {_IS_RECENT})
    FROM assets WHERE name = :name AND machine IN (:machine, '{GENERAL}') ORDER BY machine DESC LIMIT 1
"""


@handles(GetAsset)
def get_asset(ctx: Context, op: GetAsset) -> AssetValue:
    found = ctx.db.rows(_READ, name=op.name, machine=op.machine or GENERAL, reader=_reader(ctx))
    if not found:
        raise _not_found(ctx, op)
    row, is_on_record = AssetRow(*found[0][:-1]), found[0][-1]
    if refusal := _refusal(ctx, op, row):
        raise NotAllowed(refusal)
    if row.is_secret and not is_on_record:
        ctx.write_after_read = partial(_record, row)
    return AssetValue(row.name, row.machine or None, bool(row.is_secret), row.version, ctx.read_json(row.json()))


def _refusal(ctx: Context, op: GetAsset, row: AssetRow) -> str | None:
    principal, queues = ctx.caller.principal, row.queues
    if row.is_secret and principal and principal.role != Role.ROBOT:
        return (
            f"The asset {row.name!r} is secret, so only a token of the role robot reads it. "
            f"{principal.name!r} has the role {principal.role}."
        )
    if queues is None:
        return None
    if op.queue and op.queue not in queues:
        return f"The asset {row.name!r} is not for the queue {op.queue!r}. Set it again with that among its queues."
    if principal and not any(queue_rows.is_allowed(ctx, queue) for queue in queues):
        return f"The asset {row.name!r} is for none of the queues that this token may use."
    return None


def _not_found(ctx: Context, op: GetAsset) -> AssetNotFound:
    names = {row.name for row in asset_rows.read(ctx, "TRUE") if not _refusal(ctx, op, row)}
    if op.name not in names:
        return AssetNotFound(f"There is no asset {op.name!r}.{did_you_mean(op.name, names)}")
    this_one = f"none for {op.machine!r}" if op.machine else "WORKTRAY_MACHINE names none"
    return AssetNotFound(f"The asset {op.name!r} has values only for certain machines, and {this_one}.")


def _reader(ctx: Context) -> str:
    """The token, or else the worker without its process id, which is new at each start of a robot."""
    return ctx.caller.principal_id or re.sub(r":\d+$", "", ctx.caller.worker)


def _record(row: AssetRow, ctx: Context) -> None:
    ctx.db.run(f"DELETE FROM asset_reads WHERE name = :name AND NOT {_IS_RECENT}", name=row.name)
    note_it = "INSERT INTO asset_reads VALUES (:name, :reader, :now) ON CONFLICT DO NOTHING"
    if ctx.db.run(note_it, name=row.name, reader=_reader(ctx)):
        audit.write(ctx, PendingEntry("asset read", note=str(row)))
