from datetime import datetime, timedelta

import pytest

at = datetime.fromisoformat
pytestmark = pytest.mark.on("sqlite", "postgres")


@pytest.fixture
def worked(queue, clock):
    """One robot has just done ten items in a minute each, on a Friday. It is 17:00."""
    clock.go_to("2027-03-05T16:50Z")
    queue.add_many([{}] * 10)
    queue.process(lambda item: clock.advance(60), lease=None)
    return queue


def is_about(found, expected):
    return abs(found - at(expected)) < timedelta(minutes=3)


def test_closed_time_does_not_count(worked):
    worked.configure(hours="Mon-Fri 08:00-18:00", time_zone="UTC")
    worked.add_many([{"deadline": "2027-03-07T12:00Z"}] * 90)
    forecast = worked.forecast()
    assert is_about(forecast.done_at, "2027-03-08T08:30Z")
    assert (29 <= forecast.missed_deadlines <= 32, forecast.robots_needed) == (True, 2)


def test_the_robots_of_the_last_open_day_are_expected_back(worked, clock):
    worked.configure(hours="Mon-Fri 08:00-18:00", time_zone="UTC").add_many([{}] * 30)
    clock.go_to("2027-03-07T20:00Z")
    forecast = worked.forecast()
    assert (is_about(forecast.done_at, "2027-03-08T08:30Z"), "Work goes on in 12 hours." in forecast.summary) == (
        True,
        True,
    )


def test_a_pause_with_an_end_delays_the_work(worked):
    worked.pause(until="2027-03-05T19:00Z").add_many([{}] * 30)
    assert is_about(worked.forecast().done_at, "2027-03-05T19:30Z")


@pytest.mark.parametrize(("rate", "done_at"), [("10/h", "2027-03-05T19:01Z"), ("1000/d", "2027-03-05T17:30Z")])
def test_a_rate_counts_where_it_is_slower_than_the_robots(worked, rate, done_at):
    worked.configure(rate=rate).add_many([{}] * 30)
    assert is_about(worked.forecast().done_at, done_at)


def test_more_robots_are_not_advised_against_a_rate(worked):
    worked.configure(rate="2/h").add_many([{"deadline": timedelta(minutes=30)}] * 100)
    forecast = worked.forecast()
    assert (forecast.missed_deadlines, forecast.robots_needed) == (98, 1)
