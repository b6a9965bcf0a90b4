import os
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import pytest

import worktray
from tests.server.calling import contents as stored_rows
from tests.support.items import add_with_status
from worktray import DuplicateName, InvalidInput, Status


def contents(tray):
    return [
        (queue.id, queue.name, queue.settings, item.to_dict(), item.history())
        for queue in tray.queues()
        for item in queue.scan(all_attempts=True)
    ]


def test_a_copy_has_everything_and_work_goes_on_in_it(tray, queue, empty_url):
    queue.configure(max_retries=1, description="Tab\tand \\N")
    queue.add({"z": 10**30, "a": "é\\\n"}, name="tagged", tags=["eu"], deadline=timedelta(days=1)).attach(
        "scan.pdf", content=bytes(range(256))
    )
    for status in Status:
        add_with_status(queue, status, name=status)
    held = queue.take(id=queue.add().id, lease=None)
    tray.create_queue("orders").pause().add()
    (deleted := add_with_status(queue, "success", name="kept")).delete()

    tray.copy(empty_url)

    with worktray.connect(empty_url) as copy:
        assert contents(copy) == contents(tray)
        invoices = copy.queue("invoices").resume()
        assert invoices.take(tags="eu").read_file("scan.pdf") == bytes(range(256))
        assert copy.item(held.id, claim=held.claim).fail("down").retried_as
        assert invoices.add().number > deleted.number + 1
        assert copy.create_queue("claims").count() == 0
        for name in ("tagged", "kept"):
            with pytest.raises(DuplicateName):
                invoices.add(name=name)
    assert held.refresh().status == "in_progress"


def test_a_copy_goes_into_an_empty_database_alone(tray, queue, database_url, empty_url):
    with worktray.connect(empty_url) as target:
        target.create_queue("orders").add()
        before = contents(target)
        for occupied in (empty_url, database_url):
            with pytest.raises(InvalidInput, match="not empty"):
                tray.copy(occupied)
        assert contents(target) == before
    with pytest.raises(InvalidInput, match="memory"):
        tray.copy(":memory:")


@pytest.mark.on("sqlite", "postgres")
def test_a_backup_is_one_moment_while_robots_work(tray, queue, tmp_path):
    queue.configure(max_retries=1_000_000).add_many([{}] * 50)
    started, enough = threading.Event(), threading.Event()

    def fail_again_and_again():
        while not enough.is_set():
            queue.take().fail("down")
            started.set()

    with ThreadPoolExecutor() as threads:
        robot = threads.submit(fail_again_and_again)
        try:
            assert started.wait(20)
            for number in range(3):
                tray.backup(tmp_path / f"backup {number}.db")
        finally:
            enough.set()
        robot.result()
    for number in range(3):
        with worktray.connect(tmp_path / f"backup {number}.db", create=False) as backup:
            failures = [event for event in backup.item(1).history() if event.action == "failed_application"]
            assert backup.queue("invoices").count() == 50
            assert backup.queue("invoices").stats().retries == len(failures) > 0


def test_a_backup_is_one_file_and_overwrites_none(tray, queue, tmp_path):
    (folder := tmp_path / "backups").mkdir()
    tray.backup(path := folder / "monday.db")
    before = path.read_bytes()
    queue.add()
    for unfit in (path, folder, folder / "missing" / "monday.db"):
        with pytest.raises(InvalidInput, match="Cannot back up"):
            tray.backup(unfit)
    assert (list(folder.iterdir()), path.read_bytes()) == ([path], before)


def test_a_backup_keeps_an_unread_message_but_does_not_deliver_it_again(tray, tmp_path):
    with tray.start_workflow() as flow:
        flow.create_mailbox("orders")
        tray.send("orders", "pay 120", to=flow.id)
    tray.backup(path := tmp_path / "monday.db")

    with worktray.connect(path) as backup, backup.start_workflow(id=flow.id) as restored:
        assert restored.receive("orders", wait=0) is None
        assert [(each.body, each.state) for each in backup.messages(flow.id)] == [("pay 120", "undelivered")]
    assert [each.state for each in tray.messages(flow.id)] == ["unread"]


def test_a_backup_hands_out_nothing_until_it_is_resumed(tray, queue, tmp_path):
    queue.add(name="INV-1")
    tray.create_queue("orders").pause(until=timedelta(hours=1))
    tray.backup(path := tmp_path / "monday.db")
    queue.take().succeed()

    with worktray.connect(path) as backup:
        invoices = backup.queue("invoices")
        assert [(each.paused, each.paused_until) for each in backup.queues()] == [(True, None)] * 2
        assert invoices.take() is None
        (reason,) = invoices.explain().reasons
        assert reason.cause == "paused"
        assert all(words in reason.text for words in ("backup or copy", "may have been done", "target system"))
        assert "copy" in str(invoices.pause().explain())
        assert "copy" not in str(invoices.resume().pause().explain())
        assert invoices.resume().take().name == "INV-1"


@pytest.mark.on("sqlite", "postgres")
@pytest.mark.usefixtures("key")
def test_a_backup_sends_no_waiting_event_until_a_person_resends_it(tray, queue, tmp_path):
    tray.subscribe("hook", "http://127.0.0.1:9/never-called")
    add_with_status(queue, "failed_business")
    tray.backup(path := tmp_path / "monday.db")
    with worktray.connect(path) as backup:
        counts = [(each.waiting, each.undelivered) for each in (*tray.subscriptions(), *backup.subscriptions())]
        assert (counts, backup.resend("hook")) == ([(1, 0), (0, 1)], 1)


@pytest.mark.usefixtures("key")
def test_a_backup_raises_no_false_alarm_until_its_queue_is_resumed(tray, queue, tmp_path):
    tray.subscribe("hook", "http://127.0.0.1:9/never-called")
    queue.add_many([{}, {}])
    held = queue.take()
    tray.backup(path := tmp_path / "monday.db")
    held.succeed()
    with worktray.connect(path) as backup:
        backup.item(held.id).abandon("Its robot is not here.", force=True)
        assert [(each.waiting, each.undelivered) for each in backup.subscriptions()] == [(0, 1)]
        backup.queue("invoices").resume()
        backup.queue("invoices").take().fail("down")
        assert [(each.waiting, each.undelivered) for each in backup.subscriptions()] == [(1, 1)]


def test_a_backup_is_not_made_in_a_folder_that_is_closed_to_other_users(tray, tmp_path, monkeypatch):
    """On Windows, a folder made with the mode 0o700 gives its files an access list that moving them does not reset."""
    modes, mkdir = {}, os.mkdir
    monkeypatch.setattr(
        os, "mkdir", lambda path, mode=0o777: modes.update({Path(path).parent: mode}) or mkdir(path, mode)
    )
    tray.backup(tmp_path / "monday.db")
    assert modes[tmp_path] == 0o777


def test_what_is_deleted_is_gone(tray, queue, database_url, tmp_path, monkeypatch):
    monkeypatch.setattr("worktray.client.backends.remote.PART_BYTES", 10)
    with pytest.raises(InvalidInput):
        queue.configure(payload_schema={"type": "object"}).add_many([{"payload": "tiger"}] * 3)
    queue.add({"animal": "tiger"}, remarks="tiger", tags=["tiger"])
    item = queue.take()
    for stage in ("read", "checked"):
        item.update(stage=stage, result="tiger")
    item.once("read", lambda: "tiger")
    item.update(stage="paid").fail("tiger")
    item.retry().delete()

    tray.backup(tmp_path / "monday.db")

    assert "tiger" not in repr(stored_rows(database_url))
    assert b"tiger" not in (tmp_path / "monday.db").read_bytes()
