"""The engine's SQL, as SQLite runs it."""

import re
import time
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from functools import lru_cache
from itertools import chain, islice, product
from typing import Any

import apsw
import msgspec

from worktray.model.parsing.patterns import Pattern, Wild
from worktray.storage.base import REFUSAL, Conflict, Mode, Reply, Row, Transaction

clock = time.time
"""The database's clock. The local one will do, because only one machine uses a SQLite file."""

_LIST = re.compile(r"= ANY\(:(\w+)\)")
_NUMBER = re.compile(r"-?[0-9]{1,100}(\.[0-9]{1,100})?")
_REPLACEMENTS = {
    r"FOR (UPDATE|NO KEY UPDATE|SHARE|KEY SHARE)( OF \w+)?( SKIP LOCKED)?": "",  # a writer has the whole file
    r"\bvalue_for\((\w+), (:\w+)\)": r"(\2 ->> CAST(\1 AS TEXT))",
    _LIST.pattern: r"IN (SELECT value FROM json_each(:\1))",
    r"= ANY\((ARRAY)?\(": "IN (SELECT * FROM (",
    r"\bjson_elements\(": "json_each(",
    r"\brandom_text\(\)": "lower(hex(randomblob(8)))",
    r"\bleast\(": "min(",
    r"\bxmin\b": "NULL",
    r"\bstrpos\(": "instr(",
    " ~ ": " GLOB ",
    r"ALTER TABLE (\w+) ADD PRIMARY KEY": r"CREATE UNIQUE INDEX \1_key ON \1",
    "SERIAL_KEY": "INTEGER PRIMARY KEY AUTOINCREMENT",
}
_LOST_RACE = (apsw.SQLITE_CONSTRAINT_UNIQUE, apsw.SQLITE_CONSTRAINT_PRIMARYKEY)
_ROWS_IN_A_STATEMENT = 500
_decode_exactly = msgspec.json.Decoder(float_hook=Decimal).decode


@lru_cache(maxsize=1000)
def translate(sql: str) -> tuple[str, list[str]]:
    """The statement for SQLite, and the names of its parameters that are lists."""
    lists = list(set(_LIST.findall(sql)))
    for pattern, replacement in _REPLACEMENTS.items():
        sql = re.sub(pattern, replacement, sql)
    return sql, lists


def has_members(payload: str, wanted: str) -> bool:
    """Whether a JSON object has each of these members. SQLite's own JSON would round long numbers."""
    found = _decode_exactly(payload)
    return isinstance(found, dict) and all(
        key in found and _same(found[key], value) for key, value in _decode_exactly(wanted).items()
    )


def member_text(payload: str, key: str) -> str | None:
    """A JSON object's member, with no quotes around text."""
    found = _decode_exactly(payload)
    value = found.get(key) if isinstance(found, dict) else None
    if isinstance(value, Decimal):
        return f"{value:f}"
    return value if isinstance(value, str | None) else msgspec.json.encode(value).decode()


def member_number(payload: str, key: str) -> float | None:
    """The member as a number, if it is a number or numeric text."""
    text = member_text(payload, key)
    return float(text) if text and _NUMBER.fullmatch(text) else None


FUNCTIONS = (has_members, member_text, member_number)
"""SQL functions of two arguments. PostgreSQL has its own of the same names."""


def _same(left: Any, right: Any) -> bool:
    """Equality in JSON, where true is not 1."""
    if left != right:
        return False
    if isinstance(left, dict):
        return all(_same(value, right[key]) for key, value in left.items())
    if isinstance(left, list):
        return all(map(_same, left, right))
    return isinstance(left, bool) == isinstance(right, bool)


class SqliteTransaction(Transaction):
    def __init__(self, connection: apsw.Connection, mode: Mode) -> None:
        super().__init__(mode)
        self._connection = connection

    def query(self, sql: str, parameters: dict[str, Any]) -> list[Row]:
        statement, lists = translate(sql)
        parameters.update(self.always, now=self.now())
        if lists:
            parameters = parameters | {name: msgspec.json.encode(parameters[name]).decode() for name in lists}
        return self._execute(statement, parameters)

    def _execute(self, statement: str, bindings: Any) -> list[Row]:
        try:
            return self._connection.execute(statement, bindings).fetchall()
        except apsw.ConstraintError as error:
            if getattr(error, "extendedresult", None) not in _LOST_RACE:
                raise
            raise Conflict(str(error)) from None

    def send(self, sql: str, parameters: dict[str, Any]) -> Reply:
        rows = self.query(sql, parameters)
        return Reply(self).arrive(rows, 0 if sql.lstrip().startswith("SELECT") else self._connection.changes())

    def now(self) -> float:
        return int(clock() * 1e6) / 1e6  # whole microseconds, like the times that users get and filter by

    def load(self, table: str, same: Mapping[str, object], varying: Mapping[str, Sequence[object]]) -> None:
        # A multi-row INSERT opens each index only once. OR FAIL avoids a statement journal.
        same, columns = self._with_time(same), ", ".join([*same, *varying])
        head = f"INSERT OR FAIL INTO {table} ({columns}) SELECT {'?, ' * len(same)}* FROM"
        row = f"({', '.join('?' * len(varying))})"
        values: Iterator[Any] = chain.from_iterable(zip(*varying.values(), strict=True))
        while piece := list(islice(values, _ROWS_IN_A_STATEMENT * len(varying))):
            rows = ", ".join([row] * (len(piece) // len(varying)))
            self._execute(f"{head} (VALUES {rows})", [*same.values(), *piece])

    def dump(self, table: str) -> Iterator[Row]:
        return self._connection.execute(f"SELECT {', '.join(self.columns(table))} FROM {table}")

    def columns(self, table: str) -> list[str]:
        return self.column("SELECT name FROM pragma_table_info(:table)", table=table)

    def last_number(self, table: str) -> int:
        return self.value("SELECT seq FROM sqlite_sequence WHERE name = :table", table=table) or 0

    def continue_numbers(self, table: str, after: int) -> None:
        self.run("DELETE FROM sqlite_sequence WHERE name = :table", table=table)
        self.run("INSERT INTO sqlite_sequence VALUES (:table, :after)", table=table, after=after)

    def lock(self, key: str, shared: bool = False) -> None:
        """Nothing to do: a writer has already locked the whole file."""

    def tables(self) -> list[str]:
        return self.column("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*'")

    def migrate(self, script: str) -> None:
        self._connection.execute(translate(script)[0])

    def refuse_changes(self, tables: Sequence[str]) -> None:
        # SQLite has no statement triggers. A row trigger that calls a missing function fails at compile time instead.
        for table, verb in product(tables, ("INSERT", "UPDATE", "DELETE")):
            self.run(f"CREATE TRIGGER {REFUSAL}_{verb}_{table} BEFORE {verb} ON {table} BEGIN SELECT {REFUSAL}(); END")

    def allow_changes(self) -> None:
        for name in self.column(f"SELECT name FROM sqlite_schema WHERE type = 'trigger' AND name GLOB '{REFUSAL}_*'"):
            self.run(f"DROP TRIGGER {name}")

    @staticmethod
    def pattern(pattern: Pattern) -> str:
        def glob(piece: str | Wild) -> str:
            if isinstance(piece, Wild):
                return piece.value
            return f"[{piece}]" if len(piece) > 1 or piece in "*?[" else piece

        return "".join(map(glob, pattern))
