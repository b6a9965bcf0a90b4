from datetime import date
from hashlib import blake2b

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.files.making import items_of, names_of, write_xlsx
from worktray.files.importing import BadRows
from worktray.files.names import NamePattern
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


def test_made_names_never_change(save):
    """Queues hold them. With other names, a file that was done would be done again."""
    digest = blake2b(b"amount\x0012.5\0vendor\0Acme\0", digest_size=12).hexdigest()
    assert names_of(save("Vendor,Amount\nAcme,12.50\nAcme,12.50\n")) == [f"row-{digest}", f"row-{digest}-2"]


def test_a_made_name_ignores_which_separator_an_amount_has(save):
    digest = blake2b(b"amount\x001.500\0vendor\0Acme\0", digest_size=12).hexdigest()
    assert names_of(save("Vendor;Amount\nAcme;1,500\nAcme;1.500\n")) == [f"row-{digest}", f"row-{digest}-2"]


def test_a_made_name_is_the_same_however_the_table_is_saved(save, tmp_path):
    header = ["Vendor", "Net", "Tax", "Due", "Paid"]
    files = [
        save("Vendor,Net,Tax,Due,Paid\nCafé,12.50,3.00,2027-03-04,TRUE\n"),
        save("PAID;Due;Tax;Net;vendor;New\r\nTRUE;2027-03-04;3;12,5; Cafe\u0301;\r\n", "b.csv", "utf-16"),
        save('[{"Net": 12.5, "Tax": 3.0, "Vendor": "Café", "Due": "2027-03-04", "Paid": true}]', "c.json"),
        write_xlsx(tmp_path / "d.xlsx", Work=[header, ["Café", 12.5, 3, date(2027, 3, 4), True]]),
    ]
    assert len({name for path in files for name in names_of(path)}) == 1


def test_different_rows_get_different_made_names(save):
    rows = ["1;", ";1", "10;", "01;", "1.000;", "1.01;", "1.1;", "ab;c", "a;bc", "A;bc"]
    names = names_of(save("x;y\n" + "\n".join(rows)))
    assert len({name.split("-")[1] for name in names}) == len(rows)


def test_identical_rows_are_counted_across_a_long_file(save):
    names = names_of(save("Id,Note\n" + "".join(f"{number % 3000},x\n" for number in range(9000))))
    assert len(set(names)) == 9000
    assert (names[3007], names[6007]) == (f"{names[7]}-2", f"{names[7]}-3")


def test_different_rows_with_one_name_are_ambiguous(save):
    path = save("Reference,ID\nA,1\nB,2\nA,3\n")
    with pytest.raises(BadRows, match=r"Row 4: .*'A', as row 2 has.\n.*`name`.*\{Reference\} \{ID\}.*unique_names"):
        items_of(path)
    assert names_of(path, unique_names=False) == ["A", "B", "A"]
    assert names_of(path, name="{Reference}/{ID}") == ["A/1", "B/2", "A/3"]


def test_identical_rows_with_one_name_are_ambiguous_too(save):
    path = save("Reference,Amount\nFEE,4\nFEE,4\n")
    with pytest.raises(BadRows, match=r"Row 3: it has the name 'FEE', as row 2 has"):
        items_of(path)
    assert (len(set(names_of(path, plain=True))), names_of(path, skip=3)) == (2, ["FEE"])
