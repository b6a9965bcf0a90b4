"""The operations behind the charts and the causes."""

import time
from datetime import UTC, datetime
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from worktray.engine.reports import causes
from worktray.model.enums import FINISHED, RETRYABLE, Status
from worktray.protocol.operations.insights import GetFailures, GetTrend, ListNumbers, Period
from worktray.server.console import charts

VENDORS = ["ACME", "Globex", "Müller", "Initech", "Hooli", "Soylent", "Umbrella", "Wonka"]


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
        ("ORA-00001: INV-1 exists", "ORA-00001: INV-2 exists", "ORA-00001: … exists"),
        ("Error: INV-1 is unknown", "Error: INV-2 is unknown", "Error: … is unknown"),
        ("No mailbox for ann@example.com", "No mailbox for bo.b@example.org", "No mailbox for …"),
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
        ("HTTP 503 for INV-1", "HTTP 409 for INV-1"),
        ("ORA-12170: no luck", "ORA-00001: no luck"),
        ("The bank said: status code 503", "The bank said: status code 409"),
        ('{"errorCode": 17}', '{"errorCode": 18}'),
        ("[Errno 104] it broke", "[Errno 110] it broke"),
        ("503 Server Error for url", "504 Server Error for url"),
        ("COM said 0x80070005", "COM said 0x800706BA"),
        ("The program exited with 2", "The program exited with 3"),
        ("GET /orders/12 failed", "GET /vendors/12 failed"),
        ("Message:\nno button", "Message:\nno window"),
        ("Traceback (most recent call last):\n  a\nKeyError", "Traceback (most recent call last):\n  a\nOSError"),
    ],
)
def test_other_words_are_another_cause(errors):
    assert len(grouped(*errors)) == 2


@pytest.mark.parametrize(
    ("text", "words", "causes_left"),
    [
        ("Vendor {} is blocked after 3 tries", VENDORS, 1),
        ("Vendor {} is blocked", [f"{vendor}{form}" for vendor in VENDORS for form in "abcd"] * 5, 1),
        ("Could not connect to {}", ["SAP", "Citrix", "Outlook"], 3),
        ("Timeout while clicking '{}'", ["Pay", "Search", "Save", "Next", "Back", "Open", "Print", "Close"] * 3, 8),
        ("No vendor '{}' in the ERP", [f"{vendor} Ltd" for vendor in VENDORS], 1),
        ("Session {} has expired", ["".join(each) for each in permutations("qwxz")], 1),
        ("There is no {}", ["button", "window", "frame"], 3),
        ("The call gave {}", ["ECONNRESET", "ETIMEDOUT", "ECONNREFUSED"], 3),
        ("The bank said {}", ["LIMIT_EXCEEDED", "ALREADY_PAID", "TRY_LATER"], 3),
        ("It raised {}", ["KeyError", "OSError", "TimeoutError"], 3),
        ("The bank said HTTP {}", [str(code) for code in range(400, 412)], 12),
    ],
)
def test_ids_with_no_digit_are_one_cause_but_codes_and_a_few_plain_words_are_not(text, words, causes_left):
    assert len(grouped(*map(text.format, words))) == causes_left


@pytest.mark.on("sqlite", "postgres")
def test_a_cause_finds_its_items_also_when_few_are_left(fail, ask):
    acme, *others = (fail(f"Vendor {name} is blocked") for name in VENDORS)
    fail("Another cause")
    cause = ask(GetFailures).causes[0]
    assert (cause.text, cause.count, cause.merged["Vendor ACME is blocked"]) == ("Vendor … is blocked", 8, 1)
    assert ask(ListNumbers, cause=cause.key, id=acme.id) == {"failed_application": [acme.number]}
    acme.retry()
    assert ask(ListNumbers, cause=cause.key) == {"failed_application": [each.number for each in others]}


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
