"""The guard behind the console's forms, where only the engine can show it."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.support.databases import connect_directly, query
from tests.support.needs import eventually
from worktray import WrongStatus
from worktray.engine.dispatch import Engine
from worktray.model.access import Caller
from worktray.protocol.operations.bulk import UpdateAll
from worktray.protocol.operations.insights import ListVersions
from worktray.protocol.operations.items import Update
from worktray.protocol.seen import Seen
from worktray.storage import open_storage

pytestmark = pytest.mark.on("sqlite", "postgres")


@pytest.fixture
def open_form(queue, database_url):
    """Looks at the queue now, and gives a function that sends an operation with what was seen."""
    with closing(open_storage(database_url, timeout=30)) as storage:
        engine, anna = Engine(storage), Caller("anna")

        def look():
            seen = Seen(items=engine.call(ListVersions(queue=queue.name), anna))
            return lambda operation: engine.call(operation, anna, seen=seen)

        yield look


def test_every_kind_of_change_makes_a_form_stale(queue, open_form):
    item = queue.add(1)
    for change in (
        lambda: item.update(payload=2),
        lambda: item.attach("a.txt", content=b"a"),
        lambda: item.detach("a.txt"),
        lambda: queue.take().release(),
        lambda: queue.take().fail("It broke"),
        lambda: item.fail("It broke", force=True),
        lambda: item.retry(),
    ):
        send = open_form()
        change()
        with pytest.raises(WrongStatus, match="has changed since"):
            send(Update.parse({"id": item.id, "remarks": "stale"}))


@pytest.mark.on("postgres")
@pytest.mark.parametrize("is_bulk", [False, True])
def test_a_change_that_commits_while_the_form_waits_for_its_lock_is_noticed(queue, open_form, database_url, is_bulk):
    item, send = queue.add(), open_form()
    one, many = Update(id=item.id, stage="stale"), UpdateAll.parse({"queue": queue.name, "changes": {"stage": "stale"}})
    with ThreadPoolExecutor() as threads, connect_directly(database_url) as colleague:
        with colleague.transaction():
            colleague.execute("UPDATE items SET stage = 'checked'")
            colleague.execute(
                "INSERT INTO events (origin, attempt, at, action) SELECT number, 1, 0, 'updated' FROM items"
            )
            sending = threads.submit(send, many if is_bulk else one)
            eventually(lambda: query(database_url, "SELECT 1 FROM pg_locks WHERE NOT granted"))
        assert sending.result() == 0 if is_bulk else isinstance(sending.exception(), WrongStatus)
    assert item.refresh().stage == "checked"
