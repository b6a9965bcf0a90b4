"""A call that is sent again after a long outage, when its first sending is committed but no longer the last word."""

import asyncio
import threading
from contextlib import closing
from functools import partial

import pytest

import worktray
from tests.faults.test_lost_answers import CALLER, scenes  # noqa: F401
from tests.support.races import Race
from worktray.engine.dispatch import Call, Engine
from worktray.engine.receipts import Receipt
from worktray.protocol.operations.machines import EndRobot
from worktray.protocol.operations.steps import BeginStep, FinishStep
from worktray.protocol.operations.uploads import DiscardUpload, UploadPart
from worktray.protocol.operations.work import Take, TakeMany
from worktray.protocol.operations.workflows import Receive, Send
from worktray.server.calls.database import Database
from worktray.storage import open_storage
from worktray.storage.base import Mode
from worktray.storage.postgres import Postgres


def test_no_repeat_is_answered_before_the_standby_has_the_first_commit(scenes, postgres_url, monkeypatch):  # noqa: F811
    """After a restart, a primary shows commits that its standby lacks. Only a commit that wrote waits for it."""
    transact, wrote = Postgres.transact, []

    def note_writing(storage, mode, work):
        def work_and_note(db):
            answer = work(db)
            wrote.append(db.value("SELECT pg_current_xact_id_if_assigned() IS NOT NULL"))
            return answer

        return transact(storage, Mode.WRITE, work_and_note)

    hasty = []
    with closing(open_storage(postgres_url)) as storage:
        monkeypatch.setattr(Postgres, "transact", note_writing)
        for call in scenes:
            for _ in range(2):
                Engine(storage).call(call, CALLER, None if call.is_repeatable() else Receipt("key"))
            if not wrote[-1]:
                hasty.append(type(call))
    # Parts have no effect until an add, which does wait. A robot's end is only shown: nothing acts on it.
    assert set(hasty) == {UploadPart, DiscardUpload, EndRobot}


@pytest.mark.parametrize("noticed", [False, True])
@pytest.mark.parametrize("settings", [{}, {"max_retries": 1, "retry_on": ["abandoned"]}])
def test_a_take_that_is_repeated_after_its_lease_gets_the_same_items(tray, clock, settings, noticed):
    queue = tray.create_queue("invoices", **settings)
    queue.add_many([{}] * 6)
    takes = [Take(queue=queue.name), TakeMany(queue=queue.name, n=2)]
    for take in takes:
        take.lease = 10
    one, two = map(tray._link.call, takes)
    clock.advance(11)
    if noticed:
        assert queue.count(status="abandoned", all_attempts=True) == 3

    same_one, same_two = map(tray._link.call, takes)

    assert [item.id for item in [same_one, *same_two]] == [item.id for item in [one, *two]]
    assert [item.status for item in queue.find(order="oldest", all_attempts=True)] == ["in_progress"] * 3 + ["new"] * 3


def test_a_repeated_take_leaves_a_persons_retry_alone(tray, queue, clock):
    queue.add("wrong")
    take = Take(queue=queue.name, lease=10)
    first = tray._link.call(take)
    clock.advance(11)
    tray.item(first.id).retry(payload="corrected")

    assert tray._link.call(take).payload == "corrected"


MEANWHILE = {
    "retried": lambda item: item.retry(redo="pay"),
    "settled": lambda item: item.fail("Do not pay.", business=True, force=True),
    "nothing": lambda item: None,
}


@pytest.mark.on("sqlite", "postgres")
@pytest.mark.parametrize("meanwhile", MEANWHILE)
def test_a_repeated_begin_lets_a_step_run_only_if_nobody_has_dealt_with_its_item(tray, queue, clock, meanwhile):
    item = queue.add()
    held = tray._link.call(Take(queue=queue.name, lease=10))
    begin = partial(tray._link.backend.engine.call, BeginStep(id=held.id, claim=held.claim, name="pay"), CALLER)
    begin(Receipt("key"))
    clock.advance(11)
    MEANWHILE[meanwhile](item)

    if meanwhile == "nothing":
        assert (begin(Receipt("key")).done, item.refresh().status) == (False, "in_progress")
    else:
        with pytest.raises(worktray.NotHolder):
            begin(Receipt("key"))


@pytest.mark.on("sqlite", "postgres")
@pytest.mark.parametrize("remember", [False, True])
def test_a_repeated_finish_gets_no_result_once_a_correction_has_dropped_its_step(tray, queue, remember):
    item = queue.add(120)
    held = tray._link.call(Take(queue=queue.name, lease=10))
    call, step = tray._link.backend.engine.call, {"id": held.id, "claim": held.claim, "name": "read"}
    call(BeginStep.parse(step | {"remember": remember}), CALLER)
    finish = partial(call, FinishStep.parse(step | {"remember": remember, "result": 120}), CALLER, Receipt("key"))
    assert finish().result == finish().result == 120
    item.update(payload=90, redo="read", force=True)

    with pytest.raises(worktray.NotHolder):
        finish()


@pytest.mark.on("sqlite", "postgres")
def test_a_take_that_is_repeated_by_its_key_gets_no_item_that_a_person_has_retried(tray, queue, clock):
    retried, _ = queue.add(), queue.add()
    call = tray._link.backend.engine.call
    first = call(TakeMany(queue=queue.name, n=2, lease=10), CALLER, Receipt("key"))
    clock.advance(11)
    retried.retry()

    assert call(TakeMany(queue=queue.name, n=2, lease=10), CALLER, Receipt("key")) == first[1:]
    assert queue.count(status="in_progress") == 1


def test_a_repeated_receive_gets_its_message_although_the_instance_has_moved_on(tray, url, clock):
    flow = tray.start_workflow()
    flow.create_mailbox("inbox")
    send, receive = Send.parse(flow._own("inbox") | {"body": "order 7"}), Receive.parse(flow._own("inbox"))
    tray._link.call(send)
    first = tray._link.call(receive)
    clock.advance(61)

    with worktray.connect(url) as other, other.start_workflow(id=flow.id):
        assert tray._link.call(receive) == first
        with pytest.raises(worktray.WorkflowNotRunning):
            flow.receive("inbox")


@pytest.mark.on("postgres")
def test_a_repeated_send_waits_for_its_first_commit_although_the_receiver_has_stopped(tray, url, monkeypatch):
    flow = tray.start_workflow()
    flow.create_mailbox("inbox")
    send = Send.parse({"workflow": flow.id, "mailbox": "inbox", "body": "order 7"})

    with Race(url, monkeypatch) as race:
        first = race.hold(lambda: tray._link.call(send))
        flow.close()
        repeat = race.block(lambda: tray._link.call(send))
        race.let_go()
        assert repeat.result() == first.result()


@pytest.mark.on("postgres")
def test_a_server_lets_no_repeat_overtake_a_sending_that_sits_out_an_outage(tray, queue, url, monkeypatch):
    """Once the repeat's item is finished, the first sending would take another, for nobody."""
    queue.add_many([{}] * 2)
    take = Call(Take(queue=queue.name), CALLER)
    run, is_stalled, is_over = Engine.call, threading.Event(), threading.Event()

    def stall_the_first(*arguments):
        if not is_stalled.is_set():
            is_stalled.set()
            is_over.wait(20)
        return run(*arguments)

    async def send_twice(database):
        first = database.call(take)
        await asyncio.to_thread(is_stalled.wait, 20)
        repeat = database.call(take)
        if not (await asyncio.wait([repeat], timeout=0.3))[0]:
            is_over.set()
        held = await repeat
        tray.item(held.id, claim=held.claim).succeed()
        is_over.set()
        await first

    with closing(Database(url, 60)) as database:
        monkeypatch.setattr(Engine, "call", stall_the_first)
        asyncio.run(send_twice(database))
    assert queue.count(status="new") == 1
