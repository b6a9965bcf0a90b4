"""Whatever text the small languages get, they read it or raise `InvalidInput`."""

from contextlib import suppress
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from worktray import InvalidInput
from worktray.model import limits
from worktray.model.parsing.patterns import escape, parse_tag_filter, parse_wildcards, read_wildcards
from worktray.model.parsing.times import parse_duration, parse_time, to_datetime

ANY_TEXT = st.text(st.characters(exclude_categories=()))


def text_like(*pieces):
    """Random text hardly ever gets past a parser's first step, so much of this is made of its own pieces."""
    return ANY_TEXT | st.lists(st.sampled_from([*pieces, " ", "\0", "\ud800", "٣"]), max_size=12).map("".join)


def is_storable(text):
    return b"\0" not in text.encode()


@given(text_like("+", "-", ";", "eu", "\n", "x" * 300))
def test_a_tag_filter_is_signed_tags_or_refused(text):
    with suppress(InvalidInput):
        terms = parse_tag_filter(text)
        for term in terms:
            assert term[0] in "+-"
            assert term[1:] == term[1:].strip() != ""
            assert is_storable(term)
        assert parse_tag_filter(";".join(terms)) == terms


@given(text_like("*", "?", "\\", "a", "\n", "[", "x" * 600))
def test_wildcards_are_a_pattern_or_refused(text):
    with suppress(InvalidInput):
        checked = parse_wildcards(text)
        assert is_storable(checked)
        assert read_wildcards(checked)


@given(text_like("*", "?", "\\", "a"))
def test_escaped_text_stands_for_itself(text):
    assert read_wildcards(escape(text)) == list(text)


@settings(max_examples=300)
@given(
    text_like("2027-02-28", "0001-01-01", "9999-12-31", "28.02.2027", "T", "23:59", ":60", "Z", "+23:59", ".5", "W")
    | text_like("P", "-P", "T", "1", "9" * 20, ".", "D", "H", "S", "Y")
    | st.from_regex(r"\d\d\.\d\d\.\d{4}( \d\d:\d\d:\d\d)?", fullmatch=True)
    | st.builds("{}{}".format, st.datetimes(), st.sampled_from(["", "Z", "+23:59", "-23:59"]))
)
def test_a_time_can_be_returned_or_is_refused(text):
    with suppress(InvalidInput):
        assert to_datetime(parse_time(text).at(1.8e9)).utcoffset() == timedelta(0)


@settings(max_examples=300)
@given(text_like("1", "9" * 400, ".", "e", "-", "s", "m", "H", "d", "inf", "nan") | st.floats() | st.integers())
def test_a_duration_is_seconds_within_the_limit_or_refused(value):
    with suppress(InvalidInput):
        assert 0 <= parse_duration(value) <= limits.DURATION_SECONDS


@pytest.mark.parametrize("parse", [parse_tag_filter, parse_wildcards, parse_time, parse_duration])
@pytest.mark.parametrize("value", [None, True, b"1", object(), {"a": 1}, float("nan"), "1" * 1_000_000 + "!"], ids=type)
def test_what_is_not_even_close_is_refused_in_a_short_message(parse, value):
    with pytest.raises(InvalidInput) as refusal:
        parse(value)
    assert len(str(refusal.value)) < 300
