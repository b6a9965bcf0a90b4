import csv
import json
import re
import zipfile
from datetime import date, datetime, timedelta

import openpyxl
import pytest
import xlsxwriter
from python_calamine import load_workbook

from tests.files.making import change_part, ods_cell, ods_row, write_ods, write_xlsx
from worktray import BusinessError, InvalidInput

pytestmark = pytest.mark.on("sqlite")

TABLE = [["Reference", "Amount"], ["A", 5], ["B", -1]]
ADDED = ["Outcome", "Error", "Finished", "worktray ID", "receipt"]


def pay(item):
    if float(str(item.payload["Amount"]).replace(",", ".")) < 0:
        raise BusinessError("=negative\nas the bank says")
    return {"receipt": "007"}


def work(queue, source, target, **options):
    queue.import_file(source, **options)
    queue.process(pay)
    queue.export_results(source, target, **options)
    return target


def values(path):
    return [list(row) for row in openpyxl.load_workbook(path, data_only=True).active.iter_rows(values_only=True)]


def csv_rows(path, **dialect):
    return list(csv.reader(path.read_text("utf-8-sig").splitlines(), **dialect))


@pytest.mark.on("sqlite", "postgres", "server")
def test_each_row_gets_the_outcome_of_its_last_attempt(queue, save, tmp_path):
    source = save("Reference,Amount\nA,1\nB,2\nC,3\nD,4\nE,5\nTotal,15\n")
    queue.import_file(source, skip=6)
    queue.take().fail("down").retry()
    queue.take().succeed({"receipt": "R-1", "lines": [1]})
    queue.take().fail("=no such vendor\nTraceback", business=True)
    queue.take().succeed().delete()
    counts = queue.export_results(source, out := tmp_path / "out.csv")
    assert {status: count for status, count in counts.items() if count} == {
        "success": 1,
        "failed_business": 1,
        "new": 1,
    }
    assert [row[:4] + row[6:] for row in csv_rows(out)] == [
        ["Reference", "Amount", "Outcome", "Error", "receipt", "lines"],
        ["A", "1", "Succeeded", "", "R-1", "[1]"],
        ["B", "2", "Business failure", "'=no such vendor", "", ""],
        ["C", "3", "No longer in the queue", "", "", ""],
        ["D", "4", "Waiting", "", "", ""],
        ["E", "5", "Passed over by the import", "", "", ""],
        ["Total", "15"],
    ]


@pytest.mark.on("sqlite", "postgres", "server")
@pytest.mark.parametrize("header", ["Reference", "Vendor"])
def test_identical_rows_go_with_the_items_of_the_latest_import(tray, save, tmp_path, header):
    queue, source = tray.create_queue("fees", unique_names=False), save(f"{header},Amount\nFEE,3\nFEE,4\nFEE,3\n")
    first = queue.import_file(source).batch
    queue.process(pay)
    queue.import_file(source, again=True)
    queue.take().fail("down")
    queue.export_results(source, out := tmp_path / "out.csv")
    assert [row[2] for row in csv_rows(out)[1:]] == ["Application failure", "Waiting", "Waiting"]
    assert queue.export_results(source, out, batch=first)["success"] == 3


def test_a_row_that_has_changed_is_not_simply_called_paid(queue, save, tmp_path):
    out = work(queue, save("Reference,Amount\nRENT,900\n"), tmp_path / "out.csv")
    queue.export_results(save("Reference,Amount\nRENT,950\n"), out)
    assert csv_rows(out)[1][2] == "Succeeded, with other values than this row has"


def outcomes(queue, source):
    queue.export_results(source, out := source.with_name("out.csv"))
    return [row[2] for row in csv_rows(out)[1:]]


@pytest.mark.on("sqlite", "postgres", "server")
def test_a_row_is_compared_with_what_a_person_made_of_its_item(queue, save):
    source = save("Reference,Amount\nA,15000\nB,20\n")
    queue.import_file(source)
    queue.find(name="A")[0].update(payload={"Reference": "A", "Amount": "1500"})
    queue.process(lambda item: item.update(payload=item.payload | {"checked": True}).name)
    assert outcomes(queue, source) == ["Succeeded, with other values than this row has", "Succeeded"]
    assert outcomes(queue, save("reference,amount\nA,1500\nB,20\n")) == ["Succeeded", "Succeeded"]


@pytest.mark.on("sqlite", "postgres", "server")
def test_a_row_that_waits_for_an_approval_says_so(queue, save):
    queue.import_file(source := save("Reference,Amount\nA,1\nB,2\n"))
    queue.take().ask_approval("amount", "Pay 1?", of="finance")
    queue.take().postpone()
    assert outcomes(queue, source) == ["Waiting for an approval or answer", "Postponed"]


@pytest.mark.on("sqlite", "postgres", "server")
def test_a_correction_that_a_late_robot_overtook_is_not_called_paid(queue, save, clock):
    queue.configure(max_retries=1, retry_on="abandoned").import_file(save("Reference,Amount\nA,900\n"))
    late = queue.take(lease=60)
    clock.advance(61)
    assert queue.count(status="postponed") == 1
    assert queue.import_file(corrected := save("Reference,Amount\nA,90\n"), changed="update").updated == ["A"]
    late.succeed()
    assert outcomes(queue, corrected) == ["Succeeded, with other values than this row has"]


def fail_after_paying(item):
    item.once("pay", lambda: "R-1")
    item.fail("The mail bounced.")


@pytest.mark.on("sqlite", "postgres", "server")
@pytest.mark.parametrize(
    ("end", "outcome"),
    [
        (fail_after_paying, "Application failure, maybe partly done"),
        (lambda item: item.fail("Do not pay.", business=True, force=True), "Business failure, settled by a person"),
    ],
)
def test_a_returned_row_that_is_partly_done_or_settled_is_not_new_work(queue, save, end, outcome):
    queue.import_file(source := save("Account,Amount\n007,5\n"))
    end(queue.take())
    assert outcomes(queue, source) == [outcome]
    saved_by_excel = save(re.sub(r"WT-[\w-]+", "", source.with_name("out.csv").read_text().replace("007", "7", 1)))
    with pytest.raises(InvalidInput, match="no item matches it"):
        queue.import_file(saved_by_excel)


@pytest.mark.on("sqlite", "postgres", "server")
@pytest.mark.parametrize("header", ["Reference", "Vendor"])
def test_a_row_stays_known_when_its_robot_renames_the_item(queue, save, header):
    queue.import_file(source := save(f"{header},Amount\nA,5\n"))
    queue.take().succeed(name="INV-1")
    assert (queue.import_file(source).added, outcomes(queue, source)) == (0, ["Succeeded"])


@pytest.mark.parametrize(
    ("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r\n")]
)
def test_a_text_file_keeps_its_lines_separator_and_encoding(queue, save, tmp_path, encoding, end):
    lines = ["sep=;", "Bäckerei Müller", "", "Vendor;Amount", '"Groß; Söhne";-1,50']
    out = work(queue, save(end.join(lines), encoding=encoding), tmp_path / "out.csv")
    lines[3:] = ["Vendor;Amount;Outcome;Error;Finished;worktray ID", f"{lines[4]};Business failure;'=negative;20"]
    assert out.read_bytes().startswith(end.join(lines).encode(encoding))


def test_a_result_keeps_letters_that_the_files_code_page_lacks(queue, save, tmp_path):
    source = save("Vendor,Amount\nGroß,1\n", encoding="cp1252")
    queue.import_file(source, encoding="cp1252")
    queue.take().succeed({"bank": "Łódź"})
    queue.export_results(source, out := tmp_path / "out.csv", encoding="cp1252")
    assert [(row[0], row[-1]) for row in csv_rows(out)] == [("Vendor", "bank"), ("Groß", "Łódź")]
    assert queue.import_file(out).added == 0


def test_a_workbook_keeps_its_formats_formulas_charts_and_other_sheets(queue, tmp_path):
    with xlsxwriter.Workbook(source := tmp_path / "work.xlsx") as book:
        sheet, bold = book.add_worksheet("Work"), book.add_format({"bold": True})
        sheet.write_row("B3", TABLE[0], bold)
        sheet.write_row("B4", ["A", None, None, None], bold)
        sheet.write_formula("C4", "=2+3", None, 5)
        sheet.write_row("B5", TABLE[2])
        sheet.set_column("A:Z", 11)
        sheet.autofilter("B3:C5")
        chart = book.add_chart({"type": "bar"})
        chart.add_series({"values": "=Work!$C$4:$C$5"})
        book.add_worksheet("Chart").insert_chart("A1", chart)
    before = source.read_bytes()
    out = work(queue, source, tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(out)["Work"]
    assert [cell.value for cell in sheet[3]] == [None, *TABLE[0], *ADDED]
    assert (sheet["C4"].value, sheet["D3"].font.b, sheet["D4"].font.b, sheet.auto_filter.ref) == (
        "=2+3",
        True,
        False,
        "B3:H5",
    )
    assert (sheet["E5"].value, sheet["E5"].data_type, sheet["H4"].value) == ("=negative", "s", "007")
    assert abs(sheet["F4"].value - datetime.now()) < timedelta(minutes=5)
    assert (values(out)[3][2], source.read_bytes()) == (5, before)
    with zipfile.ZipFile(out) as archive:
        assert "xl/charts/chart1.xml" in archive.namelist()


def test_an_excel_table_takes_the_new_columns_in(queue, tmp_path):
    with xlsxwriter.Workbook(source := tmp_path / "work.xlsx") as book:
        book.add_worksheet().add_table("A1:B3", {"data": TABLE[1:], "columns": [{"header": name} for name in TABLE[0]]})
    queue.export_results(work(queue, source, tmp_path / "out.xlsx"), again := tmp_path / "again.xlsx")
    (table,) = openpyxl.load_workbook(again).active.tables.values()
    assert (table.ref, table.autoFilter.ref, table.column_names) == ("A1:G3", "A1:G3", [*TABLE[0], *ADDED])


def test_a_sheet_with_prefixed_tags_and_no_addresses_gets_its_results(queue, tmp_path):
    def as_other_programs_write(xml):
        return re.sub(r"<(/?)(?=\w)", r"<\1x:", re.sub(r' r="\w+"', "", xml)).replace("xmlns=", "xmlns:x=")

    source = change_part(
        write_xlsx(tmp_path / "work.xlsx", Work=TABLE), "xl/worksheets/sheet1.xml", as_other_programs_write
    )
    assert [row[2] for row in values(work(queue, source, tmp_path / "out.xlsx"))] == [
        "Outcome",
        "Succeeded",
        "Business failure",
    ]


def test_any_text_stays_text_in_a_workbook(queue, tmp_path):
    queue.import_file(source := write_xlsx(tmp_path / "work.xlsx", Work=TABLE))
    result = {"tag": "</t><f>1</f> & ", "bell": "a\x07", "mark": "_x0041_", "long": 10**20, "flag": True, "net": 1.5}
    queue.take().succeed(result)
    queue.export_results(source, out := tmp_path / "out.xlsx")
    with load_workbook(out) as book:
        cells = book.get_sheet_by_index(0, load_merged_cells=False).to_python()[1][6:]
    assert cells == list((result | {"long": str(10**20)}).values())


def test_a_corrected_workbook_is_sent_back_and_gets_new_results(queue, tmp_path):
    sent = work(queue, write_xlsx(tmp_path / "work.xlsx", Work=TABLE), tmp_path / "out.xlsx")
    book = openpyxl.load_workbook(sent)
    book.active["B3"] = 1
    book.save(sent)
    outcome = queue.import_file(sent, changed="update")
    assert (outcome.added, outcome.duplicates, outcome.updated) == (0, ["A"], ["B"])
    assert queue.take().succeed({"receipt": "008"}).payload == {"Reference": "B", "Amount": 1}
    queue.export_results(sent, again := tmp_path / "again.xlsx")
    header, _, corrected = values(again)
    assert (header, corrected[:4], corrected[6]) == ([*TABLE[0], *ADDED], ["B", 1, "Succeeded", None], "008")


def with_merged_cells(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_row("A1", ["Vendor", "Amount"])
        sheet.merge_range("A2:A3", "Acme")
        sheet.write_column("B2", [5, 6])
        sheet.merge_range("A4:B4", "Prices exclude tax")
    return path


SOURCES = {
    "merged cells": lambda save: (with_merged_cells(save("", "a.xlsx")), {}),
    "merged cells in a new workbook": lambda save: (with_merged_cells(save("", "a.xlsx")), {"header": False}),
    "csv": lambda save: (save("Error,Amount\nx,5\nx,5\ny,-1\n"), {}),
    "no header": lambda save: (save("x,5\ny,6\n"), {"header": False}),
    "sheet with no header": lambda save: (write_xlsx(save("", "a.xlsx"), Work=[["x", 5]]), {"header": False}),
    "one column": lambda save: (save("Name\nLind, Eva\n"), {"header": True}),
    "text as xls": lambda save: (save("List\n\n\tPart\tAmount\n\t007\t5\n\t008\t1\n*\t\t6\n", "a.xls", "utf-16"), {}),
    "json": lambda save: (save(json.dumps([{"Amount": 0.1 + 0.2, "parts": [1]}, {"other": True}]), "a.json"), {}),
    "ods": lambda save: (
        write_ods(save("", "a.ods"), ods_row(ods_cell("Due")), ods_row(ods_cell(date(2027, 3, 4)))),
        {},
    ),
}


@pytest.mark.parametrize("make", SOURCES.values(), ids=SOURCES)
def test_results_that_are_sent_back_unchanged_add_nothing(queue, save, tmp_path, make):
    source, options = make(save)
    rows = queue.import_file(source, **options).added
    queue.process(lambda item: {"Amount": 1, "2027": 2})
    for name in ["out.xlsx", "out.csv"] if source.suffix == ".csv" else ["out.xlsx"]:
        queue.export_results(source, out := tmp_path / name, **options)
        assert len(queue.import_file(out, **options).duplicates) == rows
        assert queue.export_results(out, tmp_path / f"again-{name}", **options)["success"] == rows


def test_a_business_may_have_its_own_outcome_columns(queue, save):
    queue.import_file(save("Case,Outcome,Error,Finished,Fee\n1,won,,yes,5\n"))
    assert queue.take().payload["Fee"] == "5"


@pytest.mark.parametrize(
    ("name", "reason"), [("work.xlsx", "itself"), ("out.csv", r"Use \.xlsx"), ("no/out.xlsx", "folder")]
)
def test_a_path_that_cannot_take_the_results_is_refused(queue, tmp_path, name, reason):
    with pytest.raises(InvalidInput, match=reason):
        queue.export_results(write_xlsx(tmp_path / "work.xlsx", Work=TABLE), tmp_path / name)


def test_results_stand_clear_of_merged_cells_and_spare_what_is_beside_the_table(queue, tmp_path):
    with xlsxwriter.Workbook(source := tmp_path / "work.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["Reference", "A", "a remark"])
        sheet.merge_range("B1:C1", "Amount")
        sheet.merge_range("B2:C2", 5)
        sheet.write("E3", "by Ada")
        sheet.set_column("Z:Z", None, None, {"hidden": True})
    sheet = openpyxl.load_workbook(work(queue, source, tmp_path / "out.xlsx", skip=3)).active
    assert (sheet["D2"].value, sheet["E3"].value, sheet.column_dimensions["Z"].hidden) == ("Succeeded", "by Ada", True)


@pytest.mark.on("sqlite", "postgres", "server")
def test_a_paid_row_whose_name_a_spreadsheet_has_changed_is_not_paid_again(tray, queue, save, tmp_path):
    sent = work(queue, save("Reference,Amount\n007,5\n008,-1\n"), tmp_path / "out.csv")
    sent.write_text(sent.read_text().replace("\n00", "\n"))
    with pytest.raises(InvalidInput, match="it is named '7', but its worktray ID is of a row imported as '007'"):
        queue.import_file(sent, again=False)
    sent.write_text(re.sub(r"WT-[\w-]+", "", sent.read_text()))
    with pytest.raises(InvalidInput, match=r"Row 2: its Outcome .*\nRow 3: its Outcome .*\n.*`again=False`"):
        queue.import_file(sent)
    assert queue.import_file(sent, again=False).added == 2
