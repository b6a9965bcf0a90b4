import pytest

from tests.files.making import items_of, payloads_of
from worktray.files.importing import BadRows
from worktray.model.errors import InvalidInput


@pytest.mark.parametrize("cell", ["2027", "-12.5", "1 200,50 €", "2027-03-04", "3/4/27", "4 Mar 2027"])
def test_a_number_or_date_in_the_first_row_is_ambiguous(save, cell):
    path = save(f"Acme;{cell}\nGlobex;7\n")
    with pytest.raises(BadRows, match=r"Row 1: column 2 .*header=1.*header=False"):
        items_of(path)
    assert payloads_of(path, header=True) == [{"Acme": "Globex", cell: "7"}]
    assert payloads_of(path, header=False)[0] == {"Column1": "Acme", "Column2": cell}


def test_a_header_may_hold_digits_among_its_letters(save):
    assert list(payloads_of(save("Q1 2027,2nd line,A1\n1,2,3\n"))[0]) == ["Q1 2027", "2nd line", "A1"]


def test_without_a_header_the_widest_row_gives_the_columns(save):
    path = save("a\n" * 9000 + "b,c\n")
    assert payloads_of(path, header=False)[0] == {"Column1": "a", "Column2": ""}


def test_a_column_with_an_empty_header_is_kept_if_any_row_fills_it(save):
    payloads = payloads_of(save("Id,,,Note\n" + "1,,,x\n" * 3000 + "2,,late,y\n"))
    assert payloads[0] == {"Id": "1", "Column3": "", "Note": "x"}
    assert payloads[-1]["Column3"] == "late"


def test_a_header_narrower_than_its_rows_is_no_title(save):
    assert payloads_of(save(",Vendor,City\nx,Acme,Oslo\n")) == [{"Column1": "x", "Vendor": "Acme", "City": "Oslo"}]


def test_two_columns_with_one_header_are_ambiguous(save):
    with pytest.raises(BadRows, match=r"Row 1: columns 1 and 3 .*'Amount'.*header=False"):
        items_of(save("Amount,Id, Amount\n1,2,3\n"))


@pytest.mark.parametrize(
    ("text", "row"),
    [
        ("Who,,Money,\nId,Vendor,Net,Tax\n1,Acme,5,1\n", 2),
        ("Exported by,Ada\n\nId,Vendor\n1,Acme\n", 3),
        ("Invoices\nId,Vendor\n1,\n", 2),
    ],
)
def test_where_two_rows_may_be_the_header_its_number_settles_it(save, text, row):
    with pytest.raises(BadRows, match=f"`header={row}` or `header=1`"):
        items_of(save(text))
    assert [payload["Id"] for payload in payloads_of(save(text), header=row)] == ["1"]


def test_a_stray_comma_does_not_make_titles_of_the_rows_above_it(save):
    with pytest.raises(BadRows, match="Row 3"):
        items_of(save("Vendor\nAcme\nSmith,John\nGlobex\n"))


def test_a_header_alone_gives_no_items(save):
    assert items_of(save("Id,Amount\n")) == []


@pytest.mark.parametrize("header", [0, -1, 9, "yes"])
def test_a_header_option_that_names_no_row_is_an_error(save, header):
    with pytest.raises(InvalidInput, match="header: "):
        items_of(save("Id,Amount\n1,2\n"), header=header)


@pytest.mark.parametrize("units", [",EUR", "-,$"])
def test_a_row_that_may_hold_units_needs_a_decision(save, units):
    path = save(f"Vendor,Amount\n{units}\nAcme,1\nGlobex,2\n")
    with pytest.raises(BadRows, match=r"Row 2: .*units.*skip=\[2\].*keep=\[2\]"):
        items_of(path)
    assert [len(items_of(path, **how)) for how in ({"skip": 2}, {"keep": 2}, {"header": True})] == [2, 3, 3]


@pytest.mark.parametrize("first", ["Customer", "Customer name"])
def test_one_column_of_names_with_commas_is_read_once_the_header_is_stated(save, first):
    path = save(f"{first}\nLind, Eva\nCher\nOkoro, Ben\n")
    with pytest.raises(BadRows, match="`header=2` or `header=1`"):
        items_of(path)
    expected = [{first: name} for name in ("Lind, Eva", "Cher", "Okoro, Ben")]
    assert payloads_of(path, header=True) == payloads_of(path, header=1) == expected


def test_the_type_line_of_powershell_is_no_header(save):
    assert payloads_of(save('#TYPE Selected.System.IO.FileInfo\n"Name"\n"a.pdf"\n')) == [{"Name": "a.pdf"}]


def test_a_title_over_one_column_is_not_taken_for_its_header(save):
    path = save("Open invoices\n\nInvoice\nA-1\n")
    with pytest.raises(BadRows, match="`header=3` or `header=1`"):
        items_of(path)
    assert payloads_of(save("Name\n----\nAda\nBo\n")) == [{"Name": "Ada"}, {"Name": "Bo"}]
