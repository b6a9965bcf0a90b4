"""Records worktray 0.1.0 at work before and after an upgrade: its tray, its client's requests and its engine's SQL.

The files were made with 0.1.0 on the path, and no other version may make them again:

    python tests/formats/old_client.py
"""

import json
import tempfile
import threading
import time
from contextlib import closing, suppress
from pathlib import Path
from unittest.mock import patch

import apsw

import worktray

TRAY = Path(__file__).with_name("busy_001.db")
CALLS = Path(__file__).with_name("calls_001.json")


def before_the_upgrade(admin, robot):
    """The tray is saved in the middle of the last add: its parts have arrived, and its final request has not."""
    invoices = admin.create_queue("invoices", max_retries=1)
    admin.create_queue("orders").add_many([{"name": f"O-{number}"} for number in range(3)])
    invoices.add_many([{"name": name, "batch": "march", "tags": ["eu"]} for name in ("paid", "held", "next")])
    invoices.add(name="report", after_batch="march")
    robot.queue("invoices").take(lease=None).succeed({"receipt": "R-1"})
    held = robot.queue("invoices").take(lease=None)
    invoices.add(name="letter", after=[held.id])
    invoices.add_many([{"payload": "no name, so only its receipt tells a repeat", "priority": "low"}])
    flow = admin.start_workflow("approve", lease=3600)
    flow.create_mailbox("replies")
    for body in ("read", "unread"):
        admin.send("replies", body, to=flow.id)
    flow.receive("replies")
    with patch("worktray.client.remote.PART_BYTES", 100):
        invoices.add_many({"name": f"U-{number}", "priority": "low", "payload": "x" * 50} for number in range(3))
    return held, flow


def after_the_upgrade(admin, robot, held, flow):
    invoices = admin.queue("invoices")
    with suppress(worktray.NotAllowed):
        robot.queue("orders")
    invoices.find(status=["new", "postponed"], postponed="waiting")  # how the blocks list pending work items
    invoices.count(status="new", postponed="parked")  # how `worktray run` looks for work
    held.succeed()
    robot.queue("invoices").take(tags="eu").fail("no such vendor", business=True)
    robot.queue("invoices").process(lambda item: "done", lease=None)
    flow.receive("replies")
    with suppress(worktray.DuplicateName):
        invoices.add(name="paid")
    invoices.find()


def record_statements(path):
    """The first statement of an add and of a count, and the two with which a robot ends an item and takes the next."""
    from worktray.storage.sqlite_dialect import SqliteTransaction

    seen, query = [], SqliteTransaction.query

    def record(db, sql, parameters):
        seen.append([" ".join(sql.split()), dict(parameters)])
        return query(db, sql, parameters)

    def first(beginning):
        return next(each for each in seen if each[0].startswith(beginning))

    with worktray.connect(path, worker="robot-1") as tray:
        orders = tray.queue("orders")
        with patch.object(SqliteTransaction, "query", record):
            orders.add(name="O-9")
            orders.count()
            orders.process(lambda item: None, limit=2)
    return {
        "add": first("INSERT INTO items"),
        "read a queue": first("SELECT number, id, name, paused"),
        "take": first("UPDATE items SET status = 'in_progress'"),
        "succeed": first("UPDATE items SET status = 'success'"),
    }


def main(path):
    from worktray.client.connections import Connections
    from worktray.server.running import Server, listen

    from worktray.server import create_app

    calls, recorded, exchange = [], {}, Connections.exchange

    def record(connections, request, *rest):
        if b'"parts"' in request.body:
            recorded.update(calls_before=len(calls), at=time.time())
            with closing(apsw.Connection(path)) as live:
                assert live.execute("SELECT version FROM worktray_format").get == 1
                live.execute("PRAGMA page_size = 512; VACUUM INTO ?", [str(TRAY)])  # a small file
        response = exchange(connections, request, *rest)
        sent = [request.method, request.target, request.headers, request.body.decode()]
        calls.append([*sent, response.status, json.loads(response.body or "null")])
        return response

    TRAY.unlink(missing_ok=True)
    with worktray.connect(path, worker="admin") as tray:
        tokens = [made_token(tray, "admin", None), made_token(tray, "robot", ["invoices"])]
    with listen("127.0.0.1", 0) as socket, patch.object(Connections, "exchange", record):
        url = f"http://127.0.0.1:{socket.getsockname()[1]}"
        threading.Thread(target=Server(create_app(path), None, None).run, args=([socket],), daemon=True).start()
        admin, robot = (worktray.connect(url, token=token, worker="robot-1") for token in tokens)
        after_the_upgrade(admin, robot, *before_the_upgrade(admin, robot))
    recorded |= {"calls": calls, "statements": record_statements(path)}
    CALLS.write_text(json.dumps(recorded).replace('], ["', '],\n["') + "\n")


def made_token(tray, role, queues):
    from worktray.protocol.operations.tokens import CreateToken

    token = f"sample_{role}_" + "0" * 34
    tray._link.call(CreateToken.parse({"name": role, "role": role, "queues": queues, "token": token}))
    return token


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(str(Path(folder, "tray.db")))
