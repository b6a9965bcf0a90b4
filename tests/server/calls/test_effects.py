"""Rights and the audit trail, judged by what a call changes: for every changing operation, argument and kind of item.

No caller here has a good claim. A new operation or argument is covered as soon as it is declared.
"""

from contextlib import closing, suppress
from datetime import timedelta
from itertools import product

import apsw
import pytest
from msgspec.structs import fields

import worktray
from tests.server.scene import GROUP, MARK, Scene
from tests.support.items import add_with_status
from worktray.model.access import Caller
from worktray.model.filters import Filters
from worktray.model.ids import new_claim, new_id
from worktray.model.items import Changes, ItemData
from worktray.protocol.operations import all_operations
from worktray.protocol.operations.base import ROUTINE
from worktray.protocol.operations.subscriptions import new_signing_secret
from worktray.server.calls.dispatch import require_right
from worktray.storage.base import Mode

CHANGING = [operation for operation in all_operations() if operation.writes]
# An argument gets the first of these that it accepts.
SAMPLES = [True, "low", 2, "2099-01-01", new_id(), new_claim(), "UTC", "abandoned", "1/s", "Mon 07:00-08:00", "skip"]
SAMPLES += [{MARK: [{}]}, [{"name": "b.txt", "content": b""}], [{"id": new_id(), "claim": "c"}], [{}], {}, "a" * 40]
A_FILE = {"file": "march.csv", "items": [{"name": f"{MARK}-4", "payload": "changed"}]}
# An argument that needs others beside it, or that accepts none of the samples, is listed here.
LISTED = {
    "AddMany.changed": A_FILE | {"changed": "update"},
    "AddMany.key": A_FILE | {"key": "k"},
    "AddMany.reading": A_FILE | {"reading": {}},
    "Apply.queues": {"queues": [{"queue": MARK, "max_retries": 3}]},
    "Apply.schedules": {"schedules": [{"queue": MARK, "schedule": "yearly", "cron": "0 0 * * *", "time_zone": "UTC"}]},
    "Apply.subscriptions": {"subscriptions": [{"name": "new", "to": "queue:events"}]},
    **{f"Subscribe.{name}": {name: new_signing_secret()} for name in ("secret", "spare_secret")},
    "CheckIn.log": {"log": ["started"], "logged": 1},
    "CheckIn.queues": {"queues": [{"name": MARK}]},
    "Exchange.wait": {},
    "SetAsset.merge": {"merge": True, "value": {}},
    "UpdateToken.role": {"role": "admin"},
    **{f"EditSubscription.{name}": {name: new_signing_secret()} for name in ("secret", "spare_secret")},
    "Ask.default": {"default": 1, "timeout": 60},
    **{f"SetSchedule.{name}": {} for name in ("name", "not_before")},
}
FIELDS = [name for name in Changes.__struct_fields__ if name in ItemData.__struct_fields__]
GUARDED = {
    "items": f"SELECT number, status, blocked, batch, secret, {', '.join(FIELDS)} FROM items",
    "files": "SELECT origin || name, content FROM files",
    "queues": "SELECT number, settings, paused FROM queues",
    "workflows": "SELECT id, claim, name FROM workflows",
    **{table: f"SELECT 0, (SELECT count(*) FROM {table})" for table in ("kept_names", "mailboxes")},
    **{table: f"SELECT *, 0 FROM {table}" for table in ("tokens", "moves", "audit")},
    "schedules": "SELECT name, * FROM schedules",
}


class World:
    """The scene, with an item of each kind, put back after each call that changed it."""

    def __init__(self, tray):
        self.scene, queue = Scene(tray), tray.queue(MARK)
        add_with_status(queue.configure(), "success", name="x").delete()
        for status in ("postponed", "success", "abandoned"):
            add_with_status(queue, status)
        queue.add(not_before=timedelta(days=1))
        queue.add(after=self.scene.held_id)
        by_kind = {(item.status, item.parked, item.blocked, bool(item.question)): item.id for item in queue.scan()}
        self.item_ids = list(by_kind.values())
        self.engine = tray._link.backend.engine
        self.callers = {
            role: Caller(role, self.engine.recognise(tray.tokens.create(role, role, groups=groups)))
            for role, groups in (("robot", None), ("admin", GROUP))
        }
        self.db = self.engine.storage.run(Mode.READ, lambda db: db._connection)
        self.db.execute("UPDATE items SET claim = claim || '?'; UPDATE workflows SET claim = claim || '?'")
        self.saved = apsw.Connection(":memory:")
        restore(self.saved, self.db)
        self.before = self.state()

    def state(self):
        return {table: {row[0]: row[1:] for row in self.db.execute(query)} for table, query in GUARDED.items()}

    def calls(self, operation):
        """The scene's call on each kind of item: with each optional argument, alone and with a new payload."""
        optional = {field.name for field in fields(operation) if not field.required}
        targets = [{"id": each} for each in self.item_ids] if "{id}" in operation.path else [{}]
        base = {"claim": None} if "claim" in optional and "{id}" in operation.path else {}
        filters = set(Filters.__struct_fields__) if issubclass(operation, Filters) else set()
        variants = [{}, *(self._sample(operation, name) for name in sorted(optional - filters))]
        if "payload" in optional and "{id}" in operation.path:
            variants += [each | {"payload": "changed"} for each in variants if not each.keys() & set(FIELDS)]
        for target, variant in product(targets, variants):
            with suppress(worktray.InvalidInput):
                yield self.scene.call_of(operation, **base | target | variant)

    def _sample(self, operation, name):
        for value in SAMPLES:
            with suppress(worktray.InvalidInput):
                return {name: value} if self.scene.call_of(operation, **{name: value}) else {}
        return LISTED[f"{operation.__name__}.{name}"]

    def effects(self, operation, role):
        """For each call: the rows that were there before and are different now, and what was recorded."""
        for call in self.calls(operation):
            changes = self.db.total_changes()
            with suppress(worktray.Error):
                require_right(self.callers[role], call)
                self.engine.call(call, self.callers[role])
            if self.db.total_changes() > changes:
                now = self.state()
                changed = {
                    (table, key): (old, now[table].get(key))
                    for table, rows in self.before.items()
                    for key, old in rows.items()
                    if now[table].get(key) != old
                }
                in_history = {
                    origin for (origin,) in self.db.execute("SELECT origin FROM events WHERE who = ?", [role])
                }
                yield call, changed, bool(now["audit"].keys() - self.before["audit"].keys()), in_history
                restore(self.db, self.saved)


def restore(target, source):
    with target.backup("main", source, "main") as backup:
        backup.step()


def is_status_alone(change, *statuses):
    old, new = change
    return new is not None and new[0] in statuses and old[1:] == new[1:]


@pytest.fixture(scope="module")
def world():
    with worktray.connect(":memory:") as tray, closing((made := World(tray)).saved):
        yield made


@pytest.mark.parametrize("operation", CHANGING, ids=lambda operation: operation.__name__)
def test_a_robot_without_a_claim_only_takes_items_and_releases_parked_ones(world, operation):
    for call, changed, _, _ in world.effects(operation, "robot"):
        allowed = {"Take": "in_progress", "TakeMany": "in_progress", "Release": "new"}.get(operation.__name__)
        assert {key for key, change in changed.items() if not is_status_alone(change, allowed)} == set(), call


@pytest.mark.parametrize("operation", CHANGING, ids=lambda operation: operation.__name__)
def test_a_change_is_on_record_and_in_the_history_unless_it_is_declared_routine(world, operation, key):
    assert operation.audit, "Give its @route an audit action, or audit=ROUTINE."
    was_recorded = False
    for call, changed, is_recorded, in_history in world.effects(operation, "admin"):
        changed = {key: change for key, change in changed.items() if not is_status_alone(change, "in_progress")}
        assert is_recorded or not changed, call
        assert {key for (table, key), (_, new) in changed.items() if table == "items" and new} <= in_history, call
        was_recorded |= is_recorded
    assert was_recorded or operation.audit == ROUTINE
