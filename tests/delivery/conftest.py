from contextlib import closing

import pytest

from tests.support.receivers import Hook, mail_server
from worktray.delivery.deliverer import Deliverer
from worktray.engine.dispatch import Engine
from worktray.storage import open_storage


@pytest.fixture
def hook(tray, queue, key):
    """Subscribed as `hook`."""
    with Hook() as running:
        running.secret = tray.subscribe("hook", running.url).secret
        yield running


@pytest.fixture
def mailbox(tray, queue, key):
    """Subscribed as `mail`."""
    with mail_server() as running:
        tray.subscribe("mail", running.url)
        yield running


@pytest.fixture
def new_deliverer(tray, database_url):
    with closing(open_storage(database_url, timeout=20)) as storage:
        yield lambda: Deliverer(Engine(storage), "https://tray.example.org/")


@pytest.fixture
def deliver(new_deliverer):
    """Sends what is due, and returns when that is done."""
    return lambda: new_deliverer().deliver_all()


@pytest.fixture
def fail(queue):
    def add_and_fail(*names, error="no such vendor"):
        queue.add_many({"name": name, "payload": "marker-in-the-payload"} for name in names)
        return [item.fail(error.format(item.name)) for item in queue.take_many(len(names))]

    return add_and_fail
