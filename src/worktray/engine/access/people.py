"""The people who have signed in at the provider, and the tokens that count as them."""

from worktray.engine.access import grants
from worktray.engine.audit import audit
from worktray.engine.core.context import Context, handles
from worktray.model.access import Identity, Person, PersonInfo, grants_for, member_key
from worktray.model.errors import InvalidInput, did_you_mean
from worktray.model.ids import new_id
from worktray.model.parsing.json_text import decode
from worktray.model.parsing.times import to_datetime
from worktray.protocol import wire
from worktray.protocol.operations.tokens import EndSessions, ListPeople
from worktray.storage.base import Transaction

_IS_THEIR_SESSION = "(principal_id = {0} OR principal_id IN (SELECT tokens.id FROM tokens WHERE person_id = {0}))"


def _read(db: Transaction, condition: str = "TRUE", /, **parameters: object) -> list[PersonInfo]:
    sessions = f"SELECT count(*) FROM sessions WHERE ends_at > :now AND {_IS_THEIR_SESSION.format('people.id')}"
    columns = f"issuer, subject, name, email, member_of, id, signed_in_at, ({sessions})"
    rows = db.query(f"SELECT {columns} FROM people WHERE {condition} ORDER BY name", parameters)
    return [
        PersonInfo(issuer, subject, name, email, decode(member_of), id, to_datetime(at), sessions)
        for issuer, subject, name, email, member_of, id, at, sessions in rows
    ]


def principal(db: Transaction, person_id: str) -> Person | None:
    """The person with their present rights, or None if no grant applies to them."""
    for name, member_of in db.rows("SELECT name, member_of FROM people WHERE id = :id", id=person_id):
        if theirs := grants_for(decode(member_of), grants.read_all(db)):
            return Person.with_grants(person_id, name, ids_of(db, person_id), theirs)
    return None


def ids_of(db: Transaction, person: str) -> list[str]:
    """The ids that count as one person. Until they have signed in, `person` is the text by which tokens name them."""
    theirs = "SELECT id FROM tokens WHERE coalesce(person_id, person) = :person"
    return sorted(db.column(f"{theirs} UNION SELECT id FROM people WHERE id = :person", person=person))


def record(db: Transaction, said: Identity) -> str | None:
    """Stores what the provider said, and returns the person's id. A stranger to whom no grant applies is not stored."""
    db.lock("people")
    is_them = "issuer = :issuer AND subject = :subject"
    known = db.value(f"SELECT id FROM people WHERE {is_them}", issuer=said.issuer, subject=said.subject)
    if not (known or grants_for(said.member_of, grants.read_all(db))):
        return None
    person_id: str = known or new_id()
    # The history shows only names, so two people must not share one.
    is_taken = db.value("SELECT 1 FROM people WHERE name = :name AND id <> :id", name=said.name, id=person_id)
    db.run(
        """
        INSERT INTO people VALUES (:id, :issuer, :subject, :name, :email, :member_of, :now)
        ON CONFLICT (id) DO UPDATE SET name = :name, email = :email, member_of = :member_of
        """,
        id=person_id,
        issuer=said.issuer,
        subject=said.subject,
        name=f"{said.name} <{said.email or said.subject}>" if is_taken else said.name,
        email=said.email,
        member_of=wire.encode(said.member_of).decode(),
    )
    for token_id, named in db.rows("SELECT id, person FROM tokens WHERE person IS NOT NULL AND person_id IS NULL"):
        if _is_called(said, named):
            db.run("UPDATE tokens SET person_id = :person WHERE id = :id", person=person_id, id=token_id)
    return person_id


def _is_called(person: Identity, text: str) -> bool:
    return text == person.subject or member_key(text) == member_key(person.email or "")


def _find(db: Transaction, text: str) -> PersonInfo | None:
    everybody = _read(db)
    found = [each for each in everybody if text == each.id or _is_called(each, text)]
    found = found or [each for each in everybody if text == each.name or each.name.startswith(f"{text} <")]
    if len(found) > 1:
        choices = ", ".join(f"{each.id} for {each.name}" for each in found)
        raise InvalidInput(f"{text!r} could be several people. Give the id: {choices}.", field="person")
    return found[0] if found else None


def id_for_token(db: Transaction, text: str | None) -> str | None:
    """The id of the person whom a token names. None if they have not signed in yet: `record` then links the token."""
    if text is None:
        return None
    db.lock("people")
    person = _find(db, text)
    return person.id if person else None


@handles(ListPeople)
def list_people(ctx: Context, op: ListPeople) -> list[PersonInfo]:
    return _read(ctx.db)


@handles(EndSessions)
def end_sessions(ctx: Context, op: EndSessions) -> PersonInfo:
    if (person := _find(ctx.db, op.person)) is None:
        hint = did_you_mean(op.person, (each.email or each.name for each in _read(ctx.db)))
        raise InvalidInput(f"Nobody has signed in as {op.person!r}.{hint}")
    ctx.db.run(f"DELETE FROM sessions WHERE {_IS_THEIR_SESSION.format(':id')}", id=person.id)
    audit.values(ctx, {"person": person.name, "sessions": person.sessions}, None)
    return _read(ctx.db, "id = :id", id=person.id)[0]
