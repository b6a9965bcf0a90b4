"""Tokens. They are long and random, so an unsalted fast hash is enough."""

from typing import Any

from msgspec import UNSET
from msgspec.structs import asdict, replace

from worktray.engine.access import grants, people
from worktray.engine.audit import audit
from worktray.engine.core import item_rows
from worktray.engine.core.context import Context, handles
from worktray.model.access import NewToken, TokenInfo
from worktray.model.enums import Role
from worktray.model.errors import InvalidInput, did_you_mean
from worktray.model.ids import new_id
from worktray.model.parsing.json_text import decode
from worktray.model.parsing.times import When, to_datetime, to_datetime_or_none
from worktray.protocol.operations.tokens import (
    CreateToken,
    GetOwnToken,
    ListTokens,
    RevokeToken,
    UpdateToken,
    require_sound_rights,
)
from worktray.storage.base import Row, Transaction

_IS_NAMED = "(name = :name OR id = :name)"
_COLUMNS = "id, name, role, queues, approves, created_at, revoked_at, expires_at, last_used_at, person, person_id"


def hashed(key: str) -> str:
    import hashlib  # slow to load, and only a server needs it

    return hashlib.sha256(key.encode(errors="replace")).hexdigest()


def _read(db: Transaction, condition: str, /, **parameters: object) -> list[TokenInfo]:
    return [_info(db, row) for row in db.query(f"SELECT {_COLUMNS} FROM tokens WHERE {condition}", parameters)]


def _info(db: Transaction, row: Row) -> TokenInfo:
    id, name, role, queues, groups, created, revoked, expires, used, person, person_id = row
    rights = Role(role), decode(queues or "null"), decode(groups or "[]")
    times = to_datetime_or_none(revoked), to_datetime_or_none(expires), to_datetime_or_none(used)
    same_as = people.ids_of(db, person_id or person) if person else []
    person_name = person_id and db.value("SELECT name FROM people WHERE id = :id", id=person_id)
    return TokenInfo(id, name, *rights, same_as, to_datetime(created), *times, person, person_name)


def valid(db: Transaction, condition: str, /, **parameters: object) -> TokenInfo | None:
    found = _read(db, f"{condition} AND {grants.TOKEN_IS_VALID}", **parameters)
    return found[0] if found else None


def recognise(db: Transaction, token: str) -> TokenInfo | None:
    """What the token may do, or None if it is unknown, revoked or expired."""
    return valid(db, "hash = :hash", hash=hashed(token))


def note_use(db: Transaction, token_id: str) -> None:
    db.run("UPDATE tokens SET last_used_at = :now WHERE id = :id", id=token_id)


@handles(CreateToken)
def create(ctx: Context, op: CreateToken) -> NewToken:
    namesakes = _read(ctx.db, "name = :name AND revoked_at IS NULL", name=op.name)
    if _read(ctx.db, "hash = :hash FOR KEY SHARE", hash=hashed(op.token)):
        audit.skip(ctx)  # the call was sent again
    else:
        if namesakes:
            raise InvalidInput(f"There is a token named {op.name!r} already. Revoke it, or choose another name.")
        ctx.db.run(
            """
            INSERT INTO tokens (id, name, role, queues, approves, hash, created_at, expires_at, person, person_id)
            VALUES (:id, :name, :role, :queues, :groups, :hash, :now, :expires_at, :person, :person_id)
            """,
            id=new_id(),
            name=op.name,
            role=op.role,
            queues=item_rows.list_column(op.queues),
            groups=item_rows.list_column(op.groups),
            hash=hashed(op.token),
            expires_at=_expiry(ctx, op.expires),
            person=op.person,
            person_id=people.id_for_token(ctx.db, op.person),
        )
    info = recognise(ctx.db, op.token)
    if info is None or (info.name, info.role, info.queues, info.groups) != (op.name, op.role, op.queues, op.groups):
        raise InvalidInput("it has been used before. Leave it out to get a new one.", field="token")
    audit.values(ctx, None, {key: value for key, value in _settings(info).items() if value})
    return NewToken(**asdict(info), token=op.token)


def _expiry(ctx: Context, expires: When | None) -> float | None:
    now = ctx.db.now()
    if expires and expires.at(now) <= now:
        raise InvalidInput("it has passed. To end a token now, revoke it.", field="expires")
    return expires.at(now) if expires else None


def _settings(token: TokenInfo) -> dict[str, Any]:
    settings = {key: getattr(token, key) for key in ("name", "role", "queues", "groups", "person")}
    return settings | {"expires": token.expires and token.expires.isoformat(timespec="seconds")}


@handles(UpdateToken)
def update(ctx: Context, op: UpdateToken) -> TokenInfo:
    found = _read(ctx.db, f"{_IS_NAMED} AND revoked_at IS NULL FOR UPDATE", name=op.name)
    if not found:
        raise _no_such_token(ctx, op.name)
    old = found[0]
    role = op.role or old.role
    groups = old.groups if op.groups is UNSET else op.groups or []
    require_sound_rights(role, None if op.queues is UNSET else op.queues, groups)
    # Either change would let somebody approve what they have done with this token.
    if old.role == Role.ROBOT != role:
        raise InvalidInput("a robot's token keeps its role. Make a new token.", field="role")
    if old.person_name and op.person not in (UNSET, old.person):
        raise InvalidInput(f"the token has counted as {old.person_name}, and stays theirs.", field="person")
    columns: dict[str, object] = {"role": role, "approves": item_rows.list_column(groups)}
    if op.queues is not UNSET:
        columns["queues"] = item_rows.list_column(op.queues)
    if op.expires is not UNSET:
        columns["expires_at"] = _expiry(ctx, op.expires)
    if op.person is not UNSET and not old.person_name:
        columns |= {"person": op.person, "person_id": people.id_for_token(ctx.db, op.person)}
    ctx.db.run(
        f"UPDATE tokens SET {', '.join(f'{key} = :{key}' for key in columns)} WHERE id = :id", id=old.id, **columns
    )
    (new,) = _read(ctx.db, "id = :id", id=old.id)
    audit.values(ctx, _settings(old), _settings(new))
    ctx.entry.note = old.name
    return new


@handles(ListTokens)
def list_tokens(ctx: Context, op: ListTokens) -> list[TokenInfo]:
    found = _read(ctx.db, "TRUE ORDER BY created_at")
    has_grants = ctx.db.value("SELECT 1 FROM grants LIMIT 1")
    return [replace(token, lacks_person=True) if has_grants and token.needs_person else token for token in found]


@handles(GetOwnToken)
def get_own_token(ctx: Context, op: GetOwnToken) -> TokenInfo | None:
    return ctx.caller.token


@handles(RevokeToken)
def revoke(ctx: Context, op: RevokeToken) -> TokenInfo:
    revoked = ctx.db.rows(
        f"UPDATE tokens SET revoked_at = :now WHERE {_IS_NAMED} AND revoked_at IS NULL RETURNING name, role",
        name=op.name,
    )
    audit.values(ctx, dict(zip(("name", "role"), revoked[0], strict=True)) if revoked else None, None)
    found = _read(ctx.db, f"{_IS_NAMED} ORDER BY created_at", name=op.name)
    if not found:
        raise _no_such_token(ctx, op.name)
    return found[-1]


def _no_such_token(ctx: Context, name: str) -> InvalidInput:
    names = ctx.db.column("SELECT name FROM tokens WHERE revoked_at IS NULL")
    return InvalidInput(f"There is no token {name!r}.{did_you_mean(name, names)}")
