"""Sends several statements to PostgreSQL in one round trip.

It uses psycopg's wrapper of libpq's pipeline mode. A cursor costs more CPU than PostgreSQL needs for a short statement.
"""

from collections.abc import Generator, Sequence
from typing import Any

import psycopg
from psycopg import errors
from psycopg.adapt import PyFormat, Transformer
from psycopg.pq import ExecStatus, Format
from psycopg.pq.abc import PGresult
from psycopg.waiting import Wait

from worktray.storage.base import Reply, Row

Statement = tuple[bytes, Sequence[object], Reply | None]
"""SQL, its parameters, and where its outcome goes. One with no reply, such as BEGIN, is not prepared."""

_MOST_PREPARED = 500
_ROWS, _FAILED, _SYNC = ExecStatus.TUPLES_OK.value, ExecStatus.FATAL_ERROR.value, ExecStatus.PIPELINE_SYNC.value
_BINARY = Format.BINARY.value


class Pipeline:
    def __init__(self, connection: psycopg.Connection[Row], may_prepare: bool) -> None:
        self._connection, self._raw, self._may_prepare = connection, connection.pgconn, may_prepare
        self._values = Transformer(connection)
        self._prepared: dict[object, bytes] = {}
        self._names_used = 0

    def send(self, statements: Sequence[Statement]) -> None:
        """Runs the statements in order, and fills in their replies. It raises the first error, and skips the rest."""
        raw, values = self._raw, self._values
        if len(self._prepared) > _MOST_PREPARED:
            self._prepared.clear()
            self.send([(b"DEALLOCATE ALL", (), None)])
        preparing: dict[object, bytes] = {}
        expected: list[Any] = []
        raw.enter_pipeline_mode()
        for sql, parameters, reply in statements:
            dumped = values.dump_sequence(parameters, [PyFormat.AUTO] * len(parameters))
            if reply is None or not self._may_prepare:
                raw.send_query_params(sql, dumped, values.types, values.formats, _BINARY)
            else:
                key = sql, values.types
                if (name := self._prepared.get(key) or preparing.get(key)) is None:
                    self._names_used += 1
                    name = preparing[key] = b"worktray_%d" % self._names_used
                    raw.send_prepare(name, sql, values.types)
                    expected.append(key)
                raw.send_query_prepared(name, dumped, values.formats, _BINARY)
            expected.append(reply)
        raw.pipeline_sync()
        results = self._connection.wait(self._results())
        raw.exit_pipeline_mode()
        for result, target in zip(results, [*expected, None], strict=False):  # the commit may fail too
            if (status := result.status) == _FAILED:
                raise _error_in(result)
            if type(target) is tuple:
                self._prepared[target] = preparing[target]
            elif target is not None:
                target.arrive(self._rows(result) if status == _ROWS else [], result.command_tuples or 0)

    def _rows(self, result: PGresult) -> list[Row]:
        if not (count := result.ntuples):
            return []
        self._values.set_pgresult(result)
        return self._values.load_rows(0, count, tuple)

    def _results(self) -> Generator[Wait, Any, list[PGresult]]:
        """For `Connection.wait`, which resumes it when the socket is ready."""
        raw, nothing_before = self._raw, False
        results: list[PGresult] = []
        try:
            while raw.flush():
                yield Wait.RW
                raw.consume_input()  # the server may be unable to read on until its answers are read
            while True:
                while raw.is_busy():
                    if (yield Wait.R):
                        raw.consume_input()
                if (result := raw.get_result()) is None:  # once after each statement
                    if nothing_before:
                        raise psycopg.OperationalError("the connection was lost")
                elif result.status == _SYNC:
                    return results
                else:
                    results.append(result)
                nothing_before = result is None
        except psycopg.OperationalError:
            for result in results:
                if result.status == _FAILED:  # the server said why it hung up
                    raise _error_in(result) from None
            raise


def _error_in(result: PGresult) -> psycopg.Error:
    error = errors.error_from_result(result)
    return error if error.sqlstate else psycopg.OperationalError(str(error))
