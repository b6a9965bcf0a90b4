"""A tray in which every operation has something to work on, and a call of each that succeeds there."""

import msgspec

from tests.support.machines import check_in
from worktray.engine.access import people
from worktray.model.access import Identity
from worktray.model.ids import new_id
from worktray.protocol.operations.attachments import Attach
from worktray.protocol.operations.machines import StartRobot
from worktray.protocol.operations.steps import BeginStep
from worktray.protocol.operations.workflows import CreateMailbox, StartWorkflow
from worktray.storage.base import Mode

MOVE = new_id()
MARK = "payroll"
"""It is in the name of the queue, and of all that is in it."""
GROUP = "finance"


class Scene:
    def __init__(self, tray):
        queue = tray.create_queue(MARK)
        queue.add_many({"payload": MARK, "name": f"{MARK}-{n}", "batch": "b"} for n in range(5))
        queue.schedule("yearly", "0 1 1 1 *", time_zone="UTC")
        failed = queue.take(lease=None)
        failed.fail(f"{MARK} is down")
        held = queue.take(lease=None)
        tray._link.call(Attach(id=held.id, claim=held.claim, name="a.txt", content=MARK.encode()))
        held.add_evidence("a.txt", content=MARK.encode())
        tray._link.call(BeginStep(id=held.id, claim=held.claim, name="begun"))
        asking, about_to_ask = (queue.take(id=queue.add(MARK).id, lease=None) for _ in range(2))
        asking.attach("a.txt", content=MARK.encode())
        asking.ask_approval("amount", MARK, of=GROUP)
        waiting = queue.add(MARK, not_before="2100-01-01")
        flow, closed = tray._link.call(StartWorkflow(lease=3600)), tray.start_workflow()
        closed.close()
        tray._link.call(CreateMailbox(workflow=flow.id, claim=flow.claim, mailbox="replies"))
        tray.send("replies", "hello", to=flow.id)
        queue.alert("robot_failing", MARK, MARK)
        check_in(tray, "vm-1", [MARK], log=[MARK], logged=1)
        tray._link.call(StartRobot(queue=MARK, code_version="0"))
        check_in(tray, "gone", [MARK], has_stopped=True)
        tray.machine("gone").drain()
        tray.create_queue("events")
        tray.subscribe("told", "queue:events", on="file_refused")
        tray.tokens.create("spare", "viewer")
        tray.grants.set("staff", "viewer")
        known = Identity("https://login.example.com", "7", "Anna", None, ["staff"])
        tray._link.backend.engine.storage.run(Mode.WRITE, lambda db: people.record(db, known))
        tray.assets.set("address", MARK, secret=False, queues=MARK)
        # The record of a move that is under way, without the triggers that would refuse the other calls.
        begun = "INSERT INTO moves VALUES (:id, 'leaving', 'elsewhere', 0)"
        tray._link.backend.engine.storage.run(Mode.WRITE, lambda db: db.run(begun, id=MOVE))
        self.queue_id, self.held_id = queue.id, held.id
        holding = {"id": held.id, "claim": held.claim}
        self._by_field = {
            **holding,
            "queue": MARK,
            "label": "b",
            "kind": "robot_failing",
            "subject": MARK,
            "name": "a.txt",
            "names": ["x"],
            "content": b"text",
            "error": "no",
            "note": "no",
            "log": MARK,
            "workflow": flow.id,
            "mailbox": "replies",
            "before": "2000-01-01",
            "item": held.id,
            "receipt": "unknown",
            "upload": new_id(),
            "move": MOVE,
            "destination": "elsewhere",
            "schedule": "yearly",
            "cron": "0 0 1 1 *",
            "time_zone": "UTC",
            "part": 0,
            "n": 2,
            "value": 1,
            "text": "Pay?",
            "of": GROUP,
            "role": "viewer",
            "member": "staff",
            "person": "Anna",
            "items": [{"payload": 1}],
            "changes": {"stage": "t"},
            "to": "queue:events",
            "outcome": "success",
            "machine": "vm-1",
            **dict.fromkeys(["process", "version", "code_version"], "1"),
            "worker": tray.worker,
        }
        as_runner = {"claim": flow.claim}
        self._by_operation = {
            **dict.fromkeys(["Succeed", "Fail", "Postpone", "Release", "Abandon"], holding),
            **dict.fromkeys(["Attach", "Detach"], holding),
            **dict.fromkeys(["CloseWorkflow", "CreateMailbox", "DeleteMailbox", "Receive", "Unreceive"], as_runner),
            **{name: {"status": "failed_application"} for name in ("RetryAll", "SettleAll", "DeleteAll")},
            **{name: {"id": failed.id} for name in ("Retry", "Delete")},
            **{name: {"items": [holding]} for name in ("Renew", "SucceedMany")},
            **{name: {"id": asking.id} for name in ("GetItem", "ListFiles", "ReadFile", "Approve")},
            **{name: {"id": about_to_ask.id, "claim": about_to_ask.claim} for name in ("Ask", "AskApproval")},
            **{name: {**holding, "name": "begun"} for name in ("FinishStep", "FailStep")},
            **{name: {"name": "told"} for name in ("EditSubscription", "Unsubscribe", "SendTest", "Resend")},
            **{name: {"name": "address"} for name in ("GetAsset", "DeleteAsset")},
            **{name: {"machine": "gone"} for name in ("RemoveMachine", "ResumeMachine")},
            "SetAsset": {"secret": False},
            "Exchange": {"items": [holding], "n": 1},
            "BeginStep": holding,
            "Cancel": {"id": waiting.id},
            "Reject": {"id": asking.id, "note": "no"},
            "Update": {**holding, "stage": "t"},
            "Apply": {"queues": [{"queue": MARK, "max_retries": 1}]},
            "AddMany": {"items": [{"payload": 1}]},
            "DeleteQueue": {"force": True},
            "DeleteWorkflow": {"workflow": closed.id},
            "UpdateToken": {"name": "spare", "expires": "90d"},
            "RevokeToken": {"name": "spare"},
        }

    def call_of(self, operation, **changes):
        required = [field.name for field in msgspec.structs.fields(operation) if field.required]
        arguments = {name: self._by_field[name] for name in required}
        return operation.parse(arguments | self._by_operation.get(operation.__name__, {}) | changes)
