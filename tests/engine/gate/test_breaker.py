import pytest

import worktray


@pytest.fixture
def guarded(queue):
    queue.configure(breaker_failures=2, breaker_cooldown=60).add_many([{}] * 20)
    return queue


@pytest.fixture
def tripped(guarded):
    for item in guarded.take_many(2):
        item.fail("SAP is down")
    return guarded


def test_application_failures_in_a_row_by_any_robots_stop_the_queue(url, guarded):
    guarded.take().fail("down")
    guarded.take().succeed()
    guarded.take().fail("down")
    guarded.take().fail("no such vendor", business=True)
    guarded.take().fail("down")
    guarded.take().fail("I gave up on it", force=True, note="by hand")
    in_flight = guarded.take()
    with worktray.connect(url, worker="robot-2") as other:
        other.queue(guarded.name).take().fail("down")
    assert guarded.take() is None

    in_flight.succeed()  # it began before the trouble, so it proves nothing
    assert guarded.take() is None
    assert guarded.refresh().breaker_open_until is not None


def test_one_item_probes_after_each_cooldown_and_a_success_starts_the_queue(tripped, clock):
    clock.advance(61)
    (probe,) = tripped.take_many(5)
    assert tripped.take() is None
    probe.fail("still down")
    clock.advance(50)
    assert tripped.take() is None

    clock.advance(11)
    tripped.take().succeed()
    assert len(tripped.take_many(5)) == 5
    assert tripped.refresh().breaker_open_until is None


def test_a_probe_that_tells_nothing_is_followed_by_another(tripped, clock):
    clock.advance(61)
    for end in (
        lambda probe: probe.release(),
        lambda probe: probe.postpone(),
        lambda probe: probe.fail("no such vendor", business=True),
        lambda probe: probe.delete(),
        lambda probe: probe.succeed(force=True, note="done by hand"),
        lambda probe: clock.advance(61),
    ):
        (probe,) = tripped.take_many(5)
        end(probe)
    assert len(tripped.take_many(5)) == 1


@pytest.mark.parametrize("close", [lambda queue: queue.resume(), lambda queue: queue.configure(breaker_failures=None)])
def test_a_person_can_close_the_breaker(tripped, close):
    close(tripped)
    assert len(tripped.take_many(5)) == 5


def test_a_waiting_robot_goes_on_by_itself_when_the_system_is_back(guarded):
    guarded.configure(breaker_cooldown=0.05)
    outage = iter(range(3))

    def pay(item):
        if next(outage, None) is not None:
            raise ConnectionError("SAP is down")

    counts = guarded.process(pay, wait=20, limit=20)
    assert (counts.failed_application, counts.success) == (3, 17)
