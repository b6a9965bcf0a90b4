"""Grants, which give rights to the people who sign in. They are read for each request, so a change holds at once."""

from msgspec.structs import asdict

from worktray.engine.audit import audit
from worktray.engine.core import item_rows
from worktray.engine.core.context import Context, handles
from worktray.model.access import Grant, grants_for
from worktray.model.enums import Role
from worktray.model.errors import InvalidInput, did_you_mean
from worktray.model.parsing.json_text import decode
from worktray.protocol import wire
from worktray.protocol.operations.tokens import DeleteGrant, ListGrants, SetGrant
from worktray.storage.base import Transaction

TOKEN_IS_VALID = "revoked_at IS NULL AND (expires_at IS NULL OR expires_at > :now)"


def read_all(db: Transaction) -> list[Grant]:
    rows = db.rows("SELECT member, role, queues, approves FROM grants ORDER BY member")
    return [
        Grant(member, Role(role), decode(queues or "null"), decode(of or "[]")) for member, role, queues, of in rows
    ]


def _remove(ctx: Context, member: str) -> Grant | None:
    ctx.db.lock("grants")
    grant = next(iter(grants_for([member], read_all(ctx.db))), None)
    if grant:
        ctx.db.run("DELETE FROM grants WHERE member = :member", member=grant.member)
    return grant


@handles(SetGrant)
def set_grant(ctx: Context, op: SetGrant) -> Grant:
    old, new = _remove(ctx, op.member), Grant(op.member, op.role, op.queues, op.groups)
    ctx.db.run(
        "INSERT INTO grants VALUES (:member, :role, :queues, :groups)",
        member=op.member,
        role=op.role,
        queues=item_rows.list_column(op.queues),
        groups=item_rows.list_column(op.groups),
    )
    audit.values(ctx, asdict(old) if old else None, asdict(new))
    ctx.entry.note = op.member
    return new


@handles(ListGrants)
def list_grants(ctx: Context, op: ListGrants) -> list[Grant]:
    return read_all(ctx.db)


@handles(DeleteGrant)
def delete(ctx: Context, op: DeleteGrant) -> Grant:
    if (grant := _remove(ctx, op.member)) is None:
        hint = did_you_mean(op.member, (each.member for each in read_all(ctx.db)))
        raise InvalidInput(f"There is no grant for {op.member!r}.{hint}")
    audit.values(ctx, asdict(grant), None)
    return grant


def has_approver(db: Transaction, queue: str, group: str) -> bool:
    """Whether a token or a grant may approve for the group in this queue. In a tray that has neither, anybody may."""
    may_approve = """:group IN (SELECT value FROM json_elements(approves))
        AND (queues IS NULL OR :queue IN (SELECT value FROM json_elements(queues)))"""
    return bool(
        db.value(
            f"""
            SELECT EXISTS (SELECT 1 FROM grants WHERE {may_approve})
                OR EXISTS (SELECT 1 FROM tokens WHERE {TOKEN_IS_VALID} AND {may_approve})
                OR NOT (EXISTS (SELECT 1 FROM grants) OR EXISTS (SELECT 1 FROM tokens))
            """,
            queue=queue,
            group=group,
        )
    )


def drop_queue(ctx: Context, name: str) -> None:
    """Removes a deleted queue from all tokens and grants, so that none gets access to a later queue of that name."""
    is_limited_to_it = ":name IN (SELECT value FROM json_elements(queues))"
    for table, key in (("tokens", "id"), ("grants", "member")):
        limited = f"SELECT {key}, queues FROM {table} WHERE {is_limited_to_it} ORDER BY {key} FOR UPDATE"
        for each, queues in ctx.db.rows(limited, name=name):
            left = wire.encode([queue for queue in decode(queues) if queue != name]).decode()
            ctx.db.run(f"UPDATE {table} SET queues = :left WHERE {key} = :each", left=left, each=each)
