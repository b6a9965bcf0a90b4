"""What the audit trail says. That no operation misses it is tested in `tests/server/calls/test_effects.py`."""

from datetime import UTC, datetime, timedelta

import pytest

import worktray
from tests.support.items import add_with_status
from worktray import InvalidInput, ItemNotFound, NotAllowed, QueueNotFound, WrongStatus
from worktray.client.paging import walk
from worktray.protocol.operations.items import AddMany
from worktray.protocol.operations.records import ListAudit


def told(entries):
    return [(entry.action, entry.before, entry.after) for entry in entries]


def test_an_edit_is_on_record_with_the_values_that_changed_and_no_others(tray, queue):
    item = queue.add({"amount": 15_000, "iban": "DE89", "lines": [{"net": 1, "text": "pens"}, {"net": 2}], "ok": 1})
    item.update(
        payload={"amount": 1500, "iban": "DE89", "lines": [{"net": 3, "text": "pens"}, {"net": 2}], "ok": True},
        priority="high",
        stage=None,
        note="A typo.",
    )

    (entry,) = tray.audit(item=item)

    before = {"payload": {"amount": 15_000, "lines": {"0": {"net": 1}}, "ok": 1}, "priority": "normal"}
    after = {"payload": {"amount": 1500, "lines": {"0": {"net": 3}}, "ok": True}, "priority": "high"}
    assert (entry.who[:7], entry.queue, entry.items, entry.note) == ("robot-1", "invoices", [item.number], "A typo.")
    assert told([entry]) == told(item.history()[-1:]) == [("updated", before, after)]


def test_the_routine_of_robots_is_not_on_record(tray, queue):
    queue.configure(max_retries=1)
    before = list(tray.audit())
    tray.create_queue("invoices", max_retries=1).add_many([{}] * 2)
    draft = queue.add(draft=True)
    draft.attach("scan.pdf", content=b"")
    draft.update(payload=1).release(stage="read")
    queue.take().update(payload=2).fail("down")
    queue.process(lambda item: "paid")
    assert queue.retry_all(status="abandoned") == 0
    assert list(tray.audit()) == before


def test_a_refused_change_is_not_on_record(tray, queue):
    item = add_with_status(queue, "success")
    with pytest.raises(WrongStatus):
        item.fail("no", force=True)
    assert list(tray.audit(item=item)) == []


def test_changes_to_queues_and_tokens_are_on_record(tray, tmp_path):
    start = len(list(tray.audit()))
    queue = tray.create_queue("orders", max_retries=1)
    queue.configure(max_retries=2, description="").pause().resume()
    token = tray.tokens.create("pay", "robot", queues="orders")
    tray.tokens.revoke("pay")
    tray.backup(tmp_path / "monday.db")
    queue.delete()

    entries = list(tray.audit())[start:]

    assert [(entry.action, entry.queue) for entry in entries] == [
        *((action, "orders") for action in ("queue created", "configured", "paused", "resumed")),
        *((action, None) for action in ("token created", "token revoked", "backed up")),
        ("queue deleted", "orders"),
    ]
    assert told(entries[1:2]) == [("configured", {"max_retries": 1}, {"max_retries": 2})]
    assert entries[4].after.items() >= {"name": "pay", "role": "robot", "queues": ["orders"]}.items()
    assert token not in repr(entries)


def test_a_settlement_says_that_it_was_forced_and_what_it_changed(tray, queue):
    item = add_with_status(queue, "abandoned")
    item.succeed("receipt 7", force=True, note="Seen at the bank.")
    (entry,) = tray.audit(item=item.id)
    assert (entry.forced, entry.note) == (True, "Seen at the bank.")
    assert told([entry]) == [
        ("settled", {"status": "abandoned", "result": None}, {"status": "success", "result": "receipt 7"})
    ]
    assert item.history()[-1].after == {"result": "receipt 7"}


def test_a_change_of_files_is_on_record_with_the_name(tray, queue):
    item, file = queue.add(), {"file": "scan.pdf"}
    for content in (b"first", b"second"):
        item.attach("scan.pdf", content=content)
    item.detach("scan.pdf")
    assert told(tray.audit(item=item)) == [
        ("file attached", {}, file),
        ("file attached", file, file),
        ("file removed", file, {}),
    ]


def test_a_bulk_action_is_one_entry(tray, queue, monkeypatch):
    monkeypatch.setattr("worktray.engine.core.item_rows._STEP", 2)
    numbers = [queue.add(stage=stage).number for stage in "aab"]
    queue.update_all({"stage": "c", "priority": "low"})
    (entry,) = tray.audit(action="updated")
    assert (entry.items, entry.after) == (numbers, {"priority": "low", "stage": "c"})
    assert entry.before == {
        "items": {
            str(number): {"priority": "normal", "stage": stage} for number, stage in zip(numbers, "aab", strict=True)
        }
    }


def test_a_lapse_that_a_change_comes_upon_is_no_part_of_its_entry(tray, queue, clock):
    queue.add_many([{}] * 2)
    queue.take(lease=10)
    other = queue.find(status="new")[0]
    clock.advance(11)
    other.update(stage="check")
    assert [(entry.action, entry.items) for entry in tray.audit(item=other)] == [("updated", [other.number])]


@pytest.mark.parametrize("how", ["by hand", "by retention", "with its queue"])
def test_deleting_hides_no_edit(tray, queue, clock, how):
    first = add_with_status(queue, "failed_business", payload={"amount": 15_000}, name="INV-1")
    retry = first.retry(payload={"amount": 1500})
    queue.take().succeed()
    if how == "by hand":
        retry.delete(note="Tidying up.")
    elif how == "by retention":
        queue.configure(keep_for=60)
        clock.advance(61)
        assert queue.count() == 0
    else:
        queue.delete(force=True)

    for item in (first, first.id, first.number):
        retried, *later = tray.audit(item=item, queue="invoices")
        assert told([retried]) == [("retried", {"payload": {"amount": 15_000}}, {"payload": {"amount": 1500}})]
        assert [(entry.action, entry.before, entry.note) for entry in later] == {
            "by hand": [("deleted", {"name": "INV-1", "status": "success"}, "Tidying up.")],
            "by retention": [],
            "with its queue": [("queue deleted", {}, None)],
        }[how]


def test_an_import_is_on_record_with_its_items(tray, queue, tmp_path):
    (path := tmp_path / "march.csv").write_text("name,amount\nA,1\nB,2\nC,3\n")
    queue.add()
    queue.import_file(path, dry_run=True)
    added = queue.import_file(path)
    numbers = [item.number for item in queue.scan(batch=added.batch)]

    (entry,) = tray.audit(action="imported")

    assert (entry.queue, entry.items, entry.after["batch"]) == ("invoices", numbers, added.batch)
    assert [len(list(tray.audit(item=number))) for number in (1, *numbers, numbers[-1] + 1)] == [0, 1, 1, 1, 0]


def test_a_refused_import_is_not_on_record(tray, queue, tmp_path):
    (path := tmp_path / "march.csv").write_text("Reference,amount\nA,1\n")
    queue.import_file(path)
    rows = [{"payload": {"Reference": name, "amount": "1"}, "name": name} for name in "AB"]
    options = {"file": "march.csv", "changed": "skip", "skip_duplicates": False}
    refused = tray._link.call(AddMany.parse({"queue": "invoices", "items": rows, **options}))
    assert (refused.added, refused.duplicates) == (0, ["A"])
    assert [entry.after["added"] for entry in tray.audit(action="imported")] == [1]


def test_replacing_a_schedule_is_on_record_with_what_changed(tray, queue):
    for holidays in (["2027-12-24"], ["2027-12-24"], ["2027-12-24", "2027-12-31"]):
        queue.schedule("daily", "0 7 * * *", time_zone="UTC", holidays=holidays)
    _, replaced = tray.audit(action="scheduled")
    assert replaced.after == {"schedule daily": {"holidays": ["2027-12-24", "2027-12-31"]}}


def test_a_skipped_time_of_a_schedule_is_on_record_by_nobody(tray, queue, clock):
    queue.schedule("hourly", "0 * * * *", time_zone="UTC")
    for _ in range(2):
        clock.advance(3600)
        skipped = list(tray.audit(action="schedule skipped"))
    assert [(entry.who, entry.queue) for entry in skipped] == [(None, "invoices")]


def test_each_filter_narrows(tray, other_tray, queue, clock):
    queue.pause()
    clock.advance(3600)
    other_tray.create_queue("orders").pause()
    other_tray.queue("invoices").resume()
    between = datetime.now(UTC) + timedelta(minutes=30)

    def found(**filters):
        return [(entry.action, entry.queue) for entry in tray.audit(**{"action": ["paused", "resumed"], **filters})]

    assert found(until=between) == found(who="robot-1") == [("paused", "invoices")]
    assert found(since=between) == found(who="ROBOT-2") == [("paused", "orders"), ("resumed", "invoices")]
    assert found(queue="invoices", action="paused") == found(queue=queue.id, action="paused") == found(who="robot-1")
    assert found(who="robot") == found(action=[]) == []


def test_a_name_finds_its_items_entries_also_after_a_renaming_or_deletion(tray, queue):
    kept, renamed, deleted = (queue.add({"name": "C"}, name=name).update(stage=name) for name in "ABC")
    kept.update(payload={"name": "other"})
    renamed.update(name="D")
    deleted.delete()

    def found(name):
        return [(entry.action, *entry.items) for entry in tray.audit(name=name)]

    assert found("A") == [("updated", kept.number)] * 2
    assert found("B") == found("D") == [("updated", renamed.number)] * 2
    assert found("C") == found("c") == [("updated", deleted.number), ("deleted", deleted.number)]
    assert found("E") == []
    with pytest.raises(InvalidInput, match="use the name filter"):
        tray.audit(item="A")


def test_an_entry_names_its_items_also_once_they_are_gone(tray, queue, tmp_path):
    (path := tmp_path / "march.csv").write_text("Reference\nÄ-1\nÄ-2\n", "utf-8")
    queue.import_file(path)
    assert [entry.names for entry in tray.audit(action="imported")] == [{1: "Ä-1", 2: "Ä-2"}]
    assert [(entry.items, entry.names) for entry in tray.audit(name="ä-2")] == [([1, 2], {2: "Ä-2"})]
    queue.update_all({"stage": "checked"})
    queue.delete(force=True)
    tray.blank_audit(1)
    assert [entry.names for entry in tray.audit(action="updated")] == [{2: "Ä-2"}]


def test_a_queue_that_never_existed_is_an_error(tray, queue):
    with pytest.raises(QueueNotFound, match="Did you mean 'invoices'"):
        list(tray.audit(queue="invoces"))
    queue.delete()
    assert [entry.action for entry in tray.audit(queue="invoices")] == ["queue created", "queue deleted"]


def test_pages_miss_no_entry_of_the_same_moment(tray, queue, monkeypatch):
    monkeypatch.setattr("worktray.storage.sqlite_dialect.clock", lambda: 2e9)
    for _ in range(3):
        queue.pause().resume()
    everything = list(tray.audit())
    for newest_first in (False, True):
        paged = list(walk(tray._link.call, ListAudit(limit=2, newest_first=newest_first)))
        assert paged == everything[:: -1 if newest_first else 1]


def test_pruning_removes_the_old_entries_and_is_an_entry(tray, queue, clock):
    item = queue.add().update(stage="old")
    old = len(list(tray.audit()))
    clock.advance(3600)
    item.update(stage="new")

    assert tray.prune_audit(timedelta(minutes=-30), note="Seven years.") == old

    kept, pruned = tray.audit()
    assert kept.after == {"stage": "new"}
    assert (pruned.action, pruned.after["removed"], pruned.note) == ("audit pruned", old, "Seven years.")


def test_blanking_removes_one_items_values_and_is_an_entry(tray, queue):
    ada, bob = queue.add({"name": "Ada"}), queue.add({"name": "Bob"})
    queue.update_all({"payload": {"name": "-"}})

    assert tray.blank_audit(ada) == 1

    assert "Ada" not in repr([*tray.audit(), *ada.history()])
    assert next(tray.audit(item=bob)).before == {"items": {str(bob.number): {"payload": {"name": "Bob"}}}}
    assert "Bob" in repr(bob.history())
    assert [(entry.action, entry.queue) for entry in tray.audit(item=ada)] == [
        ("updated", "invoices"),
        ("audit blanked", "invoices"),
    ]
    with pytest.raises(ItemNotFound):
        tray.blank_audit(999)


@pytest.mark.on("server")
def test_a_limited_token_reads_the_entries_of_its_own_queues_alone(tray, url):
    tray.create_queue("own").add().update(stage="of an earlier queue")
    tray.queue("own").delete(force=True)
    tray.create_queue("own")
    other = tray.create_queue("payroll").add().update(stage="x")
    with worktray.connect(url, token=tray.tokens.create("ann", "admin", queues="own"), worker="pc-7") as limited:
        limited.queue("own").pause()
        assert [entry.action for entry in limited.audit()] == ["queue created", "paused"]
        assert list(limited.audit(queue="payroll")) == list(limited.audit(item=other)) == []
        for remove in (lambda: limited.prune_audit(timedelta()), lambda: limited.blank_audit(other)):
            with pytest.raises(NotAllowed):
                remove()
    assert [entry.who for entry in tray.audit(who="ann")] == ["pc-7 (ann)"]


def test_a_system_user_finds_their_entries_from_every_machine(url, queue):
    for worker in ("bo@pc-1:7", "bob@pc-1:8", "bo@pc-2:9"):
        with worktray.connect(url, worker=worker) as tray:
            tray.queue("invoices").configure(description=worker)
            found = [entry.after["description"] for entry in tray.audit(who="bo")]
    assert found == ["bo@pc-1:7", "bo@pc-2:9"]
