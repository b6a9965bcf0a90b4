"""Setting, listing and deleting assets."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from worktray.engine.assets import asset_rows, refused_logins
from worktray.engine.assets.asset_rows import GENERAL, AssetRow
from worktray.engine.audit import audit
from worktray.engine.core import cipher, item_rows
from worktray.engine.core.context import Context, handles
from worktray.model.assets import Asset
from worktray.model.errors import AssetNotFound, InvalidInput, did_you_mean
from worktray.model.ids import new_id
from worktray.model.parsing.checked import parse_argument
from worktray.model.parsing.digits import decode_stored
from worktray.model.parsing.json_text import JsonText
from worktray.protocol.operations.assets import DeleteAsset, ListAssets, SetAsset, parse_value


@handles(SetAsset)
def set_asset(ctx: Context, op: SetAsset) -> Asset:
    asset_rows.lock(ctx)
    rows = asset_rows.read(ctx, "name = :name", name=op.name)
    old = next((row for row in rows if row.machine == (op.machine or GENERAL)), None)
    if op.merge and old:
        op = replace(op, value=_merged(old, op), merge=False)
    new = AssetRow(
        name=op.name,
        machine=op.machine or GENERAL,
        version=new_id(),
        is_secret=op.secret,
        stored_queues=_queues(op, rows),
        description=op.description or (old.description if old else ""),
        plain=None if op.secret else str(op.value),
        sealed=cipher.seal(op.value) if op.secret else None,
        sealed_before=old.sealed if old and op.secret else None,
        changed_at=ctx.db.now(),
        changed_by=ctx.caller.who,
    )
    if old and _holds(old, op):
        new.version, new.sealed_before = old.version, old.sealed_before
        new.changed_at, new.changed_by = old.changed_at, old.changed_by
    elif old:
        refused_logins.end_for(ctx, [old])
    asset_rows.write(ctx, new)
    asset_rows.mark_queues(ctx, (queue for row in [*rows[:1], new] for queue in row.queues or ()))
    _record(ctx, old, new)
    return new.public(ctx)


def _queues(op: SetAsset, rows: Sequence[AssetRow]) -> str | None:
    """The `queues` column of the asset, which has these rows so far."""
    if any(row.is_secret != op.secret and row.machine != (op.machine or GENERAL) for row in rows):
        kind = "not secret" if op.secret else "secret"
        raise InvalidInput(f"the other values of {op.name!r} are {kind}, so this one must be too.", field="secret")
    queues = rows[0].queues if op.queues is None and rows else sorted(set(op.queues or ())) or None
    if op.secret and not queues:
        raise InvalidInput("a secret asset must name the queues whose robots may read it.", field="queues")
    return "[]" if queues == [] else item_rows.list_column(queues)


def _merged(old: AssetRow, op: SetAsset) -> JsonText:
    if old.is_secret and not op.secret:
        raise InvalidInput(f"{old.name!r} is secret, and that would show its other fields.", field="secret")
    if op.value == "{}":  # only its queues or its description change
        return JsonText(old.json())
    if not isinstance(fields := decode_stored(old.json()), dict):
        raise InvalidInput(f"{old.name!r} has no fields. Give its whole value.", field="value")
    return parse_argument("value", parse_value, fields | decode_stored(op.value.encode()))


def _holds(row: AssetRow, op: SetAsset) -> bool:
    if not (op.secret and row.sealed):
        return not op.secret and row.plain == op.value
    return cipher.unseal_if_able(row.sealed) == op.value.encode()


def _record(ctx: Context, old: AssetRow | None, new: AssetRow) -> None:
    audit.values(ctx, _for_audit(ctx, old) if old else None, _for_audit(ctx, new))
    ctx.entry.note = str(new)


def _for_audit(ctx: Context, row: AssetRow) -> dict[str, Any]:
    """A secret's version stands in for its value, and shows that it has changed."""
    shown = {"version": row.version} if row.is_secret else {"value": row.public(ctx).value}
    return {"secret": bool(row.is_secret), "queues": row.queues, "description": row.description or None, **shown}


@handles(ListAssets)
def list_assets(ctx: Context, op: ListAssets) -> list[Asset]:
    return [row.public(ctx) for row in asset_rows.read(ctx, "TRUE")]


@handles(DeleteAsset)
def delete_asset(ctx: Context, op: DeleteAsset) -> None:
    asset_rows.lock(ctx)
    rows = asset_rows.read(ctx, "name = :name", name=op.name)
    if not rows:
        hint = did_you_mean(op.name, ctx.db.column("SELECT name FROM assets"))
        raise AssetNotFound(f"There is no asset {op.name!r}.{hint}")
    if not (chosen := [row for row in rows if op.machine in (None, row.machine)]):
        raise AssetNotFound(f"The asset {op.name!r} has no value for the machine {op.machine!r}.")
    ctx.db.run("DELETE FROM assets WHERE version = ANY(:versions)", versions=[row.version for row in chosen])
    if len(chosen) == len(rows):
        ctx.db.run("DELETE FROM asset_reads WHERE name = :name", name=op.name)
    refused_logins.end_for(ctx, chosen)
    asset_rows.mark_queues(ctx, rows[0].queues or ())
    audit.values(ctx, _for_audit(ctx, chosen[0]), None)
    ctx.entry.note = ", ".join(map(str, chosen))
