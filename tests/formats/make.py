"""Makes the sample tray of the current format, which every later version must open:

    python -m tests.formats.make

Run it for each new format, and keep the earlier files. Never run it again for a format that has been released.
"""

import base64
import os
import tempfile
from contextlib import closing
from pathlib import Path

import worktray
from tests.support.databases import connect_directly
from worktray.protocol.operations.tokens import CreateToken
from worktray.storage.schema import FORMAT_VERSION

KEY = base64.urlsafe_b64encode(b"this key guards only a sample...").decode()
TOKEN = "sample_" + "0" * 40
WORKFLOW = "5a3b1e00-0000-4000-8000-000000000001"
PAYLOAD = {"z": 10**30, "amount": 0.1, "text": "Tab\t, \\N, é and 𝄞\n", "none": None}
SCAN = bytes(range(256))
CENTURY = "36500d"


def sample_of(version):
    return Path(__file__).with_name(f"format_{version:03}.db")


def fill(tray):
    """Something of every kind that a tray keeps. None of it changes with time."""
    queue = tray.create_queue("invoices", max_retries=1, time_limit=CENTURY, description="To pay")

    def taken(name, **fields):
        return queue.take(id=queue.add(name=name, **fields).id, lease=None)

    taken("paid", batch="march").succeed({"receipt": "R-1"})
    taken("refused").fail("no such vendor", business=True)
    taken("retried").fail("down")
    taken("unknown").abandon("its robot died")
    taken("parked").postpone()
    taken("deleted").succeed().delete()
    held = taken("held")
    held.update(remarks=held.claim)
    queue.add(name="later", not_before="2200-01-01T00:00Z")
    queue.add(name="dependent", after=[held])
    details = {"type": "bill", "stage": "check", "priority": "high", "deadline": "2200-01-01T00:00:00.123456Z"}
    full = queue.add(PAYLOAD, name="full", tags=["eu", "vip"], secret={"pin": "1234"}, **details)
    full.attach("scan.pdf", content=SCAN)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "rows.csv").write_text("Reference\nimported\n")
        queue.import_file(Path(folder, "rows.csv"), key="once")
    queue.take(name="imported").succeed().delete()
    tray.create_queue("orders", payload_schema={"type": "object"}).pause()

    with tray.start_workflow("approve", id=WORKFLOW) as flow:
        flow.create_mailbox("replies")
        flow.send("replies", "read")
        flow.send("replies", PAYLOAD)
        flow.receive("replies")
    tray._link.call(CreateToken.parse({"name": "pay", "role": "robot", "queues": ["invoices"], "token": TOKEN}))
    tray.tokens.create("old", "admin")
    tray.tokens.revoke("old")


if __name__ == "__main__":
    os.environ["WORKTRAY_KEY"] = KEY
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "sample.db")
        with worktray.connect(path, worker="robot-1") as new:
            fill(new)
        with closing(connect_directly(str(path))) as db:
            db.execute("PRAGMA journal_mode = delete; PRAGMA page_size = 512; VACUUM").fetchall()  # a small file
        sample_of(FORMAT_VERSION).write_bytes(path.read_bytes())
