"""Console sessions. They are stored in the database, so that signing out takes effect on every server."""

from typing import NamedTuple

from worktray.engine.access import people, tokens
from worktray.engine.audit import audit
from worktray.engine.core.context import Context, PendingEntry
from worktray.model.access import Caller, Identity, Principal
from worktray.storage.base import Reply, Transaction

LASTS_SECONDS = 12 * 3600
DRAFT_SECONDS = 15 * 60
_MOST_DRAFTS = 200  # limited, because storing one needs no sign-in


class Session(NamedTuple):
    principal: Principal
    unconfirmed_for: float
    """The seconds since the provider last vouched for the person. 0 for a token."""
    renewal: str | None
    """The encrypted refresh token, for asking the provider again."""


def start(db: Transaction, key: str, token_id: str) -> None:
    if _insert(db, key, token_id):
        _record(db, key, "signed in")


def start_person(db: Transaction, key: str, said: Identity, renewal: str | None) -> bool:
    """Returns False, and starts none, if no grant applies."""
    person_id = people.record(db, said)
    if not (person_id and people.principal(db, person_id)):
        return False
    if _insert(db, key, person_id):
        db.run("UPDATE people SET signed_in_at = :now WHERE id = :id", id=person_id)
        _confirm(db, key, renewal)
        _record(db, key, "signed in", {"issuer": said.issuer, "subject": said.subject})
    return True


def _insert(db: Transaction, key: str, principal_id: str) -> Reply:
    db.run("DELETE FROM sessions WHERE ends_at <= :now")
    return db.run(
        "INSERT INTO sessions (hash, principal_id, ends_at) VALUES (:hash, :id, :ends_at) ON CONFLICT DO NOTHING",
        hash=tokens.hashed(key),
        id=principal_id,
        ends_at=db.now() + LASTS_SECONDS,
    )


def recognise(db: Transaction, key: str) -> Session | None:
    """None if the session has ended, its token is no longer valid, or its person has no grant."""
    for id, seconds, renewal in db.rows(
        "SELECT principal_id, :now - confirmed_at, renewal FROM sessions WHERE hash = :hash AND ends_at > :now",
        hash=tokens.hashed(key),
    ):
        if principal := tokens.valid(db, "id = :id", id=id) if seconds is None else people.principal(db, id):
            return Session(principal, seconds or 0, renewal)
    return None


def may_ask_provider(db: Transaction, key: str, renewal: str, pause: float) -> bool:
    """True for one request at a time. A provider may end the sign-in if it gets a refresh token twice."""
    is_free = "renewal = :renewal AND (asked_at IS NULL OR abs(:now - asked_at) > :pause)"
    asking = f"UPDATE sessions SET asked_at = :now WHERE hash = :hash AND {is_free}"
    return bool(db.run(asking, hash=tokens.hashed(key), renewal=renewal, pause=pause))


def note_answer(db: Transaction, key: str, said: Identity | None, renewal: str | None) -> None:
    """Stores the provider's answer to a refresh. If it refused, the person must sign in there again."""
    if said:
        people.record(db, said)
        _confirm(db, key, renewal)
    else:
        db.run("UPDATE sessions SET confirmed_at = 0, renewal = NULL WHERE hash = :hash", hash=tokens.hashed(key))


def _confirm(db: Transaction, key: str, renewal: str | None) -> None:
    confirming = "UPDATE sessions SET confirmed_at = :now, asked_at = NULL, renewal = :renewal WHERE hash = :hash"
    db.run(confirming, hash=tokens.hashed(key), renewal=renewal)


def end(db: Transaction, key: str) -> None:
    _record(db, key, "signed out")
    forget(db, key)


def forget(db: Transaction, key: str) -> None:
    db.run("DELETE FROM sessions WHERE hash = :hash", hash=tokens.hashed(key))


def _record(db: Transaction, key: str, action: str, values: dict[str, str] | None = None) -> None:
    if session := recognise(db, key):
        caller = Caller(session.principal.name, session.principal)
        audit.write(Context(db, caller), PendingEntry(action, after=values))


def keep_draft(db: Transaction, key: str, sealed: str) -> None:
    """Keeps a filled-in form while the person signs in again at the provider. It is too large for a cookie."""
    newest = f"SELECT hash FROM form_drafts WHERE kept_at > :now - {DRAFT_SECONDS} ORDER BY kept_at DESC"
    db.run(f"DELETE FROM form_drafts WHERE hash NOT IN ({newest} LIMIT {_MOST_DRAFTS})")
    keeping = "INSERT INTO form_drafts VALUES (:hash, :sealed, :now) ON CONFLICT DO NOTHING"
    db.run(keeping, hash=tokens.hashed(key), sealed=sealed)


def draft(db: Transaction, key: str) -> str | None:
    sealed: str | None = db.value("SELECT sealed FROM form_drafts WHERE hash = :hash", hash=tokens.hashed(key))
    return sealed
