"""What a run leaves behind. The database is read with plain SQL, and not through the code under test."""

import json
from dataclasses import dataclass
from typing import NamedTuple

from psycopg import errors

from faults import accounts, office, returns, transfers
from faults.bank import Bank
from faults.ledger import Call, read_calls
from tests.support.databases import is_postgres, query

_IN_LEDGERS = f"""queue_number IN (
    SELECT number FROM queues WHERE name
        NOT IN ('{office.QUEUE}', '{office.TICKS}', '{returns.QUEUE}', '{transfers.QUEUE}', '{accounts.QUEUE}')
)"""
_WAITING_IN_SEQUENCES = "SELECT number FROM items WHERE sequence IS NOT NULL AND status IN ('new', 'postponed')"
_OPEN_STEP = "It stopped inside the step 'pay'. "


class Attempt(NamedTuple):
    id: str
    queue: str
    origin: int
    attempt: int
    status: str
    retried_as: str | None
    worker: str | None
    started_at: float | None
    payload: str
    result: str | None
    error: str | None
    remarks: str | None

    @property
    def left_a_step_open(self):
        return (self.error or "").startswith(_OPEN_STEP)

    @property
    def said(self):
        """The robot's own words."""
        return self.result or (self.error or "").removeprefix(_OPEN_STEP).partition("\n")[0]


class Message(NamedTuple):
    workflow_id: str
    state: str
    received_at: float | None
    body: str


class Step(NamedTuple):
    origin: int
    payload: str
    state: str
    result: str | None


@dataclass
class Evidence:
    calls: list[Call]
    attempts: list[Attempt]
    put_backs: list[tuple[str, str, str]]
    """The action, the attempt's id and the note. What worktray itself puts back has no note, and was never started."""
    answers: list[tuple[str, str]]
    """The question's name and the value."""
    steps: list[Step]
    payments: list[tuple[str, str]]
    """The item's payload and the receipt, as the bank has them."""
    checks: int
    """How many open steps a check has settled."""
    messages: list[Message]
    lines: list[tuple[str, str]]
    """The attempt's id, and a line of its log."""
    files: list[tuple[str, str]]
    """The attempt's id, and the name of a file of its evidence."""
    stranded: list[int]
    """The numbers of the items that still wait in a sequence."""
    corruption: list[str]
    logs: dict[str, str]


def gather(folder, database):
    columns = ", ".join(Attempt._fields[3:])
    attempts = query(
        database,
        f"""
        SELECT items.id, queues.name, coalesce(origin, items.number), {columns}
        FROM items JOIN queues ON queues.number = queue_number
        WHERE {_IN_LEDGERS} ORDER BY items.number
        """,
    )
    put_backs = query(
        database,
        f"""
        SELECT action, id, note FROM events
        JOIN items ON coalesce(items.origin, items.number) = events.origin AND items.attempt = events.attempt
        WHERE action IN ('released', 'postponed', 'asked') AND (note IS NOT NULL OR action = 'asked') AND {_IN_LEDGERS}
        """,
    )
    is_answered = "state = 'answered' AND answered_by IS NOT NULL"
    answers = query(database, f"SELECT name, value FROM questions WHERE {is_answered} AND {_IN_LEDGERS}")
    with_items = f"steps JOIN items ON number = steps.origin WHERE {_IN_LEDGERS}"
    steps = query(database, f"SELECT number, payload, state, steps.result FROM {with_items}")
    ((checks,),) = query(database, "SELECT count(*) FROM events WHERE substr(action, 1, 11) = 'check found'")
    messages = query(database, f"SELECT {', '.join(Message._fields)} FROM messages")
    of_attempts = f"JOIN (SELECT number, id FROM items WHERE {_IN_LEDGERS}) AS attempts ON number = item"
    logs = query(database, f"SELECT id, log FROM evidence {of_attempts} WHERE log IS NOT NULL")
    return Evidence(
        read_calls(folder),
        [_decoded(Attempt(*row), "payload", "result") for row in attempts],
        [(action, id, note.partition(",")[0]) for action, id, note in put_backs],
        [(name, json.loads(value)) for name, value in answers],
        [_decoded(Step(*row), "payload", "result") for row in steps],
        Bank(folder).payments(),
        checks,
        [_decoded(Message(*row), "body") for row in messages],
        [(id, text) for id, log in logs for *_, text in json.loads(log)[0]],
        query(database, f"SELECT id, name FROM evidence_files {of_attempts}"),
        [number for (number,) in query(database, _WAITING_IN_SEQUENCES)],
        corruption(database),
        {path.name: path.read_text(errors="replace") for path in folder.glob("*.log")},
    )


def _decoded(row, *fields):
    return row._replace(**{field: json.loads(getattr(row, field) or "null") for field in fields})


def corruption(database):
    if not is_postgres(database):
        return [line for (line,) in query(database, "PRAGMA integrity_check") if line != "ok"]
    query(database, "CREATE EXTENSION IF NOT EXISTS amcheck")
    ours = "relnamespace = 'worktray'::regnamespace"
    tables = query(database, f"SELECT msg FROM pg_class, verify_heapam(oid) WHERE {ours} AND relkind = 'r'")
    try:
        query(database, f"SELECT bt_index_parent_check(oid, true) FROM pg_class WHERE {ours} AND relkind = 'i'")
    except (errors.IndexCorrupted, errors.DataCorrupted) as error:
        return [str(error)]
    return [line for (line,) in tables]
