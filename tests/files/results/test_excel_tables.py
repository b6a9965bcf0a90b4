"""What must change with the new columns, so that Excel opens the results without repairing them."""

import zipfile

import openpyxl
import pytest
import xlsxwriter
from python_calamine import load_workbook

from tests.files.making import change_part

pytestmark = pytest.mark.on("sqlite")

OURS = ["Outcome", "Error", "Finished", "worktray ID"]
TABLE_PART = "xl/tables/table1.xml"


def with_table(path, headers=("Reference", "Amount"), more=lambda sheet: None):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.add_table("A1:B3", {"data": [["A", 5], ["B", 6]], "columns": [{"header": name} for name in headers]})
        more(sheet)
    return path


def results(queue, source, result=None, **options):
    queue.import_file(source, **options)
    queue.process(lambda item: result)
    queue.export_results(source, out := source.with_name(f"out-{source.name}"), **options)
    return out


def rows(path):
    with load_workbook(path) as book:
        return book.get_sheet_by_index(0, load_merged_cells=False).to_python()


def table_of(path):
    table = openpyxl.load_workbook(path).active.tables["Table1"]
    return table.ref, table.column_names


def part(path, name):
    with zipfile.ZipFile(path) as archive:
        return archive.read(name).decode()


@pytest.mark.parametrize(
    ("keys", "names"),
    [
        (["amount", "AMOUNT", "error"], ["amount (2)", "AMOUNT (3)", "error (2)"]),
        (["k" * 300, "k" * 301], ["k" * 255, "k" * 251 + " (2)"]),
        (["\N{ROCKET}" * 200], ["\N{ROCKET}" * 127]),
        (["_x0041_", "A", "bell\x07", '<&">', " "], ["_x0041_", "A", "bell\x07", '<&">', "Result"]),
    ],
)
def test_a_tables_column_names_are_valid_and_equal_to_their_cells(queue, tmp_path, keys, names):
    out = results(queue, with_table(tmp_path / "work.xlsx"), dict.fromkeys(keys, 1))
    for path in out, results(queue, out):
        assert table_of(path)[1] == rows(path)[0] == ["Reference", "Amount", *OURS, *names]
    assert queue.count() == 2


def test_a_table_with_its_own_error_column_takes_the_results_in_and_can_be_sent_back(queue, tmp_path):
    out = results(queue, with_table(tmp_path / "work.xlsx", ["Reference", "Error"]))
    assert table_of(out) == ("A1:F3", ["Reference", "Error", "Outcome", "Error (2)", *OURS[2:]])
    assert queue.import_file(out).duplicates == ["A", "B"]


def test_a_table_keeps_a_column_of_old_results_that_its_filter_may_name(tray, queue, tmp_path):
    out = results(queue, with_table(tmp_path / "work.xlsx"), {"receipt": "R"})
    again = results(tray.create_queue("next"), out, again=False)
    assert table_of(again) == ("A1:G3", rows(again)[0])
    assert [row[6] for row in rows(again)] == ["receipt", "R", "R"]


@pytest.mark.parametrize("declared", ['tableType="queryTable"', 'tableType="xml"', 'headerRowCount="0"'])
def test_a_table_whose_columns_are_defined_elsewhere_is_left_as_it_is(queue, tmp_path, declared):
    source = with_table(tmp_path / "work.xlsx")
    out = results(queue, change_part(source, TABLE_PART, lambda xml: xml.replace(" ref=", f" {declared} ref=", 1)))
    assert (table_of(out), rows(out)[1][2]) == (("A1:B3", ["Reference", "Amount"]), "Succeeded")


def test_a_table_does_not_grow_into_another(queue, tmp_path):
    source = with_table(tmp_path / "work.xlsx", more=lambda sheet: sheet.add_table("E3:E4", {"header_row": False}))
    assert table_of(results(queue, source))[0] == "A1:B3"


@pytest.mark.parametrize(("merged", "column"), [("C1:D2", "E"), ("C1:C4", "D"), ("C3:C4", "D"), ("A1:F1", "C")])
def test_no_merged_cell_covers_the_results(queue, tmp_path, merged, column):
    with xlsxwriter.Workbook(source := tmp_path / "work.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.merge_range(merged, "")
        sheet.write_column("A2", ["Reference", "A", "B"])
        sheet.write_column("B2", ["Amount", 5, 6])
    sheet = openpyxl.load_workbook(out := results(queue, source)).active
    assert [cell.value for cell in sheet[column]] == [None, "Outcome", "Succeeded", "Succeeded"]
    assert queue.import_file(out).duplicates == ["A", "B"]


@pytest.mark.parametrize(
    ("area", "widened"),
    [("A1:B3", "$A$1:$F$3"), ("A1:B1048576", "$A:$F"), ("A1:A3", "$A$1:$A$3"), ("A1:H9", "$A$1:$H$9")],
)
def test_the_print_area_and_the_filters_name_take_the_results_in(queue, tmp_path, area, widened):
    with xlsxwriter.Workbook(source := tmp_path / "work.xlsx") as book:
        for name in "Other", "My work":
            sheet = book.add_worksheet(name)
            sheet.write_column("A1", ["Reference", "A", "B"])
            sheet.write_column("B1", ["Amount", 5, 6])
            sheet.autofilter("A1:B3")
            sheet.print_area(area)
    workbook = part(results(queue, source, sheet="My work"), "xl/workbook.xml")
    assert f"""Print_Area" localSheetId="1">'My work'!{widened}<""" in workbook
    assert """hidden="1">'My work'!$A$1:$F$3<""" in workbook
    assert """hidden="1">Other!$A$1:$B$3<""" in workbook
