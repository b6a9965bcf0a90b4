"""A sheet reads as a spreadsheet shows it, in every format."""

import struct
import tracemalloc
import zipfile
from datetime import date, datetime, time

import pytest
import xlsxwriter
import xlwt

from tests.files.making import items_of, ods_cell, ods_row, payloads_of, skipped_of, write_ods, write_xlsx
from worktray.files.importing import BadRows
from worktray.model.errors import InvalidInput


@pytest.fixture(params=[".xlsx", ".xls"])
def draw(request, tmp_path):
    """Makes a sheet whose table starts in column B. A cell may be (value, number format)."""

    def make(rows, merged=(), hidden=()):
        path = tmp_path / f"work{request.param}"
        is_old = path.suffix == ".xls"
        book = xlwt.Workbook() if is_old else xlsxwriter.Workbook(path)
        sheet = book.add_sheet("Work", cell_overwrite_ok=True) if is_old else book.add_worksheet("Work")
        for top, left, bottom, right in merged:
            if is_old:
                sheet.merge(top, bottom, left + 1, right + 1)
            else:
                sheet.merge_range(top, left + 1, bottom, right + 1, "")
        for row, cells in enumerate(rows):
            for column, cell in enumerate(cells, 1):
                value, code = cell if isinstance(cell, tuple) else (cell, "General")
                style = xlwt.easyxf(num_format_str=code) if is_old else book.add_format({"num_format": code})
                sheet.write(row, column, value, style)
        for row in hidden:
            if is_old:
                sheet.row(row).hidden = True
            else:
                sheet.set_row(row, None, None, {"hidden": True})
        book.save(str(path)) if is_old else book.close()
        return path

    return make


def cells_of(path, **options):
    return [list(payload.values()) for payload in payloads_of(path, **options)]


def test_numbers_read_as_they_are_shown(draw):
    cells = {
        (501, "00000"): "00501",
        (90210, "00000"): "90210",
        (1234567, "00000"): "1234567",
        (12345678, "00000\\-0000"): "01234-5678",
        (7, '"INV-"000'): "INV-007",
        (7, "0"): 7,
        (7, "00.00"): 7,
        (7.5, "000"): 7.5,
        (1200, "#,##0"): 1200,
        (1.1 + 2.2, "General"): 3.3,
        (1.23456789012345e18, "0"): 1234567890123450000,
        (date(2027, 3, 4), "dd.mm.yyyy"): "2027-03-04",
        (datetime(2027, 3, 4, 10, 30), "dd.mm.yyyy hh:mm"): "2027-03-04T10:30:00",
        (time(10, 30), "hh:mm"): "10:30:00",
        (True, "General"): True,
    }
    assert repr(cells_of(draw([[f"c{at}" for at in range(len(cells))], list(cells)]))) == repr([list(cells.values())])


def test_a_merged_cell_counts_for_each_row_that_it_spans(draw):
    rows = [["Order", "Vendor", "Part"], [71, "Acme", "bolt"], ["", "", "nut"], [72, "", "pin"], ["Prices exclude tax"]]
    path = draw(rows, merged=[(1, 0, 2, 0), (1, 1, 2, 1), (4, 0, 4, 2)])
    assert cells_of(path) == [[71, "Acme", "bolt"], [71, "Acme", "nut"], [72, "", "pin"]]
    assert skipped_of(path) == {5: "it is a note"}


def test_a_row_that_is_drawn_twice_as_tall_is_one_item(draw):
    assert cells_of(draw([["Vendor", "Sum"], ["Acme", 5], [], ["Bolt", 6]], merged=[(1, 0, 2, 0), (1, 1, 2, 1)])) == [
        ["Acme", 5],
        ["Bolt", 6],
    ]


def test_an_amount_that_two_rows_share_is_not_paid_twice(draw):
    with pytest.raises(BadRows, match=r"Row 3: column 'Amount' .*merged"):
        items_of(draw([["Invoice", "Amount"], ["A-1", 30], ["A-2"]], merged=[(1, 1, 2, 1)]))


def test_hidden_rows_need_a_decision(draw):
    path = draw([["Id", "Sum"], ["a", 1], ["b", 2], ["c", 4], ["Total", 5]], hidden=[2, 9])
    with pytest.raises(BadRows, match=r"Row 3: it is hidden.*`hidden_rows=True`.*`hidden_rows=False`"):
        items_of(path)
    assert skipped_of(path, hidden_rows=False) == {3: "it is hidden", 5: "it is a total"}
    assert cells_of(path, hidden_rows=True) == [["a", 1], ["b", 2], ["c", 4]]


def test_ods_reads_as_it_is_shown(tmp_path):
    vendor = ods_cell("Acme").replace('table:number-columns-repeated="1"', 'table:number-rows-spanned="2"')
    code = ods_cell(501).replace("/>", "><text:p>00501</text:p></table:table-cell>")
    path = write_ods(
        tmp_path / "work.ods",
        ods_row(ods_cell("Vendor"), ods_cell("Code")),
        ods_row(vendor, code),
        ods_row("<table:covered-table-cell/>", ods_cell(7)),
        ods_row(ods_cell("Paid"), ods_cell(8)).replace("table-row ", 'table-row table:visibility="filter" ', 1),
    )
    assert cells_of(path, hidden_rows=False) == [["Acme", "00501"], ["Acme", 7]]


def test_formulas_that_all_hold_a_placeholder_zero_are_refused(tmp_path):
    path = write_xlsx(tmp_path / "work.xlsx", Work=[["Count", "Amount"], [3, "=A2*40"], [1, "=A3*40"]])
    with pytest.raises(BadRows, match=r"2 rows.*\nRow 2: column 'Amount' .*never calculated"):
        items_of(path)


def test_a_calculated_zero_is_read(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "work.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["Count", 0, 2])
        sheet.write(0, 1, "Amount")
        sheet.write_formula(1, 1, "=A2*40", None, 0)
        sheet.write_formula(2, 1, "=A3*40", None, 80)
    assert cells_of(path) == [[0, 0], [2, 80]]


def test_a_total_needs_no_calculated_result(tmp_path):
    rows = [["Vendor", "Invoice", "Amount"], ["Acme", "A-1", 5], ["Total", None, "=SUM(C2:C2)"]]
    assert skipped_of(write_xlsx(tmp_path / "work.xlsx", Work=rows)) == {3: "it is a total"}


def test_a_zip_entry_whose_time_differs_from_the_directorys_is_read(tmp_path):
    path = write_xlsx(tmp_path / "work.xlsx", Work=[["Id"], ["a"]])
    content = bytearray(path.read_bytes())
    with zipfile.ZipFile(path) as archive:
        for entry in archive.infolist():
            struct.pack_into("<H", content, entry.header_offset + 10, 0x4321)
    path.write_bytes(content)
    assert payloads_of(path) == [{"Id": "a"}]


def test_text_that_is_saved_as_xls_is_read_as_text(save):
    assert payloads_of(save("Id\tSum\r\n007\t1,50\r\n", "list.xls", "utf-16")) == [{"Id": "007", "Sum": "1,50"}]


def test_a_small_xls_with_far_cells_is_refused_in_little_memory(tmp_path):
    book = xlwt.Workbook()
    for number in range(4):
        sheet = book.add_sheet(f"s{number}")
        sheet.write(0, 0, "Id")
        sheet.write(65_535, 255, 1)
    book.save(str(path := tmp_path / "far.xls"))
    tracemalloc.start()
    try:
        with pytest.raises(InvalidInput, match="stray cells"):
            items_of(path)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 50_000_000


@pytest.mark.parametrize("keep", [8, 600, 1500])
def test_a_damaged_xls_is_refused(draw, save, keep):
    with pytest.raises(InvalidInput, match="damaged"):
        items_of(save(draw([["Id"], ["a"]]).read_bytes()[:keep], "broken.xls"))
