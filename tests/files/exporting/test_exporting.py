import csv
import json
import zipfile
from datetime import UTC, datetime

import pytest
from python_calamine import load_workbook

from worktray.files.exporting import workbook, write_items
from worktray.model.enums import Priority, Status
from worktray.model.errors import InvalidInput, Unavailable
from worktray.model.items import ItemData

FORMULAS = ["=1+1", "+1", "-2+3", "@SUM(A1)", "\t=1", " =1"]


def item(payload=None, **fields):
    usual = {
        "id": "8b1c",
        "number": 1,
        "queue": "invoices",
        "priority": Priority.HIGH,
        "status": Status.SUCCESS,
        "tags": [],
        "payload": payload,
        "attempt": 1,
        "created_at": datetime(2027, 3, 4, 10, 30, tzinfo=UTC),
        "blocked": False,
        "settled": False,
        "draft": False,
    }
    return ItemData(**dict.fromkeys(ItemData.__struct_fields__) | usual | fields)


def exported(path, *items):
    """The rows that a spreadsheet would show, from all sheets."""
    assert write_items(path, lambda: iter(items)) == len(items)
    if path.suffix == ".csv":
        with path.open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))
    with load_workbook(path) as book:
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False).to_python() for name in book.sheet_names]
    return [dict(zip(header, row, strict=True)) for header, *rows in sheets for row in rows]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_each_key_of_a_payload_or_result_has_a_column(tmp_path, suffix):
    first, second, third = exported(
        tmp_path / f"out{suffix}",
        item({"name": "Zoë", "lines": [1, {"a": None}]}, name="INV-1", tags=["eu", "vip"]),
        item({"late": "two\nlines"}, result={"name": "R-77"}),
        item("just text", result=["x"]),
    )
    assert (first["name"], first["payload.name"], first["payload.late"]) == ("INV-1", "Zoë", "")
    assert (first["payload.lines"], first["tags"], first["status"]) == ('[1,{"a":null}]', "eu;vip", "success")
    assert (second["payload.late"], second["result.name"]) == ("two\nlines", "R-77")
    assert (third["payload"], third["result"]) == ("just text", '["x"]')


def test_csv_opens_in_excel_with_no_formula(tmp_path):
    path = tmp_path / "out.csv"
    rows = exported(path, *(item(text, name=text) for text in FORMULAS), item(-5))
    assert [row["payload"] for row in rows] == [*(f"'{text}" for text in FORMULAS), "-5"]
    assert (rows[0]["name"], rows[0]["created_at"]) == ("'=1+1", "2027-03-04T10:30:00Z")
    assert path.read_bytes().startswith(b"\xef\xbb\xbfnumber,")


def test_text_stays_text_in_a_workbook(tmp_path):
    path = tmp_path / "out.xlsx"
    texts = [*FORMULAS, "{=1}", "007", "https://example.com", "<r><t>x</t></r>", "_x0041_", "\x01"]
    assert [row["payload"] for row in exported(path, *map(item, texts))] == texts
    with zipfile.ZipFile(path) as archive:
        assert b"<f" not in archive.read("xl/worksheets/sheet1.xml")


def test_a_workbook_keeps_types_and_every_digit_of_an_integer(tmp_path):
    (row,) = exported(tmp_path / "out.xlsx", item({"a": 10**15 - 1, "b": -(10**30) - 1, "c": 0.1, "d": True}))
    assert [row[f"payload.{key}"] for key in "abc"] == [10**15 - 1, str(-(10**30) - 1), 0.1]
    assert row["payload.d"] is True
    assert row["created_at (UTC)"] == datetime(2027, 3, 4, 10, 30)


@pytest.mark.parametrize("letter", ["x", "😀"])
def test_text_too_long_for_a_cell_goes_on_in_the_next(tmp_path, letter):
    short, long = exported(tmp_path / "out.xlsx", item("a", error="b"), item(letter * 40_000, error="c"))
    parts = [text for column, text in long.items() if column.startswith("payload")]
    assert "".join(parts) == letter * 40_000
    assert all(len(part.encode("utf-16-le")) <= 2 * 32_767 for part in parts)
    assert (short["payload (2)"], short["error"], long["error"]) == ("", "b", "c")


def test_rows_too_many_for_a_sheet_go_on_in_the_next(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "ROWS_IN_A_SHEET", 2)
    path = tmp_path / "out.xlsx"
    assert [row["payload"] for row in exported(path, *map(item, range(5)))] == [0, 1, 2, 3, 4]
    with load_workbook(path) as book:
        assert book.sheet_names == ["Items", "Items 2", "Items 3"]


@pytest.mark.parametrize("keys", [list(map(str, range(16_380))), ["k" * 40_000]], ids=["many", "long"])
def test_keys_that_no_sheet_can_hold_are_refused(tmp_path, keys):
    with pytest.raises(InvalidInput, match="jsonl"):
        exported(tmp_path / "out.xlsx", item(dict.fromkeys(keys)))


@pytest.mark.parametrize("count", [0, 1, 2500])
def test_json_holds_the_items_unchanged(tmp_path, count):
    payload, told = {"z": 10**30, "a": "=1"}, []
    write_items(tmp_path / "out.json", lambda: iter([item(payload)] * count), progress=told.append)
    write_items(tmp_path / "out.jsonl", lambda: iter([item(payload)] * count))
    listed = json.loads((tmp_path / "out.json").read_bytes())
    assert listed == list(map(json.loads, (tmp_path / "out.jsonl").read_bytes().splitlines()))
    assert [entry["payload"] for entry in listed] == [payload] * count
    assert told[-1] == count


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".json", ".jsonl"])
def test_a_failed_export_leaves_the_old_file_and_nothing_else(save, tmp_path, suffix):
    def scan():
        yield item("first")
        raise Unavailable("The database is gone.")

    path = save("old", f"out{suffix}")
    with pytest.raises(Unavailable):
        write_items(path, scan)
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"old")


@pytest.mark.parametrize("name", ["out.pdf", "missing/out.csv", "plain.csv/out.csv"])
def test_a_path_that_cannot_be_written_is_named(save, tmp_path, name):
    save("a file", "plain.csv")
    with pytest.raises(InvalidInput, match=r"out\."):
        write_items(tmp_path / name, lambda: iter([]))


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_keys_that_come_up_late_leave_earlier_rows_in_their_columns(tmp_path, suffix):
    early = [item({"a": 'say "hi", twice'}, error="early")] * 450
    rows = exported(tmp_path / f"out{suffix}", *early, item({"b": "x"}, result={"r": "y"}, error="late"))
    picked = [(row["payload.a"], row["payload.b"], row["result.r"], row["error"]) for row in rows]
    assert picked == [('say "hi", twice', "", "", "early")] * 450 + [("", "x", "y", "late")]


def test_a_key_is_no_formula_and_breaks_no_column(tmp_path):
    (row,) = exported(tmp_path / "out.csv", item({'a,"b"\n': 1, "flag": True}))
    assert (row['payload.a,"b"\n'], row["payload.flag"], row["blocked"]) == ("1", "TRUE", "FALSE")
