from datetime import timedelta

from tests.support.items import add_named, drain, names


def test_priority_comes_first_then_the_earliest_deadline_then_age(queue):
    soon, late = "2040-01-01T00:00:00Z", "9999-01-01T00:00:00Z"
    for name, priority, deadline in [
        ("8", "low", soon),
        ("6", "normal", None),
        ("5", "normal", late),
        ("3", "normal", soon),
        ("7", "normal", None),
        ("4", "normal", soon),
        ("2", "high", None),
        ("1", "critical", None),
    ]:
        queue.add(name=name, priority=priority, deadline=deadline, type="t", stage="s", tags=["eu"])
    assert names(queue.find()) == list("12345678")
    for filters in ({}, {"type": "t"}, {"stage": "s"}, {"tags": "eu"}):
        taken = [queue.take(**filters), queue.take(**filters), *queue.take_many(9, **filters)]
        assert names(taken) == list("12345678")
        for item in reversed(taken):
            item.release()


def test_a_retry_and_an_item_that_is_released_or_comes_due_keep_their_places(queue, clock):
    queue.configure(max_retries=1)
    queue.add(name="A", not_before=timedelta(minutes=5))
    add_named(queue, "BCDEFG")
    retried, released, postponed, parked, corrected = queue.take_many(5)
    corrected.fail("no such vendor", business=True).retry()
    parked.postpone().release()
    postponed.postpone(timedelta(minutes=1))
    released.release()
    retried.fail("down")
    clock.advance(301)
    assert drain(queue) == list("ABCDEFG")


def test_a_change_of_priority_deadline_or_tags_moves_an_item(queue):
    _, second, third, fourth = add_named(queue, "ABCD", tags=["eu"])
    fourth.update(priority="high")
    third.update(deadline=timedelta(days=1))
    second.update(tags=["us"])
    assert (drain(queue, tags="eu"), drain(queue, tags="us")) == (list("DCA"), ["B"])
