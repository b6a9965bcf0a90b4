from datetime import timedelta

from tests.support.items import actions


def story(item):
    """Through a server, the token's name follows the worker's."""
    return [(event.attempt, event.action, event.who and event.who.split()[0]) for event in item.history()]


def test_an_ordinary_item_was_added_taken_and_ended(queue, other_tray):
    item = queue.add()
    other_tray.queue("invoices").take().succeed()
    assert story(item) == [(1, "added", "robot-1"), (1, "taken", "robot-2"), (1, "success", "robot-2")]
    assert [event.at for event in item.refresh().history()] == [item.created_at, item.started_at, item.finished_at]


def test_a_success_is_credited_to_whoever_reported_it(queue, other_tray):
    queue.add_many([{}] * 2)
    one, two = (other_tray.item(held.id, held.claim) for held in queue.take_many(2))
    one.succeed()
    other_tray.queue(queue.name).succeed_many([two])
    assert story(one)[1:] == story(two)[1:] == [(1, "taken", "robot-1"), (1, "success", "robot-2")]


def test_the_history_spans_all_attempts_and_is_the_same_from_each(queue, other_tray, clock):
    first = queue.configure(max_retries=1).add()
    queue.take().fail("down")
    second = queue.take()
    clock.advance(61)
    third = other_tray.item(second.id).retry(note="It was not paid.")
    queue.take().succeed()
    assert story(first) == [
        (1, "added", "robot-1"),
        (1, "taken", "robot-1"),
        (1, "failed_application", "robot-1"),
        (2, "added", None),
        (2, "taken", "robot-1"),
        (2, "abandoned", None),
        (2, "retried", "robot-2"),
        (3, "added", "robot-2"),
        (3, "taken", "robot-1"),
        (3, "success", "robot-1"),
    ]
    assert first.history() == third.history()
    assert [first.history()[line].note for line in (2, 6)] == ["down", "It was not paid."]


def test_every_taking_and_change_is_remembered(queue, clock):
    item = queue.add()
    queue.take().release()
    queue.take().update(stage="checked").postpone(timedelta(minutes=1))
    clock.advance(61)
    queue.take().succeed(note="By transfer.")
    assert actions(item) == ["added", "taken", "released", "taken", "updated", "postponed", "taken", "success"]
    assert [event.note for event in item.history() if event.note] == ["stage", "By transfer."]
