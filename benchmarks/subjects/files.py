"""Import, export and scan of many rows. Each runs once, in a new process, whose peak memory is watched."""

import csv
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import xlsxwriter

from benchmarks import work
from benchmarks.harness import DATABASES, Row, benchmark, expect

_PROGRAM = """
import csv, sys, time, worktray
queue, path = worktray.connect(sys.argv[1]).create_queue("rows"), sys.argv[2]
{preparation}
began = time.perf_counter()
count = {call}
print(count, time.perf_counter() - began)
"""
_CALLS = {
    "Import": "queue.import_file(path).added",
    "Export": "queue.export_file(path + '.out.csv')",
    "Scan": "sum(1 for _ in queue.scan())",
}
_SAME_ITEMS = """
items = [{"payload": row, "name": row["Reference"], "batch": "rows.csv"} for row in csv.DictReader(open(path))]
"""
_WORKED = """
queue.import_file(path)
while held := queue.take_many(2000):
    queue.succeed_many(held, [{"receipt": f"R-{item.number}"} for item in held])
"""
_LIBRARY = "from openpyxl import load_workbook"


@benchmark("files", on=DATABASES)
def files(lab, setup):
    """Import, export and scan of 1,000,000 CSV rows, against a tenth of them and against `add_many`"""
    few = lab.count(work.MILLION // 10)
    with lab.folder() as folder:
        path, runs = folder / "rows.csv", {}
        for count in (few, many := 10 * few):
            _write(path, count)
            with lab.database(setup) as url:
                runs[count] = {name: _run(url, path, count, call) for name, call in _CALLS.items()}
        with lab.database(setup) as url:
            added, _ = _run(url, path, many, "queue.add_many(items).added", _SAME_ITEMS)
    yield Row(f"Import of {many:,} rows", "s", {"import": runs[many]["Import"][0], "`add_many`": added}, at_most=2)
    against_scan = {name.lower(): runs[many][name][0] for name in ("Export", "Scan")}
    yield Row(f"Export of {many:,} items to CSV", "s", against_scan, at_most=1.5)
    for name in _CALLS:
        for index, (what, unit, at_most) in enumerate([("time", "s", 11), ("memory", "MB", 2)]):
            figures = {f"{count:,} rows": runs[count][name][index] for count in (many, few)}
            yield Row(f"{name} of {many:,} rows: {what}", unit, figures, at_most=at_most)


@benchmark("results", on=DATABASES)
def results(lab, setup):
    """Results for a workbook of 100,000 rows, against loading and saving it with openpyxl"""
    count = lab.count(work.MILLION // 10)
    with lab.folder() as folder, lab.database(setup) as url:
        with xlsxwriter.Workbook(path := folder / "rows.xlsx") as book:
            sheet = book.add_worksheet()
            for number, row in enumerate(_rows(count)):
                sheet.write_row(number, 0, row)
        figures = {
            "results": _run(url, path, count, "queue.export_results(path, path + '.out.xlsx')['success']", _WORKED)[0],
            "openpyxl": _run(url, path, count, f"load_workbook(path).save(path + '.out.xlsx') or {count}", _LIBRARY)[0],
        }
    yield Row(f"Results for {count:,} rows", "s", figures, at_most=1.5)


def _rows(count):
    yield ["Reference", *work.payload(0)]
    yield from ([f"INV-{number:07}", *work.payload(number).values()] for number in range(count))


def _write(path, count):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(_rows(count))


def _run(url, path, count, call, preparation=""):
    """Its seconds and its peak megabytes."""
    program, peak = _PROGRAM.format(call=call, preparation=preparation), 0
    with psutil.Popen([sys.executable, "-c", program, url, path], stdout=subprocess.PIPE, text=True) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
        expect(process.wait(), 0, f"the exit status of {call}")
        counted, took = process.stdout.read().split()
    expect(int(counted), count, f"rows of {call}")
    return float(took), peak / 1e6
