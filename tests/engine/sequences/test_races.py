"""Each test holds one transaction before its commit until the other is seen to wait for it."""

import pytest

from tests.support.items import add_named, drain
from tests.support.races import Race

pytestmark = pytest.mark.on("postgres")
either_first = pytest.mark.parametrize("order", [1, -1], ids=["as listed", "reversed"])


def test_two_adds_to_an_empty_sequence(queue, race):
    race(lambda: queue.add(name="a", sequence="s"), lambda: queue.add(name="b", sequence="s"))
    (held,) = queue.take_many(2)
    held.succeed()
    assert [held.name, *drain(queue)] == ["a", "b"]


@either_first
@pytest.mark.parametrize("size", [1, 200])
@pytest.mark.parametrize("end", ["succeed", "fail", "delete"])
def test_an_add_meets_the_end_of_the_last_item(queue, race, order, size, end):
    queue.add(sequence="s")
    held = queue.take()
    ending = {"succeed": held.succeed, "fail": lambda: held.fail("no", business=True), "delete": held.delete}[end]
    race(*[ending, lambda: queue.add_many({"name": name, "sequence": "s"} for name in range(size))][::order])
    assert drain(queue) == ["0"]


def test_a_retry_waits_for_a_take_and_then_for_its_item(queue, race):
    first, _ = add_named(queue, "ab", sequence="s")
    queue.take().fail("no", business=True)
    held, retry = race(queue.take, first.retry)
    assert (held.name, retry.blocked, drain(queue)) == ("b", True, [])
    held.succeed()
    assert drain(queue) == ["a"]


def test_a_take_passes_over_the_item_that_a_retry_is_displacing(queue, database_url, monkeypatch):
    first, _ = add_named(queue, "ab", sequence="s")
    queue.take().fail("no", business=True)
    queue.add(name="x", sequence="t")
    with Race(database_url, monkeypatch) as race:
        race.hold(first.retry)
        assert [held.name for held in queue.take_many(3)] == ["x"]
    assert drain(queue) == ["a"]


@either_first
def test_a_retry_meets_the_end_of_a_later_item(queue, race, order):
    first, *_ = add_named(queue, "abc", sequence="s")
    queue.take().fail("no", business=True)
    race(*[queue.take().succeed, first.retry][::order])
    assert drain(queue) == ["a"]


def test_a_late_success_meets_the_retry_of_its_abandoned_item(queue, race, clock):
    first, *_ = add_named(queue, "abc", sequence="s")
    held = queue.take(lease=600)
    clock.advance(601)
    assert first.refresh().status == "abandoned"
    race(first.retry, held.succeed)
    assert drain(queue) == ["b"]


@either_first
def test_a_late_success_meets_an_add(queue, race, clock, order):
    first = queue.add(sequence="s")
    held = queue.take(lease=600)
    clock.advance(601)
    assert first.refresh().status == "abandoned"
    race(*[held.succeed, lambda: queue.add(name="b", sequence="s")][::order])
    assert drain(queue) == ["b"]


@either_first
@pytest.mark.parametrize("how", ["delete", "settle"])
def test_the_next_item_leaves_as_its_turn_comes(queue, race, order, how):
    _, second, _ = add_named(queue, "abc", sequence="s")
    leave = second.delete if how == "delete" else lambda: second.fail("no", force=True, note="not wanted")
    race(*[queue.take().succeed, leave][::order])
    assert drain(queue) == ["c"]


@either_first
def test_a_prerequisite_succeeds_as_the_turn_comes(queue, race, order):
    queue.add(sequence="s")
    queue.add(name="b", sequence="s", after=queue.add())
    race(*[held.succeed for held in queue.take_many(2)][::order])
    assert drain(queue) == ["b"]


@either_first
def test_two_adds_cannot_each_close_half_of_a_circle(queue, database_url, monkeypatch, order):
    queue.add_many([{"batch": "march"}, {"batch": "april"}, {"sequence": "s", "after_batch": "april"}])
    halves = [lambda: queue.add(batch="march", sequence="s"), lambda: queue.add(batch="april", after_batch="march")]
    with Race(database_url, monkeypatch) as race:
        one, other = halves[::order]
        first, second = race.hold(one), race.block(other)
    assert first.result().blocked
    assert "it would wait forever" in str(second.exception())


def test_a_call_on_one_sequence_does_not_wait_for_another(queue, database_url, monkeypatch):
    queue.add_many({"sequence": sequence} for sequence in "sstt")
    one, other = queue.take_many(2)
    with Race(database_url, monkeypatch) as race:
        race.hold(one.succeed)
        other.succeed()
        assert queue.add(sequence="t", batch="march").blocked
