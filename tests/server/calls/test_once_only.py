"""A call whose answer is lost takes effect once."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

import worktray
from tests.server.calling import Http, contents
from tests.server.scene import Scene
from tests.support.databases import Clock
from tests.support.proxy import Proxy
from tests.support.server import serve
from worktray.client.backends import remote as remote_backend
from worktray.protocol.operations import all_operations

CHANGING = [operation for operation in all_operations() if operation.writes]
KEY = {"Idempotency-Key": "order-7"}


@pytest.mark.parametrize("operation", CHANGING, ids=lambda operation: operation.__name__)
def test_a_lost_answer_and_a_restart_change_nothing_more(operation, path, monkeypatch, key):
    monkeypatch.setattr("worktray.storage.sqlite_dialect.clock", lambda: 1.8e9)  # so that a renewal is the same twice
    with worktray.connect(path) as tray:
        call = Scene(tray).call_of(operation)
    after_first = []
    with ExitStack() as servers:
        first = servers.enter_context(serve(path))

        def restart():
            servers.close()
            after_first.append(contents(path))
            servers.enter_context(serve(path, port=first.port, token=first.token))

        with Proxy(first.url) as proxy, worktray.connect(proxy.url, token=first.token) as tray:
            proxy.lose_answer(then=restart)
            answer = tray._link.call(call)
    assert after_first == [contents(path)]
    assert answer or operation.__name__ not in ("Take", "TakeMany", "Receive", "RetryAll", "DeleteAll", "SettleAll")


@pytest.mark.on("sqlite", "postgres")
def test_a_robot_that_loses_many_answers_does_each_item_once(database_url, monkeypatch):
    monkeypatch.setattr(remote_backend, "PART_BYTES", 100)
    with (
        serve(database_url) as served,
        Proxy(served.url) as proxy,
        worktray.connect(proxy.url, token=served.token) as tray,
    ):
        queue, done = tray.create_queue("q"), []
        proxy.lose_answer(b"add-many", times=2)
        assert queue.add_many({"payload": n} for n in range(20)).added == 20

        def work(item):
            done.append(item.payload)
            proxy.lose_answer()

        assert queue.process(work).success == 20
        assert (done, queue.count(), proxy.lost) == (list(range(20)), 20, 22)


@pytest.mark.on("sqlite", "postgres")
def test_a_key_gives_the_first_answer_on_any_server_for_a_day(database_url, monkeypatch):
    clock = Clock(database_url, monkeypatch)
    with serve(database_url) as one, serve(database_url) as two, ExitStack() as stack:
        here, there = (stack.enter_context(Http(served.url, one.token)) for served in (one, two))
        here("PUT", "/v1/queues/q")

        def add(api, payload=1, **options):
            return api("POST", "/v1/queues/q/items", {"payload": payload}, headers=KEY, **options)

        with ThreadPoolExecutor(6) as threads:
            answers = {(answer.status, answer.data) for answer in threads.map(add, [here, there] * 3)}
        assert [status for status, _ in answers] == [201]
        assert "another request" in add(here, payload=2).json()["detail"]
        assert here("GET", "/v1/queues/q/count").json() == 1
        assert add(here, token=two.token).status == 201
        clock.advance(86_401)
        assert add(here).status == 201
        assert here("GET", "/v1/queues/q/count").json() == 3


def test_a_key_repeats_a_take_that_got_nothing(api):
    assert api("POST", "/v1/queues/invoices/take", {"wait": 0.02}, headers=KEY).status == 204
    api("POST", "/v1/queues/invoices/items")
    assert api("POST", "/v1/queues/invoices/take", {"wait": 0.02}, headers=KEY).status == 204
    assert api("POST", "/v1/queues/invoices/take").status == 200


def test_a_key_repeats_a_new_token_without_storing_it(api, path):
    first, second = (api("POST", "/v1/tokens", {"name": "r", "role": "robot"}, headers=KEY).json() for _ in range(2))
    assert first == second
    assert api("GET", "/v1/queues", token=first["token"]).status == 200
    assert first["token"] not in repr(contents(path))


def test_an_outage_says_whether_the_call_may_have_taken_effect(served, remote):
    remote.create_queue("q")
    with Proxy(served.url) as proxy, worktray.connect(proxy.url, token=served.token, timeout=0.1) as tray:
        queue = tray.queue("q")
        proxy.lose_answer(times=1000)
        with pytest.raises(worktray.Unavailable) as reading:
            queue.count()
        with pytest.raises(worktray.Unavailable, match="may have taken effect") as lost:
            queue.add()
        proxy.close()
        with pytest.raises(worktray.Unavailable, match="changed nothing") as unsent:
            queue.add()
    assert [error.value.outcome_unknown for error in (reading, lost, unsent)] == [False, True, False]
    assert remote.queue("q").count() == 1


def test_a_call_after_the_server_stopped_is_known_to_have_changed_nothing(path):
    with ExitStack() as running:
        served = running.enter_context(serve(path))
        with worktray.connect(served.url, token=served.token, timeout=0.05) as tray:
            queue = tray.create_queue("q")
            running.close()
            with pytest.raises(worktray.Unavailable) as error:
                queue.add()
    assert not error.value.outcome_unknown


def test_a_repeat_that_is_refused_for_its_token_leaves_the_outcome_unknown(served, remote):
    remote.create_queue("q")
    with Proxy(served.url) as proxy, worktray.connect(proxy.url, token=remote.tokens.create("r", "robot")) as tray:
        queue = tray.queue("q")
        proxy.lose_answer(then=lambda: remote.tokens.revoke("r"))
        with pytest.raises(worktray.Unavailable) as error:
            queue.add()
    assert error.value.outcome_unknown


def test_a_commit_whose_answer_the_server_loses_takes_effect_once(postgres_url):
    with Proxy(postgres_url) as proxy, serve(proxy.url) as served, Http(served.url, served.token) as api:
        api("PUT", "/v1/queues/q")
        proxy.lose_answer(b"INV-1")
        assert api("POST", "/v1/queues/q/items", {"name": "INV-1"}).status == 201
        assert (proxy.lost, api("GET", "/v1/queues/q/count").json()) == (1, 1)


def test_a_key_repeats_an_answer_whose_content_is_not_stored_with_it(api, remote, path):
    def twice(target, body):
        first, again = (api("POST", target, body, headers={"Idempotency-Key": target}) for _ in range(2))
        assert (first.data, b"tiger" in first.data) == (again.data, True)
        return first.json()

    twice("/v1/queues/invoices/items", {"payload": "tiger", "tags": ["tiger"]})
    (item,) = twice("/v1/queues/invoices/take-many", {"n": 2})
    api("POST", f"/v1/items/{item['id']}/steps/read/begin", {"claim": item["claim"]})
    twice(f"/v1/items/{item['id']}/steps/read/finish", {"claim": item["claim"], "result": "tiger"})
    with remote.start_workflow() as flow:
        flow.create_mailbox("inbox")
        twice(f"/v1/workflows/{flow.id}/mailboxes/inbox/send", {"body": "tiger"})
    assert "tiger" not in repr(contents(path)["receipts"])

    remote.item(item["id"]).delete(force=True)
    target = "/v1/queues/invoices/items"
    gone = api("POST", target, {"payload": "tiger", "tags": ["tiger"]}, headers={"Idempotency-Key": target})
    assert (gone.status, remote.queue("invoices").count()) == (404, 0)
