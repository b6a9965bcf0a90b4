"""An attempt's log and files in the tray: adding, limits, secrets, and removal."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import worktray
from tests.support.databases import query
from worktray.client.evidence.held_logs import HeldLog
from worktray.engine.core.cipher import new_key
from worktray.engine.evidence.logs import StoredLog
from worktray.model import limits
from worktray.model.evidence import for_readers
from worktray.protocol.operations.evidence import AppendLog
from worktray.protocol.operations.work import Release, Succeed

DAY = 86_400
on_databases = pytest.mark.on("sqlite", "postgres")


def append(held, log):
    held.tray._link.call(AppendLog.parse({"id": held.id, "claim": held.claim, "log": log}))


def texts(item):
    return [line.text for line in item.read_log()]


def with_evidence(queue, **fields):
    held = queue.take(id=queue.add(**fields).id, lease=None)
    append(held, "seen")
    held.add_evidence("page.png", content=b"picture")
    return held


def rows(database_url):
    return [query(database_url, f"SELECT count(*) FROM {table}")[0][0] for table in ("evidence", "evidence_files")]


def test_evidence_belongs_to_its_attempt_and_is_no_part_of_the_item(queue, tmp_path):
    queue.add()
    held = queue.take()
    held.once("read", lambda: 1)
    (path := tmp_path / "page.html").write_text("first")
    held.add_evidence(path)
    held.add_evidence("page.html", content=b"second")
    append(held, "one\ntwo")
    retry = held.fail("down").retry()
    assert (held.evidence(), held.read_evidence("page.html"), texts(held)) == (["page.html"], b"second", ["one", "two"])
    assert (retry.evidence(), retry.read_log(), retry.files(), retry.steps) == ([], [], [], {"read": 1})
    assert [line.text for line in held.read_log(after=1)] == ["two"]
    with pytest.raises(worktray.InvalidInput, match=r"Attempt 2 has no evidence named 'page\.html'"):
        retry.read_evidence("page.html")


@pytest.mark.on("server")
def test_evidence_leaves_a_request_for_approval_open(queue):
    held = with_evidence(queue)
    held.ask_approval("amount", "Pay?", of="finance")
    held.add_evidence("late.png", content=b"1")
    assert held.refresh().question.name == "amount"


def test_only_a_claim_that_has_held_the_attempt_adds_to_it(tray, queue):
    held = with_evidence(queue)
    tray.item(held.id).abandon("stop", force=True)
    append(held, "late")
    with pytest.raises(worktray.NotHolder):
        tray.item(held.id, "some other claim").add_evidence("a.txt", content=b"")
    assert texts(held) == ["seen", "late"]


@pytest.mark.parametrize(
    ("log", "lines"),
    [
        ([{"text": "a", "level": "error", "at": "2027-01-01T10:00:00Z"}, "b"], [("ERROR", "a"), ("INFO", "b")]),
        ([{"text": "a\0\ud800", "at": "soon", "level": 3}], [("3", r"a\x00\ud800")]),
        ({"writer": "w", "lines": 7}, [("INFO", "{'writer': 'w', 'lines': 7}")]),
        (12, [("INFO", "12")]),
        ("", []),
    ],
)
def test_no_log_is_refused(queue, log, lines):
    queue.add()
    append(held := queue.take(), log)
    assert [(line.level, line.text) for line in held.read_log()] == lines


@pytest.mark.on("sqlite")
def test_a_long_log_keeps_its_start_and_its_end(queue):
    queue.add()
    held = queue.take()
    for start in range(0, 1000, 250):
        append(held, [f"{number:04}".ljust(1024) for number in range(start, start + 250)])
    kept = [f"{number:04}" for number in (*range(32), *range(776, 1000))]
    assert list(map(str.strip, texts(held))) == [*kept[:32], "[... 744 lines are missing ...]", *kept[32:]]


@settings(max_examples=40)
@given(
    st.lists(
        st.sampled_from(["sent", "answer lost", "request lost"])
        | st.tuples(st.integers(1, 40), st.sampled_from([0, 900, 30_000]))
    )
)
def test_each_line_is_stored_once_or_counted_as_missing_however_it_travels(events):
    held_log, stored, logged = HeldLog(1, None, lambda: None, None), StoredLog(), []
    for event in [*events, "sent"]:
        if isinstance(event, tuple):
            for _ in range(event[0]):
                logged.append(str(len(logged)).ljust(event[1]))
                held_log.add(0, "INFO", logged[-1])
        elif (part := held_log.unsent()) and event != "request lost":
            stored.append(part.writer, part.lines)
            if event == "sent":
                held_log.note_sent(part)
    lines = list(for_readers(stored.lines, 0))
    assert stored.count == len(logged)
    assert all(line.text == logged[line.number - 1] for line in lines if line.level == "INFO")
    assert sum(line.level != "INFO" for line in lines) == (len(stored.lines) < len(logged))
    size, room = sum(len(line.text) for line in stored.lines), limits.LOG_HEAD_BYTES + limits.LOG_TAIL_BYTES
    assert min(sum(map(len, logged)), room - 70_000) <= size <= room


@pytest.mark.on("sqlite")
def test_an_attempts_files_are_limited(queue, monkeypatch):
    monkeypatch.setattr(limits, "EVIDENCE_BYTES", 10)
    held = with_evidence(queue)
    held.add_evidence("page.png", content=b"0123456789")
    with pytest.raises(worktray.InvalidInput, match="limited to 100 files"):
        held.add_evidence("more.txt", content=b"1")


def test_secrets_are_hidden_before_a_line_is_cut_and_files_are_encrypted(key, tray, queue, database_url):
    tray.assets.set("erp", {"password": "erp-password"}, queues=["invoices"])
    held = with_evidence(queue, secret={"pin": "the-items-pin"})
    append(held, ["the-items-pin and erp-password", "x" * 15_945 + "erp-password" + "x" * 40_000])
    assert texts(held)[1] == "[secret] and [secret]"
    assert "erp" not in texts(held)[2]
    assert b"picture" not in bytes(query(database_url, "SELECT content FROM evidence_files")[0][0])
    assert held.read_evidence("page.png") == b"picture"


@on_databases
def test_a_new_key_takes_over_the_files(key, tray, queue, monkeypatch):
    held, new = with_evidence(queue), new_key()
    monkeypatch.setenv("WORKTRAY_KEY", f"{new},{key}")
    tray.rotate_key()
    monkeypatch.setenv("WORKTRAY_KEY", new)
    assert held.read_evidence("page.png") == b"picture"


@on_databases
@pytest.mark.parametrize("how", ["item", "queue", "keep_for"])
def test_evidence_goes_with_its_item(queue, clock, database_url, how):
    retry = with_evidence(queue).fail("down").retry()
    queue.take().succeed()
    assert rows(database_url) == [1, 1]
    if how == "keep_for":
        queue.configure(keep_for=60)
        clock.advance(61)
        assert queue.count() == 0
    else:
        retry.delete() if how == "item" else queue.delete(force=True)
    assert rows(database_url) == [0, 0]


@on_databases
def test_evidence_expires_unless_its_item_needs_a_person(queue, clock, database_url):
    done = with_evidence(queue).succeed()
    first = with_evidence(queue).fail("down")
    last = queue.take(id=first.retry().id).fail("down again")
    clock.advance(29 * DAY)
    assert texts(done) == ["seen"]
    clock.advance(2 * DAY)
    assert (texts(done), done.evidence(), texts(first), first.evidence()) == ([], [], ["seen"], ["page.png"])
    last.fail("given up", force=True)
    clock.advance(DAY + 1)
    assert (texts(first), rows(database_url)) == ([], [0, 0])


@pytest.mark.on("sqlite")
def test_a_shorter_time_holds_for_what_is_there(queue, clock):
    done = with_evidence(queue).succeed()
    clock.advance(100)
    assert done.evidence()
    queue.configure(keep_evidence_for=60)
    assert done.evidence() == []


@on_databases
@pytest.mark.parametrize("carry", ["backup", "move"])
def test_a_backup_and_a_move_carry_evidence(tray, queue, tmp_path, carry):
    item = with_evidence(queue).fail("down")
    getattr(tray, carry)(str(tmp_path / "other.db"))
    with worktray.connect(tmp_path / "other.db") as other:
        assert (texts(other.item(item.id)), other.item(item.id).read_evidence("page.png")) == (["seen"], b"picture")


@pytest.mark.parametrize("ending", [Succeed, Release])
def test_an_ending_takes_a_log_as_text_and_keeps_it_once(tray, queue, ending):
    queue.add()
    held = queue.take(lease=None)
    for _ in range(2):
        tray._link.call(ending.parse({"id": held.id, "claim": held.claim, "log": "one\ntwo"}))
    assert texts(held) == ["one", "two"]
