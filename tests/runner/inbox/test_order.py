"""Files go in as they came, also through failures."""

import os
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path

import apsw
import pytest

from tests.runner.inbox.conftest import INBOX, ROWS
from tests.support.needs import eventually

pytestmark = pytest.mark.on("sqlite")

UPDATING = INBOX + "changed = 'update'\n"
MONDAYS_IMPORT = "import_keys WHEN NEW.batch LIKE 'monday%'"
WRONG, RIGHT = "Reference,Amount\nINV-1,150000\n", "Reference,Amount\nINV-1,1500\n"


@pytest.fixture
def arrive(write):
    def put(name, text, saved_at=None):
        path = write(f"inbox/{name}", text)
        if saved_at:
            os.utime(path, (saved_at, saved_at))
        time.sleep(0.02)  # a file system's clock is coarse

    write("worktray.toml", UPDATING)
    return put


@contextmanager
def failing(url, inserts):
    """The database refuses these inserts."""
    with closing(apsw.Connection(url)) as db:
        db.execute(f"CREATE TRIGGER fault BEFORE INSERT ON {inserts} BEGIN SELECT RAISE(ABORT, 'disk I/O error'); END")
        yield
        db.execute("DROP TRIGGER fault")


def amounts(queue):
    return [item.payload["Amount"] for item in queue.scan()]


@pytest.mark.parametrize("quiet_for", [0, 0.05])
def test_a_correction_waits_for_the_file_whose_commit_fails(cli, url, tray, queue, write, arrive, quiet_for):
    write("worktray.toml", UPDATING.replace("= 0", f"= {quiet_for}"))
    arrive("monday.csv", WRONG)
    arrive("correction.csv", RIGHT)
    with failing(url, MONDAYS_IMPORT):
        cli("up", "--once", status=1)
    assert "Cannot import monday.csv yet, and 1 later file must wait for it" in tray.alerts()[0].text
    assert amounts(queue) == []
    cli("up", "--once")
    assert (amounts(queue), tray.alerts()) == (["1500"], [])


def test_once_fails_if_the_only_commit_fails(cli, url, queue, arrive):
    arrive("monday.csv", ROWS)
    with failing(url, MONDAYS_IMPORT):
        cli("up", "--once", status=1)


@pytest.mark.skipif(sys.platform == "win32", reason="a file's creation time cannot be told from that of its copy here")
def test_a_file_that_came_later_is_later_whatever_its_date(cli, queue, arrive):
    arrive("monday.csv", WRONG)
    arrive("correction.csv", RIGHT, saved_at=1e9)
    cli("up", "--once")
    assert amounts(queue) == ["1500"]


def test_of_files_that_are_copied_at_once_the_older_is_first(cli, queue, write, arrive):
    write("worktray.toml", UPDATING.replace("= 0", "= 0.5"))
    arrive("correction.csv", RIGHT, saved_at=1e9 + 86400)
    arrive("monday.csv", WRONG, saved_at=1e9)
    cli("up", "--once")
    assert amounts(queue) == ["1500"]


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS does not tell who is writing")
def test_no_file_passes_one_that_somebody_has_open(cli, tray, queue, arrive):
    arrive("monday.csv", WRONG)
    arrive("correction.csv", RIGHT)
    with Path("inbox/monday.csv").open("a"):
        cli("up", "--once", status=1)
    assert (amounts(queue), "open for writing" in tray.alerts()[0].text) == ([], True)
    cli("up", "--once")
    assert amounts(queue) == ["1500"]


def test_a_repeated_import_still_reports_the_rows_that_it_left(cli, url, tray, queue, write, arrive):
    queue.import_file(write("first.csv", ROWS))
    queue.take().succeed()
    queue.take().abandon("its robot died")
    arrive("second.csv", ROWS.replace("120", "12").replace("75", "7"))
    with failing(url, "alerts WHEN NEW.kind = 'rows_not_corrected'"):
        cli("up", "--once", status=1)
    cli("up", "--once", status=1)
    (alert,) = tray.alerts()
    assert "INV-1 (it has succeeded with the old values), INV-2 (it is abandoned" in alert.text


def test_once_fails_if_it_leaves_an_item_abandoned(cli, queue, write):
    write("robot.py", "def pay(item): item.once('pay', lambda: 1 / 0)")
    write("worktray.toml", INBOX + "[queues.invoices.robot]\nfunction = 'robot.py:pay'")
    queue.add()
    assert "Needs a person: 1 abandoned item." in cli("up", "--once", status=1).err


def test_a_deleted_queue_comes_back_paused_with_an_alert(up, tray, queue, write, names_in):
    running = up(INBOX + "[queues.invoices]\nmax_retries = 2")
    write("inbox/before.csv", ROWS)
    running.wait_for("Imported before.csv")
    queue.delete(force=True)
    running.wait_for("The queue was deleted")
    again = tray.queue("invoices")
    assert (again.paused, again.settings.max_retries) == (True, 2)
    write("inbox/after.csv", ROWS.replace("INV", "ORD"))
    eventually(lambda: again.count() == 2 and [alert.kind for alert in tray.alerts()] == ["queue_deleted"])
    running.wait_for("no more results of before.csv")
    assert names_in("outbox") == []
