from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

import worktray
from tests.engine.reports.simulated_day import simulate
from worktray.engine.reports import throughput
from worktray.engine.reports.projection import Backlog, Projection, Stretch


def work(queue, clock, items, seconds=60):
    """Gives the queue a history, in which one robot took `seconds` for each item. Returns the time at its end."""
    queue.add_many([{"priority": "critical"}] * items)
    held = queue.take_many(items, lease=None)
    clock.advance(items * seconds)
    queue.succeed_many(held)
    return held[0].finished_at


def minutes_between(start, end):
    return round((end - start).total_seconds() / 60)


def test_it_says_when_the_history_is_too_short(queue, clock):
    assert str(queue.forecast()) == "There is no backlog."
    work(queue, clock, 9)
    queue.add()
    forecast = queue.forecast()
    assert (forecast.enough_history, forecast.backlog, forecast.done_at) == (False, 1, None)
    assert "too little history" in forecast.summary


def test_it_tells_the_end_the_missed_deadlines_and_the_robots_needed(queue, clock):
    now = work(queue, clock, 10)
    hopeless = queue.add(deadline=timedelta(seconds=30))
    queue.add_many({"name": n, "deadline": timedelta(minutes=10.5)} for n in range(29))
    queue.add_many([{}] * 30)
    asleep = queue.add(not_before=timedelta(hours=2), deadline=timedelta(hours=1))

    forecast = queue.forecast()

    assert (forecast.backlog, forecast.robots, round(forecast.handling_time)) == (60, 1, 60)
    assert minutes_between(now, forecast.done_at) == 60
    assert forecast.at_risk == [
        hopeless.id,
        *(item.id for item in queue.find(offset=10, limit=20, status="new")),
        asleep.id,
    ]
    assert (forecast.missed_deadlines, forecast.robots_needed) == (22, 3)
    assert forecast.summary == (
        "The backlog is 60 items, which will take 1 robot about 60 minutes. 22 deadlines will be missed. "
        "It takes 3 robots to meet every deadline still in reach."
    )


def test_it_gives_no_end_while_nothing_is_worked(queue, clock):
    work(queue, clock, 10)
    queue.add_many([{"deadline": timedelta(minutes=12.5)}] * 20)
    assert "the queue is paused" in queue.pause().forecast().summary
    queue.resume()
    clock.advance(120)
    forecast = queue.forecast()
    assert (forecast.robots, forecast.done_at, forecast.robots_needed) == (0, None, 2)
    assert "no robot is at work" in forecast.summary


def test_robots_share_the_backlog_up_to_the_capacity(url, queue, clock):
    now = work(queue, clock, 10)
    queue.add_many([{}] * 60)
    queue.take(lease=None)
    for name in ("robot-2", "robot-3"):
        with worktray.connect(url, worker=name) as other:
            other.queue(queue.name).take(lease=None)
    assert minutes_between(now, queue.forecast().done_at) == 20
    assert minutes_between(now, queue.configure(max_in_progress=2).forecast().done_at) == 30


def test_retries_count_as_handling_and_a_late_settlement_does_not(queue, clock):
    queue.configure(max_retries=1).add()
    unknown = queue.take(lease=None).abandon("cut off")
    clock.advance(50_000)
    unknown.succeed(force=True, note="it was paid")
    queue.add_many([{}] * 10)
    first_attempts = queue.take_many(10, lease=None)
    clock.advance(300)
    for item in first_attempts:
        item.fail("timeout")
    retries = queue.take_many(10, lease=None)
    clock.advance(600)
    queue.succeed_many(retries)
    assert queue.forecast().handling_time == pytest.approx(90, abs=1)


def import_in_bulk(queue, clock):
    work(queue, clock, 10)
    queue.add_many([{}] * 500)
    queue.take(lease=None)
    clock.advance(3000)


def add_a_steady_stream(queue, clock):
    for _ in range(12):
        clock.advance(200)
        queue.add_many([{}] * 10)
        clock.advance(100)


def test_a_bulk_import_is_no_arrival_rate(queue, clock):
    import_in_bulk(queue, clock)
    assert (queue.forecast().arrivals_per_hour, queue.forecast().keeps_up) == (0, True)


def test_a_steady_stream_starves_the_backlog_only_if_it_goes_first(queue, clock):
    import_in_bulk(queue, clock)
    add_a_steady_stream(queue, clock)
    forecast = queue.forecast()
    assert (round(forecast.arrivals_per_hour), forecast.keeps_up) == (120, False)
    assert "Arrivals outrun the robots" in forecast.summary
    assert forecast.done_at is not None  # they line up behind the backlog

    queue.update_all({"priority": "high"}, created_from=timedelta(hours=-1))
    assert queue.forecast().done_at is None
    assert "never" in queue.forecast().summary


def test_overdue_items_go_first_where_the_queue_says_so(queue, clock):
    work(queue, clock, 10)
    queue.add_many([{"priority": "low", "deadline": timedelta(minutes=-1)}] * 5)
    queue.add(priority="high", deadline=timedelta(minutes=3))
    assert queue.forecast().missed_deadlines == 5
    assert queue.configure(overdue_first=True).forecast().missed_deadlines == 6


def test_a_forecast_of_a_part_of_the_backlog_says_so(queue, clock):
    work(queue, clock, 10)
    queue.add_many([{"deadline": timedelta(seconds=90)}] * 30)
    assert queue.forecast(count_up_to=31).complete
    forecast = queue.forecast(count_up_to=20)
    assert (forecast.complete, forecast.backlog, forecast.missed_deadlines) == (False, 20, 19)
    assert "at least 20 items, which will take 1 robot at least 20 minutes. At least 19 deadlines" in forecast.summary


def test_a_script_with_a_new_name_for_each_item_is_one_robot():
    one_after_another = [throughput.Presence(f"host-{n}", 5 * n, 5 * n + 4) for n in range(20)]
    assert throughput.robots_at_work(one_after_another, now=100) == 1


@given(
    deadlines=st.lists(st.floats(60.5, 10_000), min_size=1, max_size=200),
    urgent_arrivals=st.sampled_from([0, 0.003, 0.07]),
)
def test_the_robots_needed_are_the_fewest_that_miss_nothing(deadlines, urgent_arrivals):
    line = [Stretch(4, len(deadlines), list(enumerate(sorted(deadlines))))]
    projection = Projection(Backlog(line, [], []), 60.1234567, {0: urgent_arrivals})
    needed = projection.robots_needed()
    assert projection.late(needed) == []
    assert needed == 1 or projection.late(needed - 1)


def test_forecasts_come_close_to_a_simulated_day(tmp_path, monkeypatch):
    checks = simulate(tmp_path / "day.db", monkeypatch, seed=1)
    assert max(check.error for check in checks) < 0.2
    assert max(abs(check.forecast_misses - check.actual_misses) / check.backlog for check in checks) < 0.4
