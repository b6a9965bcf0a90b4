"""Encrypts every stored secret again with the first key.

Each step is a commit of its own, so robots go on working. A rotation that is cut off leaves each secret whole, under
the old key or the new one.
"""

from typing import Any, NamedTuple

import msgspec

from worktray.engine.audit import audit
from worktray.engine.core import cipher
from worktray.engine.core.context import Context, handles
from worktray.model.errors import InvalidInput
from worktray.model.limits import MIB
from worktray.protocol import wire
from worktray.protocol.operations.assets import RotateKey, Rotation

_STEP_ROWS = 500
_STEP_BYTES = 8 * MIB


class Sealed(NamedTuple):
    """A column that holds encrypted values."""

    table: str
    key: str
    """The columns of the table's primary key."""
    column: str
    only_if: str = "TRUE"


SEALED = [
    Sealed("assets", "name, machine", "sealed"),
    Sealed("assets", "name, machine", "sealed_before"),
    Sealed("subscriptions", "name", "address"),
    Sealed("subscriptions", "name", "secret"),
    # Schedules and uploads hand their secrets on to items, so they come before those.
    Sealed("schedules", "queue_number, name", "secret"),
    Sealed("uploads", "id, part", "items", only_if="sealed"),
    Sealed("items", "number", "secret"),
    Sealed("items", "number", "sealed_result"),
    Sealed("steps", "origin, name", "sealed"),
    Sealed("questions", "origin, version", "sealed_form"),
    Sealed("questions", "origin, version", "sealed_value"),
    Sealed("evidence_files", "item, name", "content", only_if="sealed"),
]

_Cursor = tuple[int, list[int | str]]
"""An index into `SEALED`, and the key of the last row that is done there."""


@handles(RotateKey)
def rotate(ctx: Context, op: RotateKey) -> Rotation:
    cipher.require_key()
    index, after = _parse_cursor(op.after)
    sealed, done = SEALED[index], Rotation(0, {}, None)
    keys = _next_keys(ctx, sealed, after)
    for key in keys:
        _rotate_row(ctx, sealed, key, done)
    if keys or index + 1 < len(SEALED):
        done.next = cipher.seal(wire.encode([index, keys[-1]] if keys else [index + 1, []]).decode())
    if op.after:  # a rotation gets one entry, at its first step
        audit.skip(ctx)
    return done


def _parse_cursor(text: str | None) -> _Cursor:
    """A cursor is encrypted, so that it can be trusted."""
    try:
        return msgspec.json.decode(cipher.unseal(text), type=_Cursor) if text else (0, [])
    except (InvalidInput, ValueError, msgspec.DecodeError):
        raise InvalidInput("give the `next` of the step before, or leave it out.", field="after") from None


def _next_keys(ctx: Context, sealed: Sealed, after: list[Any]) -> list[list[Any]]:
    """The keys of the next rows that have a value, as many as one step can take."""
    marks, parameters = _as_parameters(after)
    rows = ctx.db.query(
        f"""
        SELECT octet_length({sealed.column}), {sealed.key} FROM {sealed.table}
        WHERE {f"({sealed.key}) > {marks}" if after else "TRUE"} AND {sealed.column} IS NOT NULL AND {sealed.only_if}
        ORDER BY {sealed.key} LIMIT {_STEP_ROWS}
        """,
        parameters,
    )
    keys, room = [], _STEP_BYTES
    for size, *key in rows:
        keys.append(key)
        if (room := room - size) <= 0:
            break
    return keys


def _rotate_row(ctx: Context, sealed: Sealed, key: list[Any], done: Rotation) -> None:
    marks, parameters = _as_parameters(key)
    this_row = f"({sealed.key}) = {marks} AND {sealed.column} IS NOT NULL"
    for old in ctx.db.column(f"SELECT {sealed.column} FROM {sealed.table} WHERE {this_row} FOR UPDATE", **parameters):
        new = cipher.under_first_key(old)
        if new is None and sealed.column != "sealed_before":  # an old value is kept only for redaction, so drop it
            done.unreadable[sealed.table] = done.unreadable.get(sealed.table, 0) + 1
        elif new != old:
            ctx.db.run(f"UPDATE {sealed.table} SET {sealed.column} = :new WHERE {this_row}", new=new, **parameters)
            done.encrypted += 1


def _as_parameters(key: list[Any]) -> tuple[str, dict[str, Any]]:
    parameters = {f"key{n}": value for n, value in enumerate(key)}
    return f"({', '.join(f':{name}' for name in parameters)})", parameters
