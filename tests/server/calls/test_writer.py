"""SQLite's one writer."""

import asyncio
from contextlib import closing

import pytest

from tests.server.calling import begun, status_on
from tests.support.databases import connect_directly
from worktray.engine.core.context import HANDLERS
from worktray.engine.dispatch import Call
from worktray.model.access import Caller
from worktray.protocol.operations.items import Add
from worktray.protocol.operations.queues import Pause
from worktray.server.calls.database import Database
from worktray.storage.sqlite import Sqlite


@pytest.fixture
def together(path, remote):
    """Hands the writer some calls at one moment, and gives each one's answer or error."""
    remote.create_queue("q")

    async def submit(*operations):
        calls = (database.call(Call(operation, Caller("robot"))) for operation in operations)
        return await asyncio.gather(*calls, return_exceptions=True)

    with closing(Database(path, 5)) as database:
        yield lambda *operations: asyncio.run(submit(*operations))


@pytest.mark.parametrize("extra", [{}, {"not_before": "PT1H"}], ids=["new", "postponed"])
def test_waiting_calls_share_a_commit(together, remote, extra, monkeypatch):
    transactions, transact = [], Sqlite.transact
    monkeypatch.setattr(Sqlite, "transact", lambda *given: transactions.append(1) or transact(*given))
    answers = together(*(Add.parse({"queue": "q", "payload": n, **extra}) for n in range(20)))
    assert ([item.payload for item in answers], len(transactions)) == (list(range(20)), 1)


def test_a_refusal_or_a_fault_fails_no_other_call(together, remote, monkeypatch):
    monkeypatch.setitem(HANDLERS, Pause, lambda *_: 1 / 0)
    twins = [Add(queue="q", name="a"), Add(queue="q", name="a")]
    answers = together(*twins, Pause(queue="q"), Add(queue="none"), Add.parse({"queue": "q", "not_before": "PT1H"}))
    kinds = ["ItemData", "DuplicateName", "ZeroDivisionError", "QueueNotFound", "ItemData"]
    assert [type(answer).__name__ for answer in answers] == kinds
    assert remote.queue("q").count() == 2


def test_the_server_goes_on_answering_while_another_process_has_the_lock(served, api, path):
    with closing(connect_directly(path)) as other:
        other.execute("BEGIN IMMEDIATE")
        with begun(served, "/v1/queues/invoices/items") as adding:
            assert [api("GET", "/v1/queues/invoices/count").json() for _ in range(5)] == [0] * 5
            other.execute("ROLLBACK")
            assert status_on(adding) == 201
