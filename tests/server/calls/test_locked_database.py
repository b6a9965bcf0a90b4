"""A client's own timeout holds when the server's database is locked."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

import worktray
from tests.server.calling import begun, status_on
from tests.support.databases import connect_directly, is_postgres
from tests.support.server import serve

pytestmark = pytest.mark.on("sqlite", "postgres")


@contextmanager
def locked(database_url):
    with closing(connect_directly(database_url)) as other:
        other.execute("BEGIN; LOCK items IN EXCLUSIVE MODE" if is_postgres(database_url) else "BEGIN IMMEDIATE")
        yield
        other.execute("ROLLBACK")


def test_an_impatient_client_gives_up_with_nothing_changed_while_a_patient_one_waits(database_url, queue, clock):
    queue.add()
    queue.take(lease=600)
    with (
        serve(database_url, timeout=3600) as served,
        worktray.connect(served.url, token=served.token, timeout=0.1) as tray,
        ThreadPoolExecutor() as threads,
    ):
        remote = tray.queue("invoices")
        clock.advance(1000)  # so that a read has to write as well
        with locked(database_url), begun(served, "/v1/queues/invoices/items") as patient:
            calls = [threads.submit(call) for call in (remote.add, remote.count, lambda: remote.take(wait=600))]
            errors = [call.exception(60) for call in calls]
            waiting = patient.dup()
        with waiting:
            assert status_on(waiting) == 201
    assert [(error.outcome_unknown, str(error).count("The call")) for error in errors] == [(False, 1)] * 3
    assert queue.count() == 2


def test_the_servers_own_timeout_holds_for_a_client_that_names_none(database_url, queue):
    with (
        serve(database_url, timeout=0.05) as served,
        locked(database_url),
        begun(served, "/v1/queues/invoices/items") as adding,
    ):
        assert status_on(adding) == 503
