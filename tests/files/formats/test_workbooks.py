import zipfile
from datetime import date, datetime

import pytest

from tests.files.making import change_part, items_of, ods_cell, ods_row, payloads_of, write_ods, write_xlsx
from worktray.files.importing import BadRows
from worktray.model import limits
from worktray.model.errors import InvalidInput

SHEET = "xl/worksheets/sheet1.xml"
TABLE = [["Id", "Amount"], ["a", 5]]


@pytest.fixture
def book(tmp_path):
    return tmp_path / "work.xlsx"


def test_cells_keep_their_type(book):
    cells = ["007", 3695.0, 12.5, True, date(2027, 3, 4), datetime(2027, 3, 4, 10, 30), None, "a\r\nb"]
    (payload,) = payloads_of(write_xlsx(book, Work=[list("abcdefgh"), cells]))
    expected = ["007", 3695, 12.5, True, "2027-03-04", "2027-03-04T10:30:00", "", "a\nb"]
    assert repr(list(payload.values())) == repr(expected)


def test_typed_cells_set_fields(book):
    (item,) = items_of(write_xlsx(book, Work=[["Reference", "Deadline"], [1042.0, date(2027, 3, 4)]]))
    assert (item.name, item.deadline.seconds) == ("1042", datetime(2027, 3, 4, 23, 59, 59, 999_999).timestamp())


def test_a_table_may_lie_below_a_title_and_off_the_corner(book):
    write_xlsx(book, Work=[[], [None, "Invoices"], [], [None, "Id", "Amount"], [], [None, "a", 0]])
    assert [(item.row, item.payload) for item in items_of(book)] == [(6, '{"Id":"a","Amount":0}')]


def test_several_filled_sheets_are_ambiguous(book):
    write_xlsx(book, First=TABLE, Second=[["Id"], ["b"]])
    with pytest.raises(InvalidInput, match=r"'First', 'Second'.*sheet="):
        items_of(book)
    assert payloads_of(book, sheet="second") == [{"Id": "b"}]
    with pytest.raises(InvalidInput, match=r"no sheet 'Third'.*'First'"):
        items_of(book, sheet="Third")


def test_empty_and_hidden_sheets_are_passed_over(book):
    write_xlsx(book, Empty=[[" "]], Work=TABLE, Hidden=[["List"], ["x"]])
    assert payloads_of(book) == [{"Id": "a", "Amount": 5}]


def test_an_error_cell_reads_as_its_text(book):
    write_xlsx(book, Work=TABLE)
    change_part(book, SHEET, lambda xml: xml.replace('"B2"><v>5', '"B2" t="e"><f>1/0</f><v>#DIV/0!'))
    assert payloads_of(book)[0]["Amount"] == "#DIV/0!"


def test_a_formula_that_was_never_calculated_is_not_read_as_empty(book):
    change_part(write_xlsx(book, Work=TABLE), SHEET, lambda xml: xml.replace("<v>5</v>", "<f>2+3</f><v/>"))
    with pytest.raises(BadRows, match=r"Row 2: column 'Amount' .*never calculated"):
        items_of(book)


def test_ods_is_read(tmp_path):
    path = write_ods(
        tmp_path / "work.ods",
        ods_row(ods_cell("Id"), ods_cell("Due"), ods_cell(None, 16_382)),
        ods_row(ods_cell(7), ods_cell(date(2027, 3, 4)), repeats=2),
        ods_row(ods_cell(None, 16_384), repeats=1_048_000),
    )
    assert payloads_of(path) == [{"Id": 7, "Due": "2027-03-04"}] * 2


def test_a_damaged_workbook_is_refused(book, save):
    whole = write_xlsx(book, Work=TABLE).read_bytes()
    with zipfile.ZipFile(book, "w") as archive:
        archive.writestr("letter.txt", "Dear Ada")
    for content in book.read_bytes(), whole[:-40], whole[:200] + b"x" * 50 + whole[250:], b"Id,Amount\n":
        with pytest.raises(InvalidInput, match="not a workbook"):
            items_of(save(content, "broken.xlsx"))


@pytest.mark.parametrize(
    "far",
    [
        '<row r="1048576"><c r="CA1048576"><v>1</v></c></row>',
        "<row r='1048576'>" + "<c/>" * 80 + "<c><v>1</v></c></row>",
    ],
    ids=["by address", "by position"],
)
def test_cells_far_apart_are_refused_before_they_are_loaded(book, far):
    write_xlsx(book, Work=TABLE)
    change_part(book, SHEET, lambda xml: xml.replace("</sheetData>", far + "</sheetData>"))
    with pytest.raises(InvalidInput, match="row 1,048,576"):
        items_of(book)


def test_formatting_far_from_the_table_does_no_harm(book):
    far = '<row r="1048576"><c r="XFD1048576" s="0"/></row></sheetData>'
    change_part(write_xlsx(book, Work=TABLE), SHEET, lambda xml: xml.replace("</sheetData>", far))
    assert len(items_of(book)) == 1


def test_a_text_that_many_cells_share_counts_for_each(book, monkeypatch):
    monkeypatch.setattr(limits, "IMPORT_BYTES", limits.MIB)
    with pytest.raises(InvalidInput, match="once unpacked"):
        items_of(write_xlsx(book, Work=[["Note"], *[["x" * 30_000]] * 40]))


def test_a_full_sheet_within_the_limit_is_read(book, monkeypatch):
    monkeypatch.setattr(limits, "IMPORT_BYTES", 100_000)
    rows = ("<row>" + "<c><v>1</v></c>" * 2 + "</row>") * 2000
    change_part(write_xlsx(book, Work=TABLE), SHEET, lambda xml: xml.replace("</sheetData>", rows + "</sheetData>"))
    assert len(items_of(book)) == 2001


def test_a_sheet_is_not_read_on_once_it_is_past_the_limit(book, monkeypatch):
    monkeypatch.setattr(limits, "IMPORT_BYTES", limits.MIB)
    write_xlsx(book, Work=[["Note"], *[["x" * 30_000]] * 40])
    with pytest.raises(InvalidInput, match="once unpacked"):
        items_of(change_part(book, SHEET, lambda xml: xml.replace("</sheetData>", "<damaged")))


def test_a_workbook_that_unpacks_past_the_limit_is_refused(book, monkeypatch):
    monkeypatch.setattr(limits, "IMPORT_BYTES", limits.MIB)
    change_part(write_xlsx(book, Work=TABLE), SHEET, lambda xml: xml + " " * limits.MIB)
    with pytest.raises(InvalidInput, match="once unpacked"):
        items_of(book)


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        ([ods_row(ods_cell(1, 90), repeats=1_000_000)], "once unpacked"),
        ([ods_row(ods_cell(1), repeats=2_000_002)], "2,000,000 rows"),
        ([ods_row(ods_cell(None), repeats=999_999), ods_row(ods_cell(None, 90), ods_cell(1))], "stray"),
        ([ods_row(ods_cell('<text:s text:c="2000000000"/>'))], "once unpacked"),
    ],
)
def test_repeats_in_ods_count_in_full(tmp_path, rows, reason):
    with pytest.raises(InvalidInput, match=reason):
        items_of(write_ods(tmp_path / "work.ods", *rows))
