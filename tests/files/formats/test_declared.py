"""What a workbook says of itself: where its parts are, and which rows are totals or only formulas."""

import zipfile
from datetime import date

import pytest
import xlsxwriter

from tests.files.making import items_of, ods_cell, ods_row, payloads_of, skipped_of, write_ods, write_xlsx
from worktray.files.importing import BadRows

FILLED_DOWN = "it is only a formula that was filled down"


def sheet_of(path, rows, table=None):
    """A tuple stands for a formula with that result."""
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        if table:
            sheet.add_table(table, {"total_row": True, "columns": [{"header": name} for name in rows[0][:2]]})
        book.calc_on_load = False
        for number, row in enumerate(rows):
            for column, cell in enumerate(row):
                if isinstance(cell, tuple):
                    sheet.write_formula(number, column, "=Z1", None, cell[0])
                else:
                    sheet.write(number, column, cell)
    return path


@pytest.fixture
def book(tmp_path):
    return tmp_path / "work.xlsx"


@pytest.mark.parametrize("length", [2, 3000])
def test_a_tables_totals_row_is_no_work_whatever_it_holds(book, length):
    rows = [["Payee", "Fee"], *[["Elm", 4]] * length, ["Yhteensä", (17,)]]
    assert skipped_of(sheet_of(book, rows, f"A1:B{length + 2}")) == {length + 2: "it is a total"}


def test_a_totals_row_that_goes_on_beside_its_table_is_in_doubt(book):
    sheet_of(book, [["Rate", "Tax", "Payee"], ["low", 7, "Elm"], ["Mean", (7,), "Oak"]], "A1:B3")
    with pytest.raises(BadRows, match="Row 3: 'Mean' may be a total"):
        items_of(book)
    assert len(items_of(book, keep=3)) == 2


ORDERS = [["No", "Part", "Count", "Net"], [(1,), "Bolt", 2, (8,)], [(2,), "Nut", 1, (3,)]]


@pytest.mark.parametrize(
    "below", [[None, None, None, (0,)], [None, None, None, ("#N/A",)], [(3,), None, None, (0,)], [(0,)] * 4]
)
def test_formulas_that_were_filled_down_are_no_work(book, below):
    sheet_of(book, [*ORDERS, below, below, [(5,), "Pin", 1, (0,)]])
    assert skipped_of(book) == {4: FILLED_DOWN, 5: FILLED_DOWN}


def test_a_filled_down_formula_with_another_result_is_in_doubt(book):
    with pytest.raises(BadRows, match="Row 4: 'unknown' may be only a formula"):
        items_of(sheet_of(book, [*ORDERS, [None, None, None, ("unknown",)]]))


def test_a_sum_below_formulas_is_still_a_total(book):
    assert skipped_of(sheet_of(book, [*ORDERS, [None, None, None, (11,)]])) == {4: "it is a total"}


def test_rows_that_formulas_fetch_from_elsewhere_are_work(book):
    rows = [["Payee", "Fee", "Remark"], [("Elm",), (4,), "typed"], [("Oak",), (0,)], [("Ash",), ("#N/A",)]]
    assert [payload["Payee"] for payload in payloads_of(sheet_of(book, rows))] == ["Elm", "Oak", "Ash"]


def test_formulas_that_were_filled_down_are_no_work_in_an_ods_file(tmp_path):
    zero = ods_cell(0).replace(" office:", ' table:formula="of:=1-1" office:', 1)
    rows = [(ods_cell("Part"), ods_cell("Net")), (ods_cell("Bolt"), zero), (ods_cell(None), zero)]
    assert skipped_of(write_ods(tmp_path / "work.ods", *(ods_row(*row) for row in rows))) == {3: FILLED_DOWN}


@pytest.mark.on("sqlite")
@pytest.mark.parametrize(
    "renamed",
    [
        {"xl/": ""},
        {"xl/": "book/data/"},
        {"workbook.xml": "main.xml"},
        {"styles.xml": "looks.xml", "sharedStrings.xml": "texts/all.xml"},
        {"worksheets/": ""},
    ],
)
def test_a_workbooks_parts_may_have_any_names(queue, book, tmp_path, renamed):
    def rename(text):
        for old, new in renamed.items():
            text = text.replace(old, new)
        return text

    usual = write_xlsx(tmp_path / "usual.xlsx", Empty=[], Work=[["Payee", "Due"], ["Elm", date(2027, 3, 4)]])
    with zipfile.ZipFile(usual) as source, zipfile.ZipFile(book, "w") as target:
        for name in source.namelist():
            target.writestr(rename(name), rename(source.read(name).decode()))
    queue.import_file(book)
    assert queue.take().succeed().payload == {"Payee": "Elm", "Due": "2027-03-04"}
    queue.export_results(book, out := tmp_path / "out.xlsx")
    assert queue.import_file(out).added == 0
    with zipfile.ZipFile(out) as results:
        assert b"Succeeded" in results.read(rename("xl/worksheets/sheet2.xml"))
