"""Long polls."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

import worktray
from tests.server.calling import begun, status_on
from tests.support.databases import connect_directly
from tests.support.needs import eventually
from tests.support.server import serve
from worktray.client.backends import remote as remote_backend

TAKE = "/v1/queues/invoices/take?wait=null"


@pytest.fixture
def only_wakeups(monkeypatch):
    """Nobody looks unless woken."""
    monkeypatch.setattr("worktray.storage.wakeups.POLL_SECONDS", 600)


@pytest.mark.on("sqlite", "postgres")
def test_an_add_on_one_server_wakes_robots_on_another(database_url, only_wakeups):
    with serve(database_url) as one, serve(database_url) as two, ExitStack() as stack:
        queue = stack.enter_context(worktray.connect(one.url, token=one.token)).create_queue("invoices")
        robots = [stack.enter_context(begun(two, TAKE)) for _ in range(5)]
        eventually(lambda: two.polls == 5)
        queue.add()
        eventually(lambda: two.polls == 4)
        queue.add_many([{}] * 4)
        assert [status_on(robot) for robot in robots] == [200] * 5
        assert queue.count(status="in_progress") == 5


def test_waiting_robots_hold_no_thread_and_few_of_them_look(served, remote, api, only_wakeups, monkeypatch):
    looks, look, threads = [], served.app.dispatch.polls._look, threading.active_count()
    monkeypatch.setattr(served.app.dispatch.polls, "_look", lambda call: looks.append(call) or look(call))
    with ExitStack() as stack:
        for _ in range(150):
            stack.enter_context(begun(served, TAKE))
        eventually(lambda: served.polls == 150)
        remote.queue("invoices").add()
        eventually(lambda: served.polls == 149)
        assert len(looks) < 10
        assert threading.active_count() < threads + 40


def test_a_robot_is_not_held_up_by_one_that_wants_something_else(served, remote, api, only_wakeups):
    with begun(served, f"{TAKE}&tags=eu"):
        eventually(lambda: served.polls == 1)
        with begun(served, TAKE) as second:
            eventually(lambda: served.polls == 2)
            remote.queue("invoices").add()
            assert status_on(second) == 200


def test_a_robot_that_has_gone_or_was_revoked_takes_nothing(served, remote, api):
    with begun(served, TAKE):
        eventually(lambda: served.polls == 1)
    eventually(lambda: served.polls == 0)
    let_polls_look = served.hold_polls()
    with begun(served, TAKE, served.new_token("robot", name="r")) as revoked:
        eventually(lambda: served.polls == 1)
        remote.tokens.revoke("r")
        item = remote.queue("invoices").add()
        let_polls_look()
        assert status_on(revoked) == 401
    assert remote.item(item.id).status == "new"


def test_a_robot_that_goes_while_the_database_is_locked_takes_nothing(served, remote, api, path):
    queue = remote.queue("invoices")
    queue.add()
    with closing(connect_directly(path)) as other:
        other.execute("BEGIN IMMEDIATE")
        with begun(served, TAKE):
            eventually(lambda: served.app.dispatch.database._writer._is_busy)
        eventually(lambda: b'status="499"' in api("GET", "/metrics").data)
    assert queue.take() is not None


def test_a_robot_further_back_gets_its_answer_when_its_own_wait_is_over(served, api):
    with begun(served, TAKE):
        eventually(lambda: served.polls == 1)
        assert api("POST", "/v1/queues/invoices/take", {"wait": 0.05}).status == 204


def test_a_long_wait_is_many_polls_and_outlasts_a_restart(path, monkeypatch):
    monkeypatch.setattr(remote_backend, "POLL_SECONDS", 0.05)
    with ThreadPoolExecutor() as threads, ExitStack() as servers:
        first = servers.enter_context(serve(path))
        with worktray.connect(first.url, token=first.token) as tray:
            queue = tray.create_queue("invoices")
            assert queue.take(wait=0.12) is None
            taking = threads.submit(queue.take, wait=None)
            eventually(lambda: first.polls)
            servers.close()
            servers.enter_context(serve(path, port=first.port, token=first.token))
            added = queue.add()
            assert taking.result(20).id == added.id


def test_closing_a_tray_ends_its_polls(served, remote, api):
    with ThreadPoolExecutor() as threads:
        taking = threads.submit(remote.queue("invoices").take, wait=None)
        eventually(lambda: served.polls)
        remote.close()
        with pytest.raises(worktray.InvalidInput, match="closed"):
            taking.result(20)
    eventually(lambda: not served.polls)
