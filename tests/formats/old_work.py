"""A process that worktray 0.2.0 left in the middle of its work, in an archive with its tray and its inbox.

It was made with 0.2.0 on the path, and no other version may make it again:

    python tests/formats/old_work.py
"""

import base64
import os
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import worktray

ARCHIVE = Path(__file__).with_name("work_002.zip")
KEY = base64.urlsafe_b64encode(b"this key guards only a sample...").decode()
PROCESS = """
name = "finance"

[queues.rows.inbox]
folder = "inbox"
results = "outbox"
quiet_for = 0
name = "{Vendor}/{No}"
"""


def run_up(url, folder):
    command = [sys.executable, "-m", "worktray", "up", "--once"]
    environment = os.environ | {"WORKTRAY_URL": str(url)}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=60)


def fill_inbox(tray, url, folder):
    """Leaves files with partial results and with none, one whose import was cut off, and one that has only arrived."""

    def arrive(name):
        (folder / "inbox" / f"{name}.csv").write_text(f"Vendor;No\n{name};1\n{name};2\n")

    (folder / "worktray.toml").write_text(PROCESS)
    (folder / "inbox").mkdir()
    for name in ("partial", "waiting", "cut"):
        arrive(name)
    run_up(url, folder)
    queue = tray.queue("rows")
    queue.take(name="partial/1").succeed({"receipt": "R-1"})
    queue.take(name="partial/2").postpone()
    run_up(url, folder)
    (cut,) = folder.glob("inbox/.worktray/*/cut.csv")
    cut.with_name(".imported").unlink()  # as after a kill just after the commit
    arrive("arrived")


def fill_queue(tray):
    queue = tray.create_queue("invoices", time_limit="36500d", max_retries=1)
    tray.create_queue("events")
    tray.subscribe("hook", "http://127.0.0.1:9/never-sent-to", on="failed", queues="invoices")
    tray.subscribe("inside", "queue:events", on="failed", queues="invoices")

    def held(name, **fields):
        item = queue.take(id=queue.add({"amount": 120}, name=name, **fields).id, lease=None)
        return item.update(remarks=item.claim)

    def begin_to_pay(item):
        from worktray.model.operations.steps import BeginStep

        item.once("read", lambda: {"pin": "1234", "amount": 120})
        tray._link.call(BeginStep(id=item.id, claim=item.claim, name="pay"))
        return item

    held("held", secret={"pin": "1234"}).once("read", lambda: {"pin": "1234", "amount": 120})
    begin_to_pay(held("held in a step"))
    begin_to_pay(held("abandoned in a step")).abandon("its robot died")
    held("asks for an approval").ask_approval("amount", "Pay 120?", of="finance")
    tray.item(held("approved").ask_approval("amount", "Pay 120?", of="finance").id).approve()
    held("asks for a message").ask("code", form={"type": "integer"})
    held("refused").fail("no such vendor", business=True)


def fill(url, folder):
    with worktray.connect(url, worker="robot-1") as tray:
        fill_inbox(tray, url, folder)
        fill_queue(tray)


if __name__ == "__main__":
    os.environ["WORKTRAY_KEY"] = KEY
    with tempfile.TemporaryDirectory() as name, ZipFile(ARCHIVE, "w", ZIP_DEFLATED) as archive:
        fill(made := Path(name, "tray.db"), Path(name))
        with closing(sqlite3.connect(made)) as db:
            assert db.execute("SELECT version FROM worktray_format").fetchall() == [(2,)]
            db.executescript("PRAGMA journal_mode = delete; PRAGMA page_size = 512; VACUUM")  # a small file
        for path in sorted(Path(name).rglob("*")):
            if path.is_file() and not path.name.startswith("tray.db-"):
                archive.write(path, path.relative_to(name))
