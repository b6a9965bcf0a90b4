"""A tray of any earlier format opens with all that it held, and a move changes nothing."""

import re
import shutil
from datetime import UTC, datetime

import pytest

import worktray
from tests.formats import make, samples
from tests.server.calling import contents
from tests.support.databases import query
from worktray.storage import schema, transfer

VERSIONS = range(1, schema.FORMAT_VERSION + 1)
NAMES_AND_STATUSES = {
    "paid": "success",
    "refused": "failed_business",
    "retried": "new",
    "unknown": "abandoned",
    "parked": "postponed",
    "held": "in_progress",
    "later": "postponed",
    "dependent": "postponed",
    "full": "new",
}


@pytest.fixture(autouse=True)
def sample_key(monkeypatch):
    monkeypatch.setenv("WORKTRAY_KEY", make.KEY)


def check_and_work_on(tray, is_backup=False):
    queue = tray.queue("invoices")
    items = {item.name: item for item in queue.scan()}
    assert {name: item.status for name, item in items.items()} == NAMES_AND_STATUSES
    assert (queue.settings.max_retries, tray.queue("orders").paused, queue.batch("march").done) == (1, True, True)
    assert (items["paid"].result, items["refused"].error) == ({"receipt": "R-1"}, "no such vendor")
    assert [event.action for event in items["retried"].history()] == ["added", "taken", "failed_application", "added"]
    assert queue.add_many([{"name": "paid"}, {"name": "deleted"}]).added == 0

    full = queue.take(tags="+eu;+vip", type="bill", stage="check", priority="high")
    assert (full.payload, list(full.payload), full.secret) == (make.PAYLOAD, list(make.PAYLOAD), {"pin": "1234"})
    assert (full.read_file("scan.pdf"), full.deadline) == (make.SCAN, datetime(2200, 1, 1, 0, 0, 0, 123456, UTC))
    tray.item(items["held"].id, claim=items["held"].remarks).succeed()
    assert [item.name for item in queue.take_many(9)] == ["retried", "dependent"]
    assert queue.take(parked=True).name == "parked"
    assert queue.add().number > full.number

    with tray.start_workflow(id=make.WORKFLOW) as flow:
        flow.receive("replies")
        first, second = tray.messages(flow.id)
        assert (first.state, second.body) == ("received", make.PAYLOAD)
        assert second.state == ("undelivered" if is_backup else "received")
    token = tray._link.backend.engine.recognise(make.TOKEN)
    assert (token.name, token.role, token.queues, len(tray.tokens.list())) == ("pay", "robot", ["invoices"], 2)


def structure(path):
    worktray.connect(path).close()
    return {
        name: re.sub(r"--.*|\s", "", sql or "") for name, sql in query(str(path), "SELECT name, sql FROM sqlite_schema")
    }


@pytest.mark.parametrize("version", VERSIONS)
def test_a_sample_opens_on_sqlite(version, tmp_path):
    path = shutil.copy(make.sample_of(version), tmp_path)
    assert structure(path) == structure(tmp_path / "new.db"), (
        "A migration has been edited. Add a new one instead, "
        "or, if its format was never released, run: python -m tests.formats.make"
    )
    with worktray.connect(path, create=False) as tray:
        check_and_work_on(tray)


@pytest.mark.parametrize("version", VERSIONS)
def test_a_sample_opens_on_postgresql(version, cluster):
    samples.restore(make.sample_of(version), url := cluster.new_database())
    with worktray.connect(url, create=False) as tray:
        check_and_work_on(tray)


def test_a_move_to_postgresql_and_back_changes_no_row(tmp_path, postgres_url):
    here, back = str(tmp_path / "here.db"), str(tmp_path / "back.db")
    with worktray.connect(here) as tray:
        make.fill(tray)
        before = contents(here)
        tray.move(postgres_url)
    with worktray.connect(postgres_url) as tray:
        tray.move(back)
    after = contents(back)
    assert set(before["audit"]) < set(after["audit"])
    for table in before.keys() - {"audit", "receipts", "wakeups", "doorbells"}:
        assert after[table] == before[table], table


@pytest.mark.on("sqlite", "postgres")
def test_a_backup_restores_whole_although_every_table_changed_while_it_was_taken(tray, tmp_path, monkeypatch):
    make.fill(tray)
    pieces, worked = transfer._pieces, []

    def work_before_the_first_table(rows):
        if not worked:
            worked.append(True)
            check_and_work_on(tray)
            tray.queue("invoices").delete(force=True)
            tray.delete_workflow(make.WORKFLOW)
            tray.tokens.revoke("pay")
        return pieces(rows)

    monkeypatch.setattr(transfer, "_pieces", work_before_the_first_table)
    tray.backup(path := tmp_path / "backup.db")
    assert [queue.name for queue in tray.queues()] == ["orders"]
    assert query(str(path), "PRAGMA integrity_check") == [("ok",)]
    with worktray.connect(path, create=False) as restored:
        restored.queue("invoices").resume()
        check_and_work_on(restored, is_backup=True)
