"""The exchange ends items and takes the next ones. What it does to them is checked against the model."""

import asyncio

import pytest

import worktray
from worktray.engine.core import guesses
from worktray.protocol.operations.steps import BeginStep, FinishStep
from worktray.protocol.operations.work import Exchange
from worktray.storage.postgres_pipeline import Pipeline


def exchange_of(held, **arguments):
    reports = [{"id": item.number, "claim": item.claim, "result": item.name} for item in held]
    return Exchange.parse({"queue": held[0].queue, "items": reports, "n": len(held), **arguments})


@pytest.mark.parametrize(("filters", "expected"), [({}, ["urgent", "d", "e"]), ({"tags": "eu"}, ["urgent", "e"])])
def test_a_repeat_gets_the_same_answer(tray, queue, filters, expected):
    queue.add_many({"name": name, "tags": "eu" if name == "e" else None} for name in "abcdef")
    exchange = exchange_of(queue.take_many(3), **filters)
    queue.add(name="urgent", tags="eu", priority="high")
    first, again = tray._link.call(exchange), tray._link.call(exchange)
    assert ([item.name for item in first.taken], again) == (expected, first)
    successes = [(item.name, item.result, item.finished_at) for item in queue.find(status="success")]
    assert successes == [(name, name, first.succeeded_at) for name in "abc"]


def test_it_ends_all_its_items_or_none(tray, queue):
    queue.add_many({"name": name} for name in "abcd")
    exchange = exchange_of(queue.take_many(2))
    queue.find(name="b")[0].fail("Do not pay.", force=True)
    with pytest.raises(worktray.NotHolder, match="no item was ended"):
        tray._link.call(exchange)
    assert [item.status for item in queue.scan()] == ["in_progress", "failed_application", "new", "new"]


def test_a_slot_whose_ending_is_refused_does_not_hold_up_the_others(queue, other_tray):
    queue.configure(result_schema={"type": "integer"}).add_many({"payload": number} for number in range(8))

    async def handle(item):
        await asyncio.sleep(0)
        if item.payload == 1:
            await asyncio.to_thread(lambda: other_tray.item(item.id).fail("Do not pay.", force=True))
        return "no number" if item.payload == 2 else item.payload

    queue.process(handle, concurrency=4)
    expected = ["success", "failed_application", "abandoned", *["success"] * 5]
    assert [item.status for item in queue.scan()] == expected


def test_a_batch_is_done_when_its_last_items_end_together_in_different_ways(tray, queue):
    queue.add_many({"name": name, "batch": "march"} for name in "abc")
    report = queue.add(after_batch="march")
    held = queue.take_many(3)
    reports = [{"id": item.id, "claim": item.claim, "error": f"No {item.name}.", "business": True} for item in held]
    tray._link.call(Exchange.parse({"queue": queue.name, "items": reports[::-1]}))
    assert report.refresh().status == "new"


@pytest.fixture
def round_trips(monkeypatch):
    """Makes a function that counts the round trips of a call."""
    sent, send = [], Pipeline.send
    monkeypatch.setattr(Pipeline, "send", lambda *given: sent.append(given) or send(*given))

    def count(call):
        sent.clear()
        call()
        return len(sent)

    return count


@pytest.mark.on("postgres")
@pytest.mark.plain_only
def test_a_busy_robot_needs_one_round_trip_for_a_call(tray, queue, round_trips):
    tray.create_queue("events")
    tray.subscribe("all", to="queue:events", on=["success"])
    queue.configure(max_retries=1).add_many([{}] * 20)
    queue.take().succeed()
    held = []
    calls = {
        "add": lambda: queue.add(name="INV-1", batch="march"),
        "take": lambda: held.extend(queue.take_many(5)),
        "exchange": lambda: tray._link.call(exchange_of(held[:3])),
        "success with an event": lambda: held[3].succeed(1),
        "failure with a retry": lambda: held[4].fail("down"),
    }
    assert {name: round_trips(call) for name, call in calls.items()} == dict.fromkeys(calls, 1)


@pytest.mark.on("postgres")
def test_what_another_process_has_just_changed_is_not_missed(queue, other_tray):
    theirs = other_tray.queue(queue.name)
    queue.add_many([{}] * 3)
    held = queue.take()
    dependant = theirs.add(after=[held.id])
    held.succeed()
    assert dependant.refresh().status == "new"


@pytest.mark.on("postgres")
@pytest.mark.parametrize("call", ["take", "add"])
def test_settings_that_another_process_has_just_changed_count(queue, other_tray, call):
    queue.configure(payload_schema={"type": "integer"}).add(1)
    other_tray.queue(queue.name).configure(payload_schema=None).pause()
    assert queue.take() is None if call == "take" else queue.add("text")


@pytest.mark.on("postgres")
@pytest.mark.plain_only
def test_a_step_a_question_and_a_slow_robots_exchange_need_two_round_trips_each(tray, queue, round_trips, monkeypatch):
    monkeypatch.setattr(guesses, "_FRESH_SECONDS", -1)
    queue.configure(max_retries=1).add_many([{}] * 9)
    held = queue.take_many(5)
    step = {"id": held[0].id, "claim": held[0].claim, "name": "pay"}
    calls = {
        "begin a step": lambda: tray._link.call(BeginStep.parse(step)),
        "finish it": lambda: tray._link.call(FinishStep.parse(step)),
        "message": lambda: held[1].ask("reply"),
        "approval": lambda: held[2].ask_approval("amount", "Pay?", of="finance"),
        "failure with a retry": lambda: held[3].fail("down"),
        "exchange": lambda: tray._link.call(exchange_of(held[4:])),
    }
    assert {name: round_trips(call) for name, call in calls.items()} == dict.fromkeys(calls, 2)


@pytest.mark.on("postgres")
@pytest.mark.plain_only
@pytest.mark.usefixtures("key")
def test_secrets_that_come_late_spoil_only_one_guess(tray, queue, round_trips):
    queue.add_many([{}, *[{"secret": "PIN"}] * 4])
    held = [queue.take()]

    def go_on():
        exchange = exchange_of(held[-1:], items=[{"id": held[-1].id, "claim": held[-1].claim}])
        held.extend(tray._link.call(exchange).taken)

    spoiled, *later = (round_trips(go_on) for _ in range(4))
    assert max(later) < spoiled
    assert [item.secret for item in held] == [None, *["PIN"] * 4]
