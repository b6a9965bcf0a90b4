import csv
import json
from pathlib import Path

import pytest
from openpyxl import load_workbook

from tests.support.items import add_with_status


def test_the_audit_trail_is_shown_pruned_and_blanked(cli, queue):
    item = queue.add({"amount": 15_000})
    cli("update", item.number, "--set", 'payload={"amount": 1500.10}', "--note", "a typo")
    assert "payload.amount: 15000 -> 1500.10  a typo" in cli("audit", "--item", item.number, "--since", "1h").out
    assert "payload.amount: 15000 -> 1500.10" in cli("history", item.number).out
    cli("delete", item.number, "--note", "not ours")
    assert [entry["note"] for entry in cli.json("audit", "--action", "updated,deleted")] == ["a typo", "not ours"]

    assert cli.json("audit-blank", item.id) == {"blanked": 2}
    assert "1500" not in cli("audit").out
    assert cli.json("audit-prune", "0s")["removed"] >= 4
    assert [entry["action"] for entry in cli.json("audit")] == ["audit pruned"]


@pytest.mark.on("sqlite")
def test_the_audit_trail_is_written_whole_and_as_text(cli, queue):
    queue.add_many([{}] * 3)
    queue.update_all({"payload": (long := "é" * 40_000)}, note="=1+1")
    for name in ("audit.csv", "audit.xlsx", "audit.jsonl"):
        assert cli.json("audit", "--action", "updated", "--out", name) == {"exported": 1}

    (row,) = csv.DictReader(Path("audit.csv").read_text("utf-8-sig").splitlines())
    assert (row["items"], row["note"], json.loads(row["after"])) == ("1 to 3", "'=1+1", {"payload": long})
    columns = {cells[0].value: cells[1:] for cells in load_workbook("audit.xlsx").active.columns}
    assert (columns["note"][0].value, columns["note"][0].data_type) == ("=1+1", "s")
    assert "".join(cell.value for cell in columns["after"]) == row["after"]
    assert json.loads(Path("audit.jsonl").read_bytes())["items"] == [1, 2, 3]


def test_a_report_is_shown_and_written(cli, queue):
    cli("queue", "set", "invoices", "--minutes-saved", "90")
    add_with_status(queue, "success")
    header, line = cli("report", "--by", "month", "--queue", "invoices", "--time-zone", "Asia/Tokyo").out.splitlines()
    assert (header.endswith("hours saved"), line.split()[-1], line.split()[1][-3:]) == (True, "1.5", "-01")

    cli("report", "--out", "report.xlsx")

    names, cells = load_workbook("report.xlsx").active.values
    row = dict(zip(names, cells, strict=True))
    assert (row["success"], row["hours_saved"], row["start"].weekday()) == (1, 1.5, 0)
