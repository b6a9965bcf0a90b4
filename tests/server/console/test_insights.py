"""The operations behind the charts and the causes."""

import time
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from worktray.engine.reports import causes
from worktray.model.enums import FINISHED, RETRYABLE, Status
from worktray.model.operations.insights import GetFailures, GetTrend, Period
from worktray.server.console import charts


def grouped(*errors):
    groups = causes.group(Status.FAILED_APPLICATION, [(n, 0, None, error) for n, error in enumerate(errors)])
    return [group.public().text for group in groups]


@pytest.fixture
def ask(tray, queue):
    return lambda operation, **arguments: tray._link.call(operation.parse({"queue": queue.name, **arguments}))


@pytest.mark.parametrize(
    ("one", "other", "cause"),
    [
        ("HTTP 503 for INV-7/2", "HTTP 503 for PO_1234-a", "HTTP 503 for …"),
        ("Amount -1,200.50 is wrong.", "Amount 7 is wrong.", "Amount … is wrong."),
        ("At 2027-01-02T08:00:01Z from 10.0.0.1:80", "At 9 from 10.2.0.77:80", "At … from …"),
        ("No 'a7f3e9'\n\nTraceback: here", "No '0x1F'\n\tat there", "No '…'"),
        ("Lock 1", "Lock 1", "Lock 1"),
        (
            "Traceback (most recent call last):\n  File a\nKeyError: 1",
            "Traceback (most recent call last):\n  File b\n    x\nKeyError: 2",
            "KeyError: …",
        ),
    ],
)
def test_texts_that_differ_only_in_numbers_or_ids_are_one_cause(one, other, cause):
    assert grouped(one, other) == [cause]


@pytest.mark.parametrize(
    "errors",
    [
        ("Win32Exception: denied", "S3Error: denied"),
        ("GET /orders/12 failed", "GET /vendors/12 failed"),
        ("Message:\nno button", "Message:\nno window"),
        ("Traceback (most recent call last):\n  a\nKeyError", "Traceback (most recent call last):\n  a\nOSError"),
    ],
)
def test_other_words_are_another_cause(errors):
    assert len(grouped(*errors)) == 2


@given(
    st.lists(
        st.uuids(version=4) | st.integers() | st.decimals(allow_nan=False, allow_infinity=False, places=2), min_size=1
    )
)
def test_no_number_or_guid_splits_a_cause_however_long_the_text(values):
    assert len(grouped(*(f"Order {value} ({value}) failed. {'Why? ' * 300}" for value in values))) == 1


@pytest.mark.on("sqlite", "postgres")
def test_failures_are_those_that_nobody_has_dealt_with(queue, fail, ask):
    for n in range(3):
        fail(f"Slow {n}")
    fail("Rare")
    fail("Slow 7").retry()
    fail("Slow 8").fail("Slow 8", force=True, note="Seen")
    taken_away = queue.add()
    queue.take(id=taken_away.id)
    taken_away.update(stage="x", force=True)

    failures = ask(GetFailures, limit=1)
    assert failures.counts == {"failed_application": 4, "failed_business": 0, "abandoned": 1}
    assert [(cause.count, cause.status) for cause in failures.causes] == [(3, "failed_application"), (1, "abandoned")]
    assert (failures.causes[0].text, failures.causes[0].only_worker, failures.complete) == ("Slow …", "robot-1", True)
    latest = ask(GetFailures, count_up_to=2)
    assert (latest.counts["failed_application"], latest.complete) == (1, False)


@pytest.mark.on("sqlite", "postgres")
def test_the_trend_counts_outcomes_in_round_periods_and_times_only_robots(queue, fail, clock, ask):
    clock.advance(3600 - (time.time() + 1800) % 3600 + 1)  # the start of an hour in India
    for seconds in (10, 20, 90):
        queue.add()
        held = queue.take(lease=None)
        clock.advance(seconds)
        held.succeed()
    fail("It broke").retry(not_before="2099-01-01")
    settled = fail("It broke")
    clock.advance(7200)
    settled.succeed(force=True)

    first, second, third = ask(GetTrend, periods=3, utc_offset=19_800, handling_times=True)
    assert (first.start.minute, first.start.second) == (30, 0)
    assert [(sum(each.counts.values()), each.retried) for each in (first, second, third)] == [(3, 1), (0, 0), (1, 0)]
    assert (first.median_handling_time, first.slow_handling_time) == pytest.approx((20, 90), abs=4)
    assert third.median_handling_time is None
    assert (len(ask(GetTrend, count_up_to=4)), len(ask(GetTrend, count_up_to=5))) == (0, 24)


@given(st.lists(st.tuples(st.integers(0, 10**7), st.integers(0, 999), st.floats(0, 1e7)), min_size=1, max_size=30))
def test_bars_are_in_proportion_and_stay_inside_their_chart(figures):
    nothing, start = dict.fromkeys(FINISHED | RETRYABLE, 0), datetime(2027, 1, 1, tzinfo=UTC)
    periods = [Period(start, nothing | {"success": done}, retried, took / 2, took) for done, retried, took in figures]
    outcomes = charts.outcomes(periods)
    top = int(outcomes.scale[0].replace(",", ""))
    for column, (done, _, _) in zip(outcomes.columns, figures, strict=True):
        assert column.marks[0].height == pytest.approx(100 * done / top, abs=0.01)
    for chart in filter(None, (outcomes, charts.handling_times(periods))):
        assert all(0 <= mark.top <= mark.top + mark.height <= 100.01 for each in chart.columns for mark in each.marks)
