"""Tokens. They are long and random, so an unsalted fast hash is enough."""

from worktray.engine.audit import audit
from worktray.engine.core import item_rows
from worktray.engine.core.context import Context, handles
from worktray.model.access import NewToken, TokenInfo
from worktray.model.enums import Role
from worktray.model.errors import InvalidInput, did_you_mean
from worktray.model.ids import new_id
from worktray.model.parsing.json_text import decode
from worktray.model.parsing.times import to_datetime, to_datetime_or_none
from worktray.protocol import wire
from worktray.protocol.operations.tokens import CreateToken, GetOwnToken, ListTokens, RevokeToken
from worktray.storage.base import Transaction


def hashed(key: str) -> str:
    import hashlib  # slow to load, and only a server needs it

    return hashlib.sha256(key.encode(errors="replace")).hexdigest()


def _read(db: Transaction, condition: str, /, **parameters: object) -> list[TokenInfo]:
    columns = "id, name, role, queues, created_at, revoked_at, approves"
    return [_info(*row) for row in db.query(f"SELECT {columns} FROM tokens WHERE {condition}", parameters)]


def _info(
    id: str, name: str, role: str, queues: str | None, created: float, revoked: float | None, groups: str | None
) -> TokenInfo:
    times = to_datetime(created), to_datetime_or_none(revoked)
    return TokenInfo(id, name, Role(role), decode(queues or "null"), decode(groups or "[]"), *times)


def unrevoked(db: Transaction, condition: str, /, **parameters: object) -> TokenInfo | None:
    found = _read(db, condition, **parameters)
    return found[0] if found and not found[0].revoked_at else None


def recognise(db: Transaction, token: str) -> TokenInfo | None:
    """What the token may do, or None if it is unknown or revoked."""
    return unrevoked(db, "hash = :hash", hash=hashed(token))


@handles(CreateToken)
def create(ctx: Context, op: CreateToken) -> NewToken:
    namesakes = _read(ctx.db, "name = :name AND revoked_at IS NULL", name=op.name)
    if _read(ctx.db, "hash = :hash FOR KEY SHARE", hash=hashed(op.token)):
        audit.skip(ctx)  # the call was sent again
    else:
        audit.values(ctx, None, op.given(name for name in op.__struct_fields__ if name != "token"))
        if namesakes:
            raise InvalidInput(f"There is a token named {op.name!r} already. Revoke it, or choose another name.")
        ctx.db.run(
            """
            INSERT INTO tokens (id, name, role, queues, approves, hash, created_at)
            VALUES (:id, :name, :role, :queues, :groups, :hash, :now)
            """,
            id=new_id(),
            name=op.name,
            role=op.role,
            queues=item_rows.list_column(op.queues),
            groups=item_rows.list_column(op.groups),
            hash=hashed(op.token),
        )
    info = recognise(ctx.db, op.token)
    if info is None or (info.name, info.role, info.queues, info.groups) != (op.name, op.role, op.queues, op.groups):
        raise InvalidInput("it has been used before. Leave it out to get a new one.", field="token")
    return NewToken(info.id, info.name, info.role, info.queues, info.groups, info.created_at, None, op.token)


@handles(ListTokens)
def list_tokens(ctx: Context, op: ListTokens) -> list[TokenInfo]:
    return _read(ctx.db, "TRUE ORDER BY created_at")


@handles(GetOwnToken)
def get_own_token(ctx: Context, op: GetOwnToken) -> TokenInfo | None:
    return ctx.caller.token


@handles(RevokeToken)
def revoke(ctx: Context, op: RevokeToken) -> TokenInfo:
    is_named = "(name = :name OR id = :name)"
    revoked = ctx.db.rows(
        f"UPDATE tokens SET revoked_at = :now WHERE {is_named} AND revoked_at IS NULL RETURNING name, role",
        name=op.name,
    )
    audit.values(ctx, dict(zip(("name", "role"), revoked[0], strict=True)) if revoked else None, None)
    found = _read(ctx.db, f"{is_named} ORDER BY created_at", name=op.name)
    if not found:
        hint = did_you_mean(op.name, (token.name for token in _read(ctx.db, "revoked_at IS NULL")))
        raise InvalidInput(f"There is no token {op.name!r}.{hint}")
    return found[-1]


def drop_queue(ctx: Context, name: str) -> None:
    """Removes a deleted queue from all tokens, so that none gets access to a later queue of that name."""
    is_limited_to_it = ":name IN (SELECT value FROM json_elements(queues))"
    for token in _read(ctx.db, f"{is_limited_to_it} ORDER BY id FOR UPDATE", name=name):
        left = wire.encode([queue for queue in token.queues or () if queue != name]).decode()
        ctx.db.run("UPDATE tokens SET queues = :left WHERE id = :id", left=left, id=token.id)
