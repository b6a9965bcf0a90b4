import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.files.making import items_of, names_of
from worktray.files.name_pattern import NamePattern
from worktray.model.errors import InvalidInput


@pytest.mark.parametrize(
    ("pattern", "name"),
    [
        ("{Invoice No}", "007"),
        (" 2027-02/{ invoice no }/{No.} ", "2027-02/007/9"),
        ("{{{No.}}}", "{9}"),
        ("{a[0]!r:>9}", "odd"),
    ],
)
def test_a_pattern_names_the_rows(save, pattern, name):
    assert names_of(save("Invoice No,No.,a[0]!r:>9,Reference\n007,9,odd,unused\n"), name=pattern) == [name]


def test_a_row_with_an_empty_cell_in_its_pattern_gets_a_made_name(save):
    items = items_of(save("Vendor,No\nAcme,1\nAcme,\n"), name="{Vendor}/{No}")
    assert [(item.name[:4], item.name_is_made) for item in items] == [("Acme", False), ("row-", True)]


@pytest.mark.parametrize(
    ("pattern", "reason"),
    [
        ("Vendor", "names no column"),
        ("{Vendor", "lone '{'"),
        ("{}", "no column's header"),
        ("{Vendr}", "Did you mean 'Vendor'"),
        ("{Vendor}\0", "NUL"),
        (7, "not text"),
        *((trick, "no column") for trick in ("{Vendor.__class__}", "{Vendor[0]}", "{Vendor:>99}", "{0}")),
    ],
)
def test_a_bad_pattern_is_an_error(save, pattern, reason):
    with pytest.raises(InvalidInput, match=reason):
        items_of(save("Vendor,No\nAcme,1\n"), name=pattern)


PIECES = st.sampled_from(["{", "}", "{a}", "{A}", "a", ".__class__", "[0]", "!r", ":>9", "%s", "\n", "\ud800"])


@settings(max_examples=500, derandomize=True)
@given(st.text() | st.lists(PIECES).map("".join))
def test_any_text_is_a_pattern_or_invalid_input(text):
    try:
        pattern = NamePattern(text)
        (name,) = pattern.fill(pattern.columns_among(["a"]), {"a": ["\0"]})
    except InvalidInput:
        return
    assert "\0" in name
    assert set(name) <= {*text, "\0"}


@settings(max_examples=100, derandomize=True)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0") | st.sampled_from("{}")))
def test_text_with_its_braces_doubled_stands_for_itself(text):
    pattern = NamePattern("{a}" + text.replace("{", "{{").replace("}", "}}") + "{a}")
    assert pattern.fill(["a", "a"], {"a": ["{a}"]}) == ["{a}" + text + "{a}"]
