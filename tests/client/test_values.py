"""What goes in comes out the same, from every kind of tray."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import pytest

import worktray

JSON_VALUES = [
    *(None, True, False, 0, -1, 1.0, 0.1, 1e300, 2**63, -(10**40) - 1),
    *("", " text ", "null", "007", '{"a": 1}', "\\u0000", "100% 'sure' :now $1 ? 😀 \u2028"),
    *([], {}, {"z": 1, "a": {"y": None, "b": 2}, "": 3}, [{"line": 1}, {"line": 2}]),
]


def test_any_json_value_is_kept_with_its_types_key_order_and_big_integers(queue):
    for value in JSON_VALUES:
        queue.add(value)
    queue.add_many({"payload": value} for value in JSON_VALUES)
    queue.process(lambda item: item.payload)
    assert repr([item.payload for item in queue.scan()]) == repr(JSON_VALUES * 2)
    assert repr([item.result for item in queue.scan()]) == repr(JSON_VALUES * 2)


def test_a_dataclass_becomes_a_dictionary_and_dates_decimals_and_uuids_text(queue):
    @dataclass
    class Invoice:
        due: date
        sent: datetime
        amount: Decimal
        key: UUID

    invoice = Invoice(date(2027, 3, 4), datetime(2027, 3, 1, 9, tzinfo=UTC), Decimal("120.50"), UUID(int=1))
    assert queue.add(invoice).payload == {
        "due": "2027-03-04",
        "sent": "2027-03-01T09:00:00Z",
        "amount": "120.50",
        "key": "00000000-0000-0000-0000-000000000001",
    }


def test_the_text_and_numbers_of_other_libraries_are_text_and_numbers(queue):
    subclassed = [type("Theirs", (type(value),), {})(value) for value in ("text", 1.5, 7)]
    assert queue.add(subclassed).payload == ["text", 1.5, 7]


def test_a_time_comes_back_aware_in_utc_to_the_microsecond(queue):
    moment = datetime(2031, 3, 4, 10, 0, 0, 123457, tzinfo=timezone(timedelta(hours=3)))
    for given in (moment, moment.isoformat(), moment.astimezone().replace(tzinfo=None)):
        deadline = queue.add(deadline=given).refresh().deadline
        assert (deadline, deadline.utcoffset()) == (moment, timedelta(0))
    assert queue.add(deadline="04.03.2031 10:00:00").deadline == datetime(2031, 3, 4, 10).astimezone()
    assert queue.add(deadline="1970-01-01T00:00:00Z").deadline == datetime(1970, 1, 1, tzinfo=UTC)
    assert queue.add(deadline=datetime.max).deadline.year == 9999


def test_a_timedelta_counts_from_the_clock_of_the_database(queue, clock):
    clock.advance(86_400)
    item = queue.add(deadline=timedelta(hours=1))
    assert item.created_at > datetime.now(UTC) + timedelta(hours=23)
    assert abs(item.deadline - item.created_at - timedelta(hours=1)) < timedelta(seconds=5)


def test_priorities_and_statuses_are_read_in_any_case(queue):
    items = [queue.add(priority=word) for word in ("CRITICAL", "High", "normal", "Medium", "low")]
    assert [item.priority for item in items] == ["critical", "high", "normal", "normal", "low"]
    assert queue.count(status="NEW", priority="MEDIUM") == 2


@pytest.mark.on("sqlite")
def test_priorities_and_statuses_are_string_enums(queue):
    item = queue.add(priority="critical")
    assert item.priority is worktray.Priority.CRITICAL
    assert item.status is worktray.Status.NEW
    assert f"{item.status}" == "new"


def test_names_and_tags_are_trimmed_and_a_number_becomes_its_text(queue):
    item = queue.add(name=" INV 1\n", tags=[" eu ", "EU", "eu"])
    assert (item.name, item.tags) == ("INV 1", ["eu", "EU"])
    assert [queue.add(name=number).name for number in (0, 1042, 7.0, 10**30)] == ["0", "1042", "7", f"1{'0' * 30}"]
    assert queue.count(name=1042) == 1
