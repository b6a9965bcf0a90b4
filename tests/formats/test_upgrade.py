"""A tray that worktray 0.1.0 is working on is upgraded. `old_client.py` recorded what that version sends."""

import json
import subprocess
import sys
import time
from contextlib import closing

import pytest

import worktray
from tests.formats import old_client, samples
from tests.server.calling import Http, contents
from tests.support.databases import Clock, query
from tests.support.server import serve
from worktray.storage import open_storage
from worktray.storage.base import Mode

pytestmark = pytest.mark.on("sqlite", "postgres")

RECORDED = json.loads(old_client.CALLS.read_text(encoding="utf-8"))
BEFORE, AFTER = RECORDED["calls"][: RECORDED["calls_before"]], RECORDED["calls"][RECORDED["calls_before"] :]
NEW_IN_EACH_RUN = {"id", "created_at", "started_at", "finished_at", "received_at", "lease_until", "detail"}
DIES_IN_THE_MIGRATION = """
import os, sys, worktray
from worktray.storage import schema

def migrate_and_die(db, name):
    whole = db.migrate
    db.migrate = lambda script: whole(script[: script.rfind(";\\n", 0, int(len(script) * float(sys.argv[2]))) + 1])
    migrate(db, name)
    os._exit(9)

migrate, schema._migrate = schema._migrate, migrate_and_die
worktray.connect(sys.argv[1])
"""


@pytest.fixture
def old_url(kind, request, tmp_path):
    url = request.getfixturevalue("cluster").new_database() if kind == "postgres" else str(tmp_path / "old.db")
    samples.restore(old_client.TRAY, url)
    return url


@pytest.fixture
def send(old_url, monkeypatch):
    """Sends a recorded request to a new server, whose clock stands where the recording was made."""
    worktray.connect(old_url).close()
    Clock(old_url, monkeypatch).advance(RECORDED["at"] - time.time())
    with serve(old_url) as served, Http(served.url, None) as http:

        def send(method, target, headers, body, *_):
            response = http(method, target, body=body, headers=headers)
            return response.status, json.loads(response.data or "null")

        yield send


def as_known_to(old, new):
    """The new answer, without the members that the old one lacks."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: old[key] if key in NEW_IN_EACH_RUN else as_known_to(old[key], new.get(key)) for key in old}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(as_known_to, old, new))
    return new


def test_the_old_client_goes_on_with_its_holds_uploads_messages_and_tokens(send):
    for *request, status, answer in AFTER:
        new_status, new_answer = send(*request)
        assert (new_status, as_known_to(answer, new_answer)) == (status, answer), request


def test_a_request_from_before_the_upgrade_that_is_sent_again_takes_effect_once(send, old_url):
    with_receipts = [call for call in BEFORE if "Idempotency-Key" in call[2]]
    before = contents(old_url)
    assert len(with_receipts) >= 4
    for *request, status, answer in with_receipts:
        new_status, new_answer = send(*request)
        assert (new_status, as_known_to(answer, new_answer)) == (status, answer), request
    assert contents(old_url) == before


def test_an_old_process_that_is_still_connected_can_record_its_success_and_gets_no_more_work(old_url):
    def run(name, **changes):
        sql, parameters = RECORDED["statements"][name]
        return storage.run(Mode.WRITE, lambda db: db.run(sql, **parameters | changes))

    with worktray.connect(old_url, worker="robot-1") as tray, closing(open_storage(old_url)) as storage:
        held = tray.queue("orders").take()
        assert run("succeed", item=held.number, proof=held.claim) == 1
        assert run("take") == 0
        for name in ("add", "read a queue"):  # after a take that finds nothing, it reads the queue
            with pytest.raises(Exception, match="column"):
                run(name)
        assert [item.status for item in tray.queue("orders").scan()] == ["success", "new", "new"]


def test_a_killed_migration_changes_nothing_and_is_run_again(old_url):
    before = contents(old_url)
    for share_done in ("0.1", "1"):
        assert subprocess.call([sys.executable, "-c", DIES_IN_THE_MIGRATION, old_url, share_done]) == 9
        assert contents(old_url) == before
    worktray.connect(old_url).close()
    assert query(old_url, "SELECT count(*) FROM needs WHERE NOT met") == [(2,)]
    assert {table: len(rows) for table, rows in contents(old_url).items() if table in before} == {
        table: len(rows) for table, rows in before.items()
    }
