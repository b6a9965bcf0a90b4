"""How long the first connection takes to migrate a large tray."""

from benchmarks import work
from benchmarks.harness import DATABASES, Row, benchmark, expect, seconds
from benchmarks.lab import Place
from tests.formats import samples
from worktray.model.ids import new_ids
from worktray.protocol.wire import encode
from worktray.storage.base import Mode

_PIECE = 10_000


@benchmark("upgrade", on=DATABASES)
def upgrade(lab, setup):
    """Migrating a tray of format 1 with 1,000,000 items, of which half are finished and a tenth wait for a batch"""
    count = max(lab.count(work.MILLION), _PIECE) // _PIECE * _PIECE
    with lab.database(setup) as url:
        with samples.empty_tray(url, version=1) as storage:
            storage.run(Mode.WRITE, lambda db: _fill(db, count))
        lab.settle(setup, url)
        took = seconds(lambda: Place(url).connect().close())
        with Place(url).queue() as queue:
            expect(queue.count(), count, "items")
    yield Row(f"Migrate {count:,} items from format 1", "s", {"worktray": took})


def _fill(db, count):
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
        db.load("items", {"queue_number": 1, "created_at": 0.0, "owns_name": True, **states[piece % 10]}, varying)
    db.run("INSERT INTO needs SELECT number, :first, 1, 'march', FALSE FROM items WHERE blocked", first=5 * _PIECE + 1)
