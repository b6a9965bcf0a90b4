"""Messages: each reaches one receiver, in the order sent, and none is lost on the way."""

import random
import time
from collections import OrderedDict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, date, timedelta
from decimal import Decimal
from functools import partial

import pytest

from tests.support.needs import eventually
from tests.support.races import run_race
from worktray import InvalidInput, MailboxNotFound, WorkflowNotRunning, WrongMessageType
from worktray.engine.workflows import messages
from worktray.model.ids import new_id
from worktray.protocol.operations.workflows import Receive, Send
from worktray.storage import wakeups


@dataclass
class Order:
    number: int
    total: Decimal
    due: date


ORDER = Order(7, Decimal("19.90"), date(2027, 2, 28))
ORDER_AS_JSON = {"number": 7, "total": "19.90", "due": "2027-02-28"}


@pytest.fixture
def flow(tray):
    with tray.start_workflow() as running:
        running.create_mailbox("in")
        yield running


@pytest.fixture
def waiting(flow, monkeypatch):
    """Starts a receive in a thread, and gives its future once it has found nothing. Only a wake-up ends its wait."""
    monkeypatch.setattr(wakeups, "POLL_SECONDS", 60)
    looks, look = [], messages._is_just_empty
    monkeypatch.setattr(messages, "_is_just_empty", lambda *given: looks.append(look(*given)) or looks[-1])

    def start(**options):
        looks.clear()
        future = threads.submit(flow.receive, "in", wait=None, **options)
        eventually(lambda: looks)
        return future

    with ThreadPoolExecutor() as threads:
        yield start
        flow.close()


def states(tray, flow):
    return [(message.body, message.state) for message in tray.messages(flow.id)]


def test_a_message_tells_who_sent_it_and_when(other_tray, flow, clock):
    sender = other_tray.start_workflow()
    sent = sender.send("in", {"b": 2**70, "a": [None]}, to=flow.id)
    assert (sent.state, sent.received_at, sent.sent_at.tzinfo) == ("unread", None, UTC)
    clock.advance(30)

    got = flow.receive("in")
    assert (got.id, got.type, got.sender, got.sent_at) == (sent.id, "dict", sender.id, sent.sent_at)
    assert list(got.body.items()) == [("b", 2**70), ("a", [None])]
    assert timedelta(seconds=30) <= got.received_at - got.sent_at < timedelta(seconds=50)


def test_a_message_from_outside_has_no_sender(other_tray, flow):
    other_tray.send("in", None, to=flow.id)
    from_outside = flow.receive("in")
    assert (from_outside.body, from_outside.sender) == (None, None)


def test_a_message_is_received_once(tray, flow):
    for body in (1, 2):
        flow.send("in", body)
        assert flow.receive("in").body == body
    assert flow.receive("in") is None
    assert [message.state for message in tray.messages(flow.id)] == ["received", "received"]


def test_a_refused_send_stores_nothing_and_starts_nothing(tray, flow):
    with tray.start_workflow() as closed:
        closed.create_mailbox("in")
    for error, mailbox, body, options in [
        (MailboxNotFound, "never made", 1, {}),
        (WorkflowNotRunning, "in", 1, {"to": closed.id}),
        (WorkflowNotRunning, "in", 1, {"to": new_id()}),
        (InvalidInput, "in", 1, {"to": ""}),
        (InvalidInput, "in", float("nan"), {}),
        (InvalidInput, "in", "x" * 4 * 1024 * 1024, {}),
        (InvalidInput, "in", 1, {"ttl": 0}),
        (InvalidInput, "in", 1, {"type": 5}),
        (InvalidInput, "in", 1, {"type": int | None}),
        (WrongMessageType, "in", {"number": 7}, {"type": Order}),
        (WrongMessageType, "in", ["seven"], {"type": list[int]}),
    ]:
        with pytest.raises(error):
            flow.send(mailbox, body, **options)
    assert tray.messages(flow.id) == tray.messages(closed.id) == []
    assert {info.id: info.running for info in tray.workflows()} == {flow.id: True, closed.id: False}


def test_the_type_is_a_name_a_class_or_the_bodys_own(flow):
    for body, name in [("a", "str"), (1, "int"), (True, "bool"), ([], "list"), (OrderedDict(), "dict")]:
        assert flow.send("in", body).type == name
        assert flow.receive("in", type=name).body == body
    for body, kind in [(ORDER, None), (ORDER_AS_JSON, Order), (ORDER_AS_JSON, "Order")]:
        flow.send("in", body, type=kind)
        assert flow.receive("in", type=Order).body == ORDER
    flow.send("in", [ORDER])
    assert flow.receive("in", type=list[Order]).body == [ORDER]


def test_no_class_is_looked_up_from_a_stored_type(flow):
    flow.send("in", ORDER)
    flow.send("in", "19.90", type="decimal.Decimal")
    assert [flow.receive("in", type="Order").body, flow.receive("in").body] == [ORDER_AS_JSON, "19.90"]


def test_a_message_of_another_type_or_shape_stays_the_oldest(tray, flow):
    flow.send("in", {"number": "seven"}, type="Order")
    flow.send("in", 5)
    for kind in (int, "int"):
        with pytest.raises(WrongMessageType, match="of type 'Order', not 'int'"):
            flow.receive("in", type=kind, wait=None)
    with pytest.raises(WrongMessageType, match="stays in the mailbox"):
        flow.receive("in", type=Order)
    assert [flow.receive("in").body, flow.receive("in", type=int).body] == [{"number": "seven"}, 5]


def test_a_message_expires_unread_after_its_ttl(tray, flow, clock):
    for body, ttl in [("first", 10), ("second", None), ("third", 10), (4, timedelta(hours=1))]:
        flow.send("in", body, ttl=ttl)
    clock.advance(11)
    assert states(tray, flow) == [("first", "expired"), ("second", "unread"), ("third", "expired"), (4, "unread")]
    assert tray.workflows()[0].mailboxes == {"in": 2}
    assert [flow.receive("in").body, flow.receive("in", type=int).body, flow.receive("in")] == ["second", 4, None]


def test_deleting_a_mailbox_keeps_its_unread_messages_as_undelivered(tray, flow, clock):
    flow.create_mailbox("other")
    for body, ttl in [("read", None), ("old", 1), ("unread", None)]:
        flow.send("in", body, ttl=ttl)
    flow.send("other", "elsewhere")
    flow.receive("in")
    clock.advance(2)
    flow.delete_mailbox("in")
    assert [state for _, state in states(tray, flow)] == ["received", "expired", "undelivered", "unread"]
    assert [message.body for message in tray.messages(flow.id, "other")] == ["elsewhere"]
    for call in (flow.receive, flow.delete_mailbox, lambda name: flow.send(name, 1)):
        with pytest.raises(MailboxNotFound):
            call("in")
    flow.create_mailbox("in")
    assert flow.receive("in") is None


def test_a_wait_that_runs_out_gives_none(flow):
    for kind in (None, Order):
        began = time.monotonic()
        assert flow.receive("in", type=kind, wait=0.1) is None
        assert time.monotonic() - began >= 0.09


def test_a_waiting_receiver_is_woken_by_a_message_a_deletion_or_a_close(other_tray, flow, waiting):
    future = waiting(type=Order)
    other_tray.send("in", ORDER, to=flow.id)
    assert future.result(20).body == ORDER

    future = waiting()
    flow.delete_mailbox("in")
    assert isinstance(future.exception(20), MailboxNotFound)

    flow.create_mailbox("in")
    future = waiting()
    flow.close()
    assert isinstance(future.exception(20), WorkflowNotRunning)


def test_two_processes_answer_each_other(flow, start_robot):
    robot = start_robot("""
        with worktray.connect(sys.argv[1]).start_workflow() as flow:
            flow.create_mailbox("numbers")
            print(flow.id)
            while (message := flow.receive("numbers", wait=None)).body is not None:
                flow.send("in", message.body**2, to=message.sender)
    """)
    other = robot.stdout.readline().strip()
    for number in range(10):
        flow.send("numbers", number, to=other)
        assert flow.receive("in", wait=20).body == number**2
    flow.send("numbers", None, to=other)
    assert robot.wait(20) == 0


def test_with_many_threads_each_message_reaches_one_receiver_in_the_order_sent(tray, flow):
    def send(sender):
        for number in range(30):
            flow.send("in", [sender, number])

    def receive(kind):
        bodies = []
        while body := flow.receive("in", type=kind, wait=20).body:
            bodies.append(body)
        return bodies

    with ThreadPoolExecutor(7) as threads:
        receivers = [threads.submit(receive, kind) for kind in (None, None, list, list)]
        list(threads.map(send, "abc"))
        for _ in receivers:
            flow.send("in", [])
        received = [receiver.result() for receiver in receivers]
    assert sorted(body for bodies in received for body in bodies) == [[s, n] for s in "abc" for n in range(30)]
    for bodies in received:
        assert sorted(bodies, key=lambda body: body[0]) == sorted(bodies)


@pytest.mark.on("postgres")
def test_a_send_that_races_a_deletion_is_undelivered_or_refused(tray, flow, database_url, monkeypatch):
    send, delete = (lambda: flow.send("in", 1)), (lambda: flow.delete_mailbox("in"))
    run_race(database_url, monkeypatch, send, delete)
    flow.create_mailbox("in")
    _, late = run_race(database_url, monkeypatch, delete, send)
    assert isinstance(late.exception(), MailboxNotFound)
    assert states(tray, flow) == [(1, "undelivered")]


@pytest.mark.on("postgres")
def test_a_receive_that_is_sent_again_while_the_first_is_on_its_way_gets_the_same(flow, database_url, monkeypatch):
    for bodies in ([1], [2, 3]):
        for body in bodies:
            flow.send("in", body)
        receive = partial(flow._link.call, Receive.parse(flow._own("in")))
        assert [each.result().body for each in run_race(database_url, monkeypatch, receive, receive)] == [bodies[0]] * 2
    assert flow.receive("in").body == 3


def test_a_send_that_races_the_making_of_its_mailbox_is_not_told_that_it_is_missing(flow, monkeypatch):
    misses, try_send = [None], messages.try_send
    monkeypatch.setattr(messages, "try_send", lambda *given: misses.pop() if misses else try_send(*given))
    assert flow.send("in", 1).id == flow.receive("in").id


def test_a_send_or_receive_that_is_sent_again_takes_effect_once(tray, flow):
    call, address = tray._link.call, flow._own("in")
    send, receive, last = Send.parse(address | {"body": 1}), Receive.parse(address), Receive.parse(address)
    assert call(send).id == call(send).id
    flow.send("in", 2)
    assert [call(receive).body, call(receive).body] == [1, 1]
    assert [call(last).body, call(last).body] == [2, 2]
    assert states(tray, flow) == [(1, "received"), (2, "received")]


@pytest.mark.on("sqlite")
def test_more_messages_than_a_page_are_all_listed(tray, flow):
    for number in range(6):
        flow.send("in", [number, "x" * 4_000_000])
    assert [message.body[0] for message in tray.messages(flow.id)] == list(range(6))


def test_random_calls_agree_with_a_list_for_each_mailbox(flow):
    chance, model = random.Random(4), {"in": []}
    for number in range(150):
        name = chance.choice(["in", "out"])
        action = chance.choices(["create", "delete", "send", "receive"], [2, 1, 8, 7])[0]
        if action == "create":
            flow.create_mailbox(name)
            model.setdefault(name, [])
        elif name not in model:
            with pytest.raises(MailboxNotFound):
                flow.send(name, number)
        elif action == "delete":
            flow.delete_mailbox(name)
            del model[name]
        elif action == "send":
            model[name].append(flow.send(name, number).id)
        else:
            got = flow.receive(name)
            assert (got and got.id) == (model[name].pop(0) if model[name] else None)
