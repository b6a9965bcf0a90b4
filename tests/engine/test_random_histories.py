"""Whatever robots, people and time do, in whatever order, an item is never live twice."""

import random
from collections import Counter
from contextlib import suppress
from datetime import timedelta

import pytest

from worktray import DuplicateName, ItemNotFound, NotHolder, WrongStatus

LIVE = {"new", "postponed", "in_progress", "success"}
ACTS = [
    lambda item, **force: item.succeed(**force),
    lambda item, **force: item.fail("down", **force),
    lambda item, **force: item.fail("refused", business=True, **force),
    lambda item, **force: item.abandon("stopped", **force),
    lambda item, **force: item.postpone(timedelta(hours=3), **force),
    lambda item, **force: item.postpone(**force),
    lambda item, **force: item.release(**force),
    lambda item, **force: item.update(priority="high", **force),
    lambda item, **force: item.retry(),
]


def play(rng, queue, clock, held, seen):
    match rng.choices(["add", "take", "robot", "person", "time", "bulk", "delete"], [4, 6, 8, 3, 2, 1, 1])[0]:
        case "add":
            queue.add(name=rng.randrange(40), tags=["eu"])
        case "take":
            held += queue.take_many(1, lease=3000, tags="eu", parked=rng.random() < 0.2)
        case "robot" if held:
            rng.choice(ACTS)(rng.choice(held[-4:]))
        case "person" if seen:
            rng.choice(ACTS)(rng.choice(seen), force=True)
        case "time":
            clock.advance(3600)
        case "bulk":
            queue.retry_all(["abandoned", "failed_business"], all_attempts=True)
        case "delete" if seen:
            rng.choice(seen).delete(force=True)


@pytest.mark.parametrize("seed", [1, 2])
def test_an_item_has_one_live_attempt_and_a_success_is_never_followed_by_work(queue, clock, seed):
    queue.configure(max_retries=2, retry_on=["failed_application", "abandoned"], time_limit=10_000)
    rng, held, seen, paid = random.Random(seed), [], [], {}
    for _ in range(300):
        with suppress(DuplicateName, ItemNotFound, NotHolder, WrongStatus):
            play(rng, queue, clock, held, seen)
        seen = queue.find(all_attempts=True, limit=1000)
        last = [item for item in seen if item.retried_as is None]
        assert Counter(item.name for item in last) == dict.fromkeys((item.name for item in seen), 1)
        assert {item.retried_as for item in seen} - {None} == {item.id for item in seen if item.retry_of}
        assert all(item in last for item in seen if item.status in LIVE)
        paid = {item.name: item.id for item in last if item.status == "success"} | paid
        assert all((item.id, item.status) == (paid[item.name], "success") for item in last if item.name in paid)
    assert paid
    assert {item.id for item in queue.take_many(100, tags="eu")} == {item.id for item in last if item.status == "new"}
