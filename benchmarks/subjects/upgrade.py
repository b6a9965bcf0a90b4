"""How long the first connection takes to migrate a large tray."""

from benchmarks import work
from benchmarks.harness import DATABASES, Row, benchmark, expect, seconds
from benchmarks.lab import Place
from tests.formats import samples
from worktray.model.ids import new_ids
from worktray.protocol.wire import encode
from worktray.storage.base import Mode

_PIECE = 10_000
_TOKENS = 100


@benchmark("upgrade", on=DATABASES)
def upgrade(lab, setup):
    """Migrating 1,000,000 items, of which half are finished. In format 2, 40% wait for an approval, with 100 tokens"""
    count = max(lab.count(work.MILLION), _PIECE) // _PIECE * _PIECE
    for version in (1, 2):
        with lab.database(setup) as url:
            fill(url, version, count)
            lab.settle(setup, url)
            took = seconds(lambda url=url: Place(url).connect().close())
            with Place(url).queue() as queue:
                expect(queue.count(), count, "items")
        yield Row(f"Migrate {count:,} items from format {version}", "s", {"worktray": took})


def fill(url, version, count):
    with samples.empty_tray(url, version) as storage:
        storage.run(Mode.WRITE, lambda db: _add_items(db, count))
        if version > 1:
            storage.run(Mode.WRITE, _add_approvals)


def _add_items(db, count):
    db.run("INSERT INTO queues (id, name, created_at, settings) VALUES ('q', :name, 0, '{}')", name=work.QUEUE)
    states = [{"status": "success", "finished_at": 1.0}] * 5 + [{"batch": "march"}] * 4
    states.append({"status": "postponed", "blocked": True})
    for piece, start in enumerate(range(0, count, _PIECE)):
        numbers = range(start, start + _PIECE)
        varying = {
            "id": new_ids(_PIECE),
            "name": [f"INV-{number:07}" for number in numbers],
            "payload": [encode(work.payload(number)).decode() for number in numbers],
        }
        db.load(
            "items",
            {
                "queue_number": 1,
                "created_at": 0.0,
                "created_by": "desk (user 7)",
                "owns_name": True,
                **states[piece % 10],
            },
            varying,
        )
    serial = ", 1" if "serial" in db.columns("needs") else ""
    db.run(
        f"""
        INSERT INTO needs (dependant, prerequisite, queue_number, batch, met{serial and ", serial"})
        SELECT number, :first, 1, 'march', FALSE{serial} FROM items WHERE blocked
        """,
        first=5 * _PIECE + 1,
    )


def _add_approvals(db):
    names = [f"user {number}" for number in range(_TOKENS)]
    db.load("tokens", {"role": "operator", "created_at": 0.0}, {"id": new_ids(_TOKENS), "name": names, "hash": names})
    asking = "FROM items WHERE batch = 'march'"
    waiting = "status = 'postponed', blocked = TRUE, asking = TRUE, has_progress = TRUE"
    db.run(f"UPDATE items SET {waiting} WHERE batch = 'march'")
    db.run(
        f"""
        INSERT INTO questions (origin, version, queue_number, asked_at, state, name, approvers, text)
        SELECT number, 1, 1, 1, 'open', 'amount', 'finance', 'Pay?' {asking}
        """
    )
    for action in ("taken", "asked"):
        db.run(
            f"INSERT INTO events (origin, attempt, at, action, who) SELECT number, 1, 1, '{action}', 'robot-1' {asking}"
        )
