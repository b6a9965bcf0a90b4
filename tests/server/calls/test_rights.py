"""What a token may do where that depends on the item, the workflow or the queue's past."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

import worktray
from tests.support.items import actions, add_with_status
from tests.support.needs import eventually
from tests.support.server import serve
from worktray import NotAllowed, QueueNotFound
from worktray.model.access import Caller
from worktray.protocol.operations.work import Take

pytestmark = pytest.mark.on("sqlite", "postgres")


@pytest.fixture
def served(database_url):
    with serve(database_url) as running:
        yield running


@pytest.fixture
def connect_as(served):
    with ExitStack() as trays:
        yield lambda *token: trays.enter_context(worktray.connect(served.url, token=served.new_token(*token)))


def test_changing_a_parked_item_while_releasing_it_needs_an_operator_and_leaves_a_trace(queue, connect_as):
    first, second = (add_with_status(queue, "postponed", payload=15_000) for _ in range(2))
    robot = connect_as("robot")

    with pytest.raises(NotAllowed, match="operator"):
        robot.item(first.id).release(payload=1500)
    assert robot.item(first.id).release().payload == 15_000

    connect_as("operator").item(second.id).release(payload=1500)
    assert [(event.action, event.before) for event in second.history()[-2:]] == [
        ("updated", {"payload": 15_000}),
        ("released", {}),
    ]


def test_what_a_holder_changes_as_it_ends_an_item_is_in_the_history(queue, connect_as):
    item = queue.add(15_000)
    connect_as("robot").queue("invoices").take().succeed("paid", payload=1500)
    assert (actions(item)[-2:], item.history()[-2].note) == (["updated", "success"], "payload, result")


def test_a_limited_token_resumes_reads_and_deletes_its_own_workflows_alone(queue, connect_as):
    limited, unlimited = connect_as("admin", "invoices"), connect_as("operator")
    with connect_as("robot").start_workflow() as others, limited.start_workflow() as own:
        pass

    for use in (lambda id: limited.start_workflow(id=id).close(), limited.messages, limited.delete_workflow):
        with pytest.raises(NotAllowed, match="did not start"):
            use(others.id)
        use(own.id)
    unlimited.start_workflow(id=others.id).close()
    unlimited.delete_workflow(others.id)
    assert unlimited.workflows() == []


def test_a_new_token_with_a_revoked_ones_name_gets_none_of_its_workflows(tray, queue, served):
    with worktray.connect(served.url, token=tray.tokens.create("flows", "operator", queues="invoices")) as old:
        (flow := old.start_workflow()).close()
    tray.tokens.revoke("flows")
    with worktray.connect(served.url, token=tray.tokens.create("flows", "operator", queues="invoices")) as new:
        for use in (lambda id: new.start_workflow(id=id), new.messages, new.delete_workflow):
            with pytest.raises(NotAllowed, match="did not start"):
                use(flow.id)


def test_a_call_under_way_gets_nothing_from_a_new_queue_of_the_old_name(tray, queue):
    engine = tray._link.backend.engine
    caller = Caller("robot", engine.recognise(tray.tokens.create("robot", "robot", queues="invoices")))
    queue.delete()
    tray.create_queue("invoices").add()
    with pytest.raises(QueueNotFound):
        engine.call(Take(queue="invoices"), caller)


def test_a_limited_token_does_not_regain_a_deleted_queues_name(tray, queue, served, connect_as):
    let_polls_look = served.hold_polls()
    tray.create_queue("orders")
    one, two = connect_as("admin", "invoices"), connect_as("robot", ["invoices", "orders"])
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(two.queue("invoices").take, wait=30)
        eventually(lambda: served.polls)
        queue.delete()
        tray.create_queue("invoices").add()
        let_polls_look()
        assert isinstance(waiting.exception(), NotAllowed | QueueNotFound)

    assert [[each.name for each in limited.queues()] for limited in (one, two)] == [[], ["orders"]]
    for regain in (lambda: one.create_queue("invoices"), lambda: two.queue("invoices"), one.tokens.list):
        with pytest.raises(NotAllowed):
            regain()
