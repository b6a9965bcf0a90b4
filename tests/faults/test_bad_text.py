"""Text that a parser lets through must suit the database too. The parsers alone are fuzzed beside their other tests."""

from contextlib import suppress

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from tests.model.parsing.test_parsers import text_like
from worktray import InvalidInput
from worktray.cli import values
from worktray.model.parsing.times import parse_time

WILD = text_like(*"*?\\[]^-$(){}|.+%_'\"\naßİ𝄞", "*a" * 200, "?" * 500)
TAGS = text_like(*"+-;,\\\"'[{%", "eu", "x" * 500)
TIMES = st.sampled_from(["0001-01-01T00:00+23:59", "1969-12-31", "31.12.9999", "-P36500D", "P36500D"]) | WILD
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | WILD,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WILD, inner, max_size=2),
    max_leaves=3,
)
FILTERS = {
    **dict.fromkeys(["name", "type", "search", "stage", "batch", "worker", "id", "status", "priority"], WILD),
    **dict.fromkeys(["created_from", "finished_to"], TIMES),
    "tags": TAGS,
    "payload": st.dictionaries(WILD, JSON, max_size=2),
}
FIELDS = {
    **dict.fromkeys(["name", "type", "stage", "remarks", "batch"], WILD),
    **dict.fromkeys(["deadline", "not_before"], TIMES),
    "tags": st.lists(TAGS, max_size=2),
    "payload": JSON,
}


def one_of(strategies):
    return st.one_of(st.fixed_dictionaries({name: strategy}) for name, strategy in strategies.items())


@pytest.mark.on("sqlite", "postgres")
@settings(
    max_examples=120, suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.differing_executors]
)
@given(fields=one_of(FIELDS), filters=one_of(FILTERS))
@example(fields={"name": "a" * 512}, filters={"name": "*a" * 255 + "*b"})
@example(fields={"payload": {"a": "\0"}}, filters={"payload": {"a": "\0"}})
@example(fields={"payload": {"a": 1e308}}, filters={"search": "ßİ" * 256})
@example(fields={}, filters={"tags": ";".join(f"-{number}" for number in range(2000))})
def test_any_field_or_filter_works_or_is_invalid_input(queue, fields, filters):
    with suppress(InvalidInput):
        queue.add_many([fields])
    with suppress(InvalidInput):
        page = queue.find(**filters, limit=3)
        assert len(page) == min(page.total, 3)
        if item := queue.take(**filters):
            assert page.total
            item.release()


@given(text_like("+", "-", "P", "1", "9" * 30, ".", "e", "s", "d", "H", "2027-02-28", "0001-01-01", "31.12.9999"))
def test_a_time_on_the_command_line_is_one_for_the_tray_or_refused(text):
    with suppress(InvalidInput):
        read = values.PAST_TIME.read(text)
        assert parse_time(read).from_now == (not isinstance(read, str))
