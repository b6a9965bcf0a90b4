"""A file's way from the inbox to its results."""

import multiprocessing
import os
import re
import shutil
import signal
import sys
from itertools import count
from pathlib import Path

import pytest
from openpyxl import load_workbook

import worktray
from tests.runner.inbox import killing
from tests.runner.inbox.conftest import INBOX, ROWS
from tests.support.needs import eventually
from worktray.runner.inbox import folder as inbox

on_sqlite = pytest.mark.on("sqlite")

AGAIN = "again = true\n[queues.invoices]\nunique_names = false\n"  # so that no name hides a second import
STAMP = r"_\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d-\d{3}"


def test_a_spreadsheet_comes_back_with_its_outcomes_in_the_starter(bare_cli, monkeypatch):
    bare_cli("init", "new")
    monkeypatch.chdir("new")
    shutil.copy(Path(__file__).parents[3] / "examples/invoices/invoices.xlsx", "inbox")
    file = Path("worktray.toml")
    file.write_text(file.read_text().replace('"5s"', "0"))
    bare_cli("up", "--once")
    (results,) = Path("outbox").iterdir()
    header, *rows = load_workbook(results).active.values
    assert re.fullmatch(f"invoices{STAMP}.xlsx", results.name)
    assert (len(rows), all(row[header.index("Outcome")] for row in rows)) == (300, True)


def test_results_come_when_nothing_is_ready_and_again_when_all_is_done(cli, queue, write, names_in, outcomes):
    write("inbox/march.csv", ROWS)
    assert "Imported march.csv: added 2 items." in cli("up", "--once").err
    assert re.fullmatch(f"march{STAMP}.csv", *names_in("inbox/done"))
    shutil.rmtree("inbox/done")  # results do not depend on it
    queue.take().succeed()
    held = queue.take()
    cli("up", "--once")
    assert names_in("inbox") == names_in("outbox") == []
    held.abandon("its robot died")
    for _ in range(2):
        cli("up", "--once")
    (partial,) = names_in("outbox")
    paid, unknown = outcomes(f"outbox/{partial}")
    queue.settle_all("abandoned", "success", note="it was paid")
    cli("up", "--once")
    assert names_in("outbox") == [final := partial.replace("-partial", "")]
    assert outcomes(f"outbox/{final}") == [paid, paid] != [paid, unknown]
    assert not list(Path("inbox/.worktray").iterdir())


@on_sqlite
def test_a_row_is_added_by_the_machine(cli, queue, write):
    write("worktray.toml", f"machine = 'office'\n{INBOX}")
    write("inbox/a.csv", ROWS)
    cli("up", "--once")
    assert {item.history()[0].who for item in queue.find()} == {"office"}


@on_sqlite
def test_the_same_name_on_two_days_is_two_files(cli, queue, write, names_in):
    write("worktray.toml", INBOX + AGAIN)
    for _ in range(2):
        os.utime(write("inbox/daily.csv", ROWS), (1e9, 1e9))
        cli("up", "--once")
    assert queue.process(lambda item: None).success == 4
    cli("up", "--once")
    assert len(names_in("inbox/done")) == len(names_in("outbox")) == 2


@on_sqlite
def test_a_corrected_file_gets_its_results_once_its_old_rows_are_done_again(cli, queue, write, names_in, outcomes):
    write("worktray.toml", INBOX + "changed = 'update'")
    write("inbox/a.csv", ROWS)
    cli("up", "--once")
    queue.take().succeed()
    queue.take().fail("too little", business=True)
    write("inbox/b.csv", ROWS.replace("75", "750"))
    assert "1 corrected" in cli("up", "--once").err
    assert not [name for name in names_in("outbox") if name.startswith("b")]
    queue.take().succeed()
    cli("up", "--once")
    assert len(set(outcomes(f"outbox/{names_in('outbox')[-1]}"))) == 1
    assert names_in("outbox")[-1].startswith("b")


@pytest.mark.parametrize(("changed", "status"), [("update", 1), ("skip", 0)])
def test_a_correction_that_comes_after_the_payment_needs_a_person(cli, tray, queue, write, changed, status):
    queue.import_file(write("first.csv", ROWS))
    queue.take().succeed()
    write("worktray.toml", f"{INBOX}changed = '{changed}'\n")
    write("inbox/second.csv", ROWS.replace("120", "12"))
    cli("up", "--once", status=status)
    text = "1 changed row could not be corrected: INV-1 (it has succeeded with the old values)."
    assert [(each.kind, each.text) for each in tray.alerts()] == [("rows_not_corrected", text)] * status


def test_a_refused_file_needs_a_person_and_holds_up_no_other(cli, tray, queue, write, names_in):
    write("inbox/bad.csv", "Reference,Priority\nINV-9,urgent\n")
    write("inbox/good.csv", ROWS)
    cli("up", "--once", status=1)
    refused, reason = names_in("inbox/refused")
    (alert,) = tray.alerts()
    assert (alert.kind, alert.subject, reason) == ("file_refused", refused, f"{refused}.txt")
    assert "urgent" in Path("inbox/refused", reason).read_text(encoding="utf-8")
    assert alert.text == f"Row 2 is bad. See refused/{reason} for why."
    assert (queue.count(), names_in("inbox")) == (2, [])
    assert refused in cli("alerts").out
    cli("alerts", "--dismiss", refused)
    assert cli("alerts").out == "No alerts.\n"


def test_a_refused_file_that_is_put_back_loses_its_old_alert_and_stamp(cli, tray, queue, write, names_in):
    write("inbox/march.csv", "Reference,Priority\nINV-9,urgent\n")
    cli("up", "--once", status=1)
    (first,) = tray.alerts()
    shutil.move(f"inbox/refused/{first.subject}", "inbox")
    cli("up", "--once", status=1)
    (second,) = tray.alerts()
    assert second.subject != first.subject
    write(f"inbox/{second.subject}", ROWS)
    cli("up", "--once")
    assert tray.alerts() == []
    assert re.fullmatch(f"march{STAMP}.csv", *names_in("inbox/done"))


@on_sqlite
def test_hidden_lock_and_unfinished_files_and_links_are_left_alone(cli, queue, write, names_in):
    for name in (".a.csv", "~$a.xlsx", ".~lock.a.csv#", "a.csv.tmp", "a.csv.PART", "Thumbs.db"):
        write(f"inbox/{name}", ROWS)
    if sys.platform != "win32":
        Path("inbox/link.csv").symlink_to(write("private.csv", ROWS))
    before = names_in("inbox")
    cli("up", "--once")
    assert (queue.count(), names_in("inbox")) == (0, before)


@on_sqlite
@pytest.mark.skipif(sys.platform == "darwin", reason="macOS does not tell who is writing")
def test_a_file_that_is_open_for_writing_waits(cli, queue):
    with Path("inbox/a.csv").open("w") as file:
        print(ROWS, file=file, end="", flush=True)
        cli("up", "--once")
        assert queue.count() == 0
        print("INV-3,5", file=file)
    cli("up", "--once")
    assert queue.count() == 3


@on_sqlite
def test_a_file_that_grows_while_it_is_read_is_not_imported_in_part(cli, queue, write, monkeypatch, names_in):
    path = write("inbox/a.csv", ROWS)

    def append_once(*_):
        if "INV-3" not in path.read_text():
            path.write_text(ROWS + "INV-3,5\n")

    monkeypatch.setattr(inbox.Inbox, "_abort_if_stopping", append_once)  # it is told of the rows as they are read
    cli("up", "--once")
    assert (queue.count(), len({item.batch for item in queue.scan()}), len(names_in("inbox/done"))) == (3, 1, 1)


@on_sqlite
def test_a_file_is_not_imported_until_it_has_been_quiet(up, queue, write):
    os.utime(write("inbox/a.csv", ROWS), (1e9, 1e9))  # an old time proves nothing: a copy keeps it
    running = up(INBOX.replace("quiet_for = 0", "quiet_for = '1h'"))
    running.wait_for("Found a.csv")
    running.stop()
    assert queue.count() == 0


@on_sqlite
def test_results_that_cannot_be_written_yet_need_a_person_and_come_later(up, tray, queue, write, names_in):
    write("outbox", "a file in the folder's place")
    write("inbox/a.csv", ROWS)
    running = up()
    queue.process(lambda item: None, wait=30, limit=2)
    running.wait_for("Cannot write the results of a.csv yet")
    assert eventually(tray.alerts)[0].kind == "inbox_stuck"
    Path("outbox").unlink()
    eventually(lambda: names_in("outbox") and not tray.alerts())


@on_sqlite
def test_once_fails_if_results_cannot_be_written(cli, queue, write):
    write("outbox", "a file in the folder's place")
    write("inbox/a.csv", ROWS)
    cli("up", "--once")
    queue.process(lambda item: None)
    assert "Cannot write the results of a.csv yet" in cli("up", "--once", status=1).err


@on_sqlite
def test_an_inbox_on_a_share_that_is_not_mounted_yet_holds_up_nothing(up, tray, queue, tmp_path_factory):
    share = tmp_path_factory.mktemp("mounts") / "finance"
    running = up(INBOX.replace("'inbox'", f"'{share / 'inbox'}'"))
    running.wait_for("Cannot read the inbox")
    (share / "inbox").mkdir(parents=True)
    (share / "a.csv").write_text(ROWS)
    (share / "a.csv").rename(share / "inbox/a.csv")
    eventually(lambda: queue.count() == 2 and not tray.alerts())


@pytest.mark.on("sqlite", "postgres")
def test_two_machines_on_one_folder_import_each_file_once(up, queue, write, names_in):
    both = [up(INBOX + AGAIN), up()]
    for number in range(8):
        write("a.tmp", f"Reference\nINV-{number}\n").rename(f"inbox/{number}.csv")
    assert queue.process(lambda item: None, wait=30, limit=8).success == 8
    eventually(lambda: not list(Path("inbox/.worktray").iterdir()))
    for each in both:
        each.stop()
        assert "Needs a person" not in each.log
    assert queue.count() == len(names_in("inbox/done")) == len(names_in("outbox")) == 8


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
@pytest.mark.parametrize("rows", [ROWS, "Priority\nurgent\n"], ids=["imported", "refused"])
def test_kill_9_at_each_step_loses_and_repeats_nothing(tmp_path, rows, names_in, bare_cli, write):
    write("inbox/warm-up.csv", ROWS)
    bare_cli("up", "--once")
    forks = multiprocessing.get_context("forkserver")
    loaded = [name for name in sys.modules if name.startswith("worktray.") and "server" not in name]
    forks.set_forkserver_preload(
        ["pytest", "worktray.files.results", *loaded]
    )  # so that each of the many runs imports nothing
    for step in count(1):
        folder, steps_left = tmp_path / str(step), forks.RawValue("i", step)
        (folder / "inbox").mkdir(parents=True)
        (folder / "worktray.toml").write_text(INBOX + AGAIN)
        (folder / "inbox/a.csv").write_text(rows)

        def run_up(folder=folder, steps_left=steps_left):
            process = forks.Process(target=killing.up_once, args=(str(folder), steps_left))
            process.start()
            process.join()
            if process.exitcode == -signal.SIGKILL:
                run_up()

        run_up()
        with worktray.connect(folder / "worktray.db") as tray:
            if rows == ROWS:
                assert tray.queue("invoices").process(lambda item: None).success == 2, step
                run_up()
            found = [len(names_in(folder / place)) for place in ("inbox", "inbox/done", "outbox", "inbox/refused")]
            assert (found, len(tray.alerts())) == (([0, 1, 1, 0], 0) if rows == ROWS else ([0, 0, 0, 2], 1)), step
        assert not list((folder / "inbox/.worktray").iterdir()), step
        if steps_left.value > 0:
            break
    assert step > 10
