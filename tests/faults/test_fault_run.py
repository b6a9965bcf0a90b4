"""The fault run's checker passes the ledgers of honest work, and finds each kind of damage that is put in."""

import re
import shutil
import sys
from contextlib import ExitStack
from types import SimpleNamespace

import msgspec
import psutil
import pytest
from click.testing import CliRunner

import worktray
from tests.support.databases import is_postgres, query
from tests.support.needs import eventually

if sys.platform != "linux":
    pytest.skip("The fault run needs Linux.", allow_module_level=True)

from faults import __main__ as command
from faults import actors, checker, evidence, listener, run
from faults.bank import Bank
from faults.ledger import Call, Outcome, read_calls
from faults.site import Site

# It was taken once, and ended in a batch. One that a slot ended may be in doubt, which would excuse the damage.
PAID = f"""number = (
    SELECT min(number) FROM items
    WHERE status = 'success' AND attempt = 1 AND name IS NULL AND number NOT IN (SELECT origin FROM events)
        AND finished_at IN (SELECT finished_at FROM items GROUP BY finished_at HAVING count(*) > {actors.SLOTS})
)"""
# A retry that still waits may be withdrawn, and those of other queues are in no ledger.
IS_RETRY = "attempt = 2 AND finished_at NOTNULL AND queue_number = (SELECT number FROM queues WHERE name = 'lookups')"
RETRY = f"number = (SELECT min(number) FROM items WHERE {IS_RETRY})"
FIRST = "number = (SELECT min(number) FROM messages)"
ITEM = "INSERT INTO items (id, queue_number, created_at, payload)"

IN_THE_DATABASE = {
    "an add is lost": (f"DELETE FROM items WHERE {PAID}", "Lost: .*lacks added"),
    "an add is done twice": (f"{ITEM} SELECT 'twin', queue_number, 0, payload FROM items WHERE {PAID}", "Done 2 times"),
    "an item comes from nowhere": (f"{ITEM} VALUES ('stray', 1, 0, '7')", "Nobody asked for: added payments 7"),
    "an ending is lost": (f"UPDATE items SET status = 'abandoned' WHERE {PAID}", "Lost: .*lacks success"),
    "a result is changed": (f"UPDATE items SET result = '1' WHERE {PAID}", "Lost: .*lacks success"),
    "a take is lost": (f"UPDATE items SET worker = NULL WHERE {PAID}", "Lost: .*robot.* took"),
    "a checkpoint is lost": ("UPDATE items SET remarks = NULL", "Lost: .*lacks checkpoint"),
    "a release is lost": ("DELETE FROM events WHERE action IN ('released', 'postponed')", r"Lost: .*\(put back\)"),
    "an item goes to nobody": (f"UPDATE items SET worker = 'ghost' WHERE {PAID}", "Given to nobody: .* ghost"),
    "an item is stuck": (f"UPDATE items SET status = 'in_progress' WHERE {PAID}", "Stuck: .* is in_progress"),
    "a retry is lost": (f"DELETE FROM items WHERE {RETRY}", "Wrong retry: .* its retry is None"),
    "a success is retried": ("UPDATE items SET status = 'success' WHERE retried_as NOTNULL", "Wrong retry: .*success"),
    "an answer is lost": ("UPDATE questions SET state = 'open'", "Lost: .*lacks answered"),
    "a step is lost": ("DELETE FROM steps", "Lost: the step in which"),
    "a step's result is changed": ("UPDATE steps SET result = '1'", "Lost: the result of the step"),
    "a step is made up": ("UPDATE steps SET state = 'done', result = '1'", "Never paid"),
    "an open step is passed over": (
        f"INSERT INTO steps (origin, name, begun_at, state) SELECT number, 'pay', 0, 'open' FROM items WHERE {PAID}",
        "Passed over",
    ),
    "a log is lost": ("DELETE FROM evidence", "Lost: the log of"),
    "a line is stored twice": ("UPDATE evidence SET log = replace(log, 'ends', 'begins')", "Logged twice"),
    "a log is on another item": ("UPDATE evidence SET log = (SELECT max(log) FROM evidence)", "On another item"),
    "a file of evidence is lost": ("DELETE FROM evidence_files", "Lost: .*lacks kept"),
    "a sequence is stranded": ("UPDATE items SET status = 'postponed' WHERE sequence NOTNULL", "Stranded"),
    "a message is lost": (f"DELETE FROM messages WHERE {FIRST}", "Lost: .*lacks sent"),
    "a receive is undone": (f"UPDATE messages SET state = 'unread' WHERE {FIRST}", "Lost: the receiving"),
    "a message is stuck": (f"UPDATE messages SET state = 'unread' WHERE {FIRST}", "Stuck: .* is unread"),
}


@pytest.fixture(scope="module")
def honest_work(tmp_path_factory):
    """The ledgers and database of real actors, who worked until they had done each thing."""
    folder = tmp_path_factory.mktemp("run")
    has_it_all = f"""
        SELECT 1 FROM items WHERE {IS_RETRY}
            AND EXISTS (SELECT 1 FROM items WHERE remarks NOTNULL)
            AND EXISTS (SELECT 1 FROM events WHERE action = 'released' AND note NOTNULL)
            AND (SELECT count(*) FROM messages) > 4
            AND EXISTS (SELECT 1 FROM items WHERE sequence NOTNULL AND status = 'success')
            AND (SELECT count(log) FROM evidence) > 4 AND EXISTS (SELECT 1 FROM evidence_files)
            AND EXISTS (SELECT 1 FROM steps WHERE state = 'done' AND result LIKE '"robot%')
            AND EXISTS (SELECT 1 FROM steps WHERE state = 'done' AND result LIKE '"payer%')
            AND EXISTS (SELECT 1 FROM questions WHERE state = 'answered' AND answered_by LIKE 'clerk%')
    """
    with ExitStack() as stack:
        site = Site(stack, folder, "sqlite", seed=1)
        eventually(lambda: query(site.database, has_it_all), 120)
        run.wind_down(site)
    return folder


@pytest.fixture
def folder(honest_work, tmp_path):
    return shutil.copytree(honest_work, tmp_path / "copy")


def verdict(folder):
    return "\n".join(checker.complaints(evidence.gather(folder, str(folder / "work.db"))))


def largest(folder, verb):
    """Of such calls that returned, the one with the most items or messages."""
    calls = (call for call in read_calls(folder) if call.verb.startswith(verb) and call.outcome is Outcome.DONE)
    return max(calls, key=lambda call: len(call.got + call.effects))


def rewrite(folder, call, **changes):
    """The last line about a call is the one that counts."""
    with (folder / "zzz.jsonl").open("ab") as ledger:
        ledger.write(msgspec.json.encode(msgspec.structs.replace(call, **changes)) + b"\n")


@pytest.mark.parametrize(("hold", "complaint"), [("1 1 1", "Held at once"), ("0 1 1e10", "Out of order")])
def test_a_broken_sequence_is_found(folder, hold, complaint):
    call = largest(folder, "post ")
    account = call.verb.split()[1]
    rewrite(folder, call, serial=-2, verb=f"post {account} 1 1 9e9", at=9e9)
    rewrite(folder, call, serial=-1, verb=f"post {account} {hold}", at=2e10)
    assert complaint in verdict(folder)


def test_honest_work_passes_also_with_a_line_cut_short(folder):
    (folder / "killed.jsonl").write_text('{"worker": "robot-9.1", "serial": 1, "at')
    assert verdict(folder) == ""


@pytest.mark.parametrize(("damage", "complaint"), IN_THE_DATABASE.values(), ids=IN_THE_DATABASE)
def test_damage_in_the_database_is_found(folder, damage, complaint):
    query(str(folder / "work.db"), damage)
    assert re.search(complaint, verdict(folder))


@pytest.mark.parametrize(
    ("verb", "changes", "complaint"),
    [
        ("take", {"serial": 0}, "Handed out twice"),
        ("take", {"got": []}, "Given to nobody"),
        ("receive", {"serial": 0}, "Received twice"),
        ("receive", {"got": []}, "Given to nobody"),
        ("add", {"outcome": Outcome.REFUSED, "error": "Unavailable"}, "Failed but done"),
        ("add", {"outcome": Outcome.UNKNOWN, "error": "KeyError: 7"}, "Wrong error"),
    ],
)
def test_a_wrong_answer_is_found(folder, verb, changes, complaint):
    rewrite(folder, largest(folder, verb), **changes)
    assert complaint in verdict(folder)


def test_a_second_payment_is_found(folder):
    bank = Bank(folder)
    bank.pay(*bank.payments()[0], shown_after=0)
    assert verdict(folder).startswith("Paid twice")


def test_a_transfer_that_is_paid_twice_or_not_as_approved_is_found(folder):
    payment = largest(folder, "pay ")
    rewrite(folder, payment, serial=0, verb=f"{payment.verb} and more")
    assert re.fullmatch("Not approved: .*\nPaid twice: the transfer .*", verdict(folder))


def test_a_call_in_doubt_may_be_done_or_not_but_never_by_half(folder):
    add = largest(folder, "add")
    rewrite(folder, add, outcome=Outcome.UNKNOWN)
    rewrite(folder, Call("dispatcher-9.1", 1, 0, "add", ["added payments never"]))
    assert verdict(folder) == ""

    rewrite(folder, add, outcome=Outcome.UNKNOWN, effects=[*add.effects, "added payments half"])
    assert verdict(folder).startswith("Half done")


def test_a_receive_in_doubt_excuses_only_a_message_that_went_after_it(folder):
    receive = largest(folder, "receive")
    rewrite(folder, receive, outcome=Outcome.UNKNOWN, got=[])
    assert verdict(folder) == ""

    rewrite(folder, receive, outcome=Outcome.UNKNOWN, got=[], at=receive.at + 3600)
    assert verdict(folder).startswith("Given to nobody")


def test_messages_out_of_order_are_found(folder):
    for call in read_calls(folder):
        if call.verb == "send":
            rewrite(folder, call, serial=-call.serial)
            rewrite(folder, call, verb="nothing", effects=[])
    assert verdict(folder).startswith("Out of order")


def test_an_event_that_is_lost_made_up_or_under_two_ids_is_found():
    failed = {"queue": listener.QUEUE, "status": "failed_business", "retried_as": None, "left_a_step_open": False}
    attempts = [SimpleNamespace(id=id, **failed) for id in "ab"]
    events = {("first", "a"), ("second", "a"), ("third", "c")}
    assert sorted(listener.complaints(attempts, events)) == [
        "Lost: the event for b",
        "Nobody asked for: an event for a",
        "Nobody asked for: an event for c",
    ]


def test_a_crash_of_an_actor_or_server_is_found(folder):
    (folder / "server-0.log").write_text("Traceback (most recent call last):")
    assert verdict(folder) == "Wrong error: server-0.log has a traceback"


@pytest.mark.on("sqlite", "postgres")
def test_an_index_that_lacks_a_row_is_found(queue, database_url):
    assert evidence.corruption(database_url) == []
    if is_postgres(database_url):
        keep_index = "UPDATE pg_index SET indisready = {} WHERE indexrelid = 'items_ready'::regclass"
        query(database_url, keep_index.format(False))
        queue.add()
        query(database_url, keep_index.format(True))
    else:
        queue.add()
        index_all = "UPDATE sqlite_schema SET sql = replace(sql, 'NOT NULL', 'NULL') WHERE name = 'items_by_wake'"
        query(database_url, f"PRAGMA writable_schema = ON; {index_all}")
    assert evidence.corruption(database_url)


def test_a_run_in_which_commits_vanish_fails_and_leaves_no_process(tmp_path, monkeypatch):
    def lose_commits(site, dice):
        with worktray.connect(site.database) as tray:
            eventually(lambda: sum(queue.delete_all(status="success") for queue in tray.queues()), 120)

    monkeypatch.setattr("faults.mishaps.one_round", lambda site: [lose_commits])
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    before = psutil.Process().children(recursive=True)

    result = CliRunner().invoke(command.run_faults, ["--on", "sqlite", "--items", "1", "--faults", "1"])

    assert result.exit_code == 1
    assert "Lost: call" in result.output
    assert set(psutil.Process().children(recursive=True)) <= set(before)
