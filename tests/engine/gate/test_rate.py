from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import timedelta
from functools import partial

import pytest

import worktray
from tests.support.databases import query
from tests.support.items import succeed_and_take
from tests.support.races import Race
from tests.support.server import serve


@pytest.fixture
def limited(tray):
    queue = tray.create_queue("limited", rate="3/h")
    queue.add_many([{}] * 20)
    return queue


def most_in_a_window(items, seconds):
    starts = sorted(item.started_at.timestamp() for item in items)
    return max(sum(first <= start <= first + seconds for start in starts) for first in starts)


def test_each_start_is_allowed_again_one_window_later(limited, clock):
    first = limited.take().succeed()
    clock.advance(1800)
    assert len(limited.take_many(5, lease=None)) == 2
    (reason,) = limited.explain().reasons
    assert (limited.take(), reason.cause) == (None, "rate_limited")
    assert abs(reason.until - first.started_at - timedelta(hours=1)) < timedelta(milliseconds=1)
    clock.advance(1801)
    assert len(limited.take_many(5)) == 1


def test_a_start_counts_although_its_item_is_released_or_deleted(limited):
    limited.take().release()
    limited.take().succeed().delete()
    limited.take().fail("down")
    assert limited.take() is None


def test_a_take_that_finds_nothing_uses_no_start(limited):
    assert [limited.take(name="nobody") for _ in range(5)] == [None] * 5
    assert len(limited.take_many(5)) == 3


def test_a_changed_rate_counts_the_starts_before_it(limited):
    limited.take_many(3)
    assert len(limited.configure(rate="5/h").take_many(9)) == 2
    assert len(limited.configure(rate=None).take_many(9)) == 9


def test_a_clock_that_was_far_ahead_stops_the_queue_for_one_window_at_most(limited, clock):
    clock.advance(30 * 86_400)
    limited.succeed_many(limited.take_many(3))
    clock.advance(-30 * 86_400)
    assert limited.take() is None
    clock.advance(3601)
    assert len(limited.take_many(5)) == 3


def test_starts_are_forgotten_once_they_cannot_matter(limited, clock, database_url):
    limited.configure(rate="60/m").add_many([{}] * 200)
    for _ in range(4):
        limited.succeed_many(limited.take_many(50))
        clock.advance(61)
    assert query(database_url, "SELECT min(serial), max(serial) FROM starts") == [(151, 200)]


def test_a_robot_waits_for_its_turn_while_items_are_ready(queue, no_polling):
    queue.configure(rate="2/0.1s").add_many([{}] * 7)
    assert queue.process(lambda item: None).success == 7
    assert most_in_a_window(queue.find(), 0.1) <= 2


def test_a_robot_does_not_wait_for_a_turn_that_it_has_no_item_for(limited):
    assert limited.process(lambda item: None, id=limited.find(limit=3)).success == 3


def test_a_robot_that_waits_for_its_turn_still_stops_in_time(limited):
    assert limited.process(lambda item: None, until=timedelta(seconds=0.5)).success <= 3


@pytest.mark.on("postgres")
def test_of_two_takes_at_once_only_one_gets_the_last_start(limited, other_tray, race):
    limited.take_many(2)
    first, second = race(limited.take, other_tray.queue("limited").take)
    assert (first is not None, second) == (True, None)


@pytest.mark.on("postgres")
def test_sixteen_robots_on_two_servers_keep_to_a_rate_and_a_capacity(queue, database_url):
    queue.configure(rate="8/0.25s", max_in_progress=3).add_many([{}] * 48)

    def is_all_done():
        return queue.count(status="success") == 48

    def work(server):
        with worktray.connect(server.url, token=server.token) as tray:
            tray.queue("invoices").process(lambda item: None, wait=None, stop=is_all_done)

    with ExitStack() as stack, ThreadPoolExecutor(16) as threads:
        servers = [stack.enter_context(serve(database_url)) for _ in range(2)]
        list(threads.map(work, servers * 8))
    done = queue.find(status="success")
    assert (len(done), most_in_a_window(done, 0.25) <= 8) == (48, True)
    assert max(sum(other.started_at <= item.started_at < other.finished_at for other in done) for item in done) <= 3


def test_the_starts_of_a_robots_loop_count_too(limited):
    assert limited.process(lambda item: None, limit=3).success == 3
    assert (limited.take(), limited.explain().reasons[0].cause) == (None, "rate_limited")


@pytest.mark.on("postgres")
@pytest.mark.parametrize("handover_first", [True, False])
def test_a_robots_next_take_and_another_do_not_share_the_last_start(
    limited, other_tray, database_url, monkeypatch, handover_first
):
    held, _ = limited.take_many(2)
    hand_over = partial(succeed_and_take, held, "limited")
    take = other_tray.queue("limited").take
    with Race(database_url, monkeypatch) as race:
        first = race.hold(hand_over if handover_first else take)
        second = race.block(take if handover_first else hand_over).result
        race.let_go()
        assert (first.result() is not None, second(), held.status) == (True, None, "success")
