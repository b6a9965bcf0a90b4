"""Console sessions. They are stored in the database, so that signing out takes effect on every server."""

from worktray.engine.access import tokens
from worktray.engine.audit import audit
from worktray.engine.core.context import Context, PendingEntry
from worktray.model.access import Caller, TokenInfo
from worktray.storage.base import Transaction

LASTS_SECONDS = 12 * 3600


def start(db: Transaction, key: str, token_id: str) -> None:
    db.run("DELETE FROM sessions WHERE ends_at <= :now")
    is_new = db.run(
        "INSERT INTO sessions VALUES (:hash, :token_id, :ends_at) ON CONFLICT DO NOTHING",
        hash=tokens.hashed(key),
        token_id=token_id,
        ends_at=db.now() + LASTS_SECONDS,
    )
    if is_new:
        _record(db, key, "signed in")


def recognise(db: Transaction, key: str) -> TokenInfo | None:
    """The session's token, or None if the session has ended or the token was revoked."""
    is_its_token = "id = (SELECT token_id FROM sessions WHERE sessions.hash = :hash AND ends_at > :now)"
    return tokens.unrevoked(db, is_its_token, hash=tokens.hashed(key))


def end(db: Transaction, key: str) -> None:
    _record(db, key, "signed out")
    db.run("DELETE FROM sessions WHERE hash = :hash", hash=tokens.hashed(key))


def _record(db: Transaction, key: str, action: str) -> None:
    if token := recognise(db, key):
        audit.write(Context(db, Caller(token.name, token)), PendingEntry(action))
