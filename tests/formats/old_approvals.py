"""A tray in which worktray 0.2.0 kept authors and owners by a token's name, and left outdated approvals standing.

It was made with 0.2.0 on the path, and no other version may make it again:

    python tests/formats/old_approvals.py
"""

import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import worktray

TRAY = Path(__file__).with_name("approvals_002.db")
OF_THE_REVOKED, OF_THE_PRESENT = (f"5a3b1e00-0000-4000-8000-00000000000{n}" for n in (1, 2))


def token_of(name):
    return f"sample_{name:0>40}"


def fill(tray, url):
    from worktray.model.operations.tokens import CreateToken

    def connect_as(name, role, groups=(), key=None):
        token = token_of(key or name)
        tray._link.call(CreateToken.parse({"name": name, "role": role, "groups": groups, "token": token}))
        return worktray.connect(url, token=token, worker="desk")

    def ask(item):
        return queue.take(id=item.id).ask_approval("amount", "Pay 12000?", of="finance")

    queue = tray.create_queue("invoices")
    anna, ben = connect_as("anna", "admin", ["finance"]), connect_as("ben", "operator", ["finance"])
    ask(anna.queue("invoices").add(name="added by anna"))
    ask(anna.item(queue.add(name="changed by anna").id).update(payload=1))
    ask(anna.item(queue.add().id).update(name="renamed by anna"))
    anna.queue("invoices").schedule("rent", "0 7 1 1 *", time_zone="UTC")
    tray.item(ask(queue.add(12_000, name="changed while asking", tags=["eu"])).id).update(payload=99_000)
    for name in ("INV-1", "approved"):
        ben.item(ask(queue.add(name=name)).id).approve()
    queue.find(name="INV-1")[0].update(name="renamed after its approval")

    connect_as("flows", "robot", key="revoked").start_workflow(id=OF_THE_REVOKED).close()
    tray.tokens.revoke("flows")
    connect_as("flows", "robot").start_workflow(id=OF_THE_PRESENT).close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        made = Path(folder, "tray.db")
        with worktray.connect(made, worker="robot-1") as new:
            new.tokens.create("admin", "admin")
            command = [sys.executable, "-m", "worktray", "--url", made, "serve", "--port", "0"]
            with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
                try:
                    words = (word for line in server.stdout for word in line.split())
                    fill(new, next(word for word in words if word.startswith("http://")).rstrip("/.,"))
                finally:
                    server.terminate()
        with closing(sqlite3.connect(made)) as db:
            assert db.execute("SELECT version FROM worktray_format").fetchall() == [(2,)]
            db.executescript("PRAGMA journal_mode = delete; PRAGMA page_size = 512; VACUUM")  # a small file
        TRAY.write_bytes(made.read_bytes())
