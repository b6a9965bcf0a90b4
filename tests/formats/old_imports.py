"""Files that are read better now than worktray 0.1.0 read them, and the tray into which that version imported them.

The tray was made with 0.1.0 on the path, and no other version may make it again:

    python tests/formats/old_imports.py
"""

import sqlite3
import tempfile
from contextlib import closing
from datetime import date, datetime, time
from pathlib import Path

import xlsxwriter
import xlwt

import worktray

TRAY = Path(__file__).with_name("imports_001.db")

TEXTS = {
    "named.csv": "Reference,Amount\nN-1,10\nN-2,20\nN-3,30\nN-4,40\n",
    "unnamed.csv": "Vendor;Amount\nCafé;12,50\nCafé;12,50\nAcme;3\n",
    "stars.txt": "\tPart\tStock\n\t007\t2,50\n\t008\t1,00\n*\t\t3,50\n",
    "drawn.txt": "Open items today\n-----------\n|Part |Sum  |\n-----------\n"
    "|bolt | 1,00|\n|nut  | 2,00|\n-----------\n",
    "typed.csv": '#TYPE Selected.System.IO.FileInfo\n"Name"\n"a.pdf"\n"b.pdf"\n',
    "people.csv": "Full name\nLind, Eva\nOkoro, Ben\nRuiz, Ana\n",
    "digits.json": '[{"Reference": "J-1", "net": 10.10}, {"net": 12345678901234567.89, "parts": [1.50]}]',
}
NUMBERS = [["Postcode", "Card", "Rate"], [(501, "00000"), 1.23456789012345e18, 1.1 + 2.2]]
SHEETS = {
    "padded.xlsx": [["Reference", *NUMBERS[0]], [(42, "000000"), *NUMBERS[1]]],
    "numbers.xlsx": [*NUMBERS, NUMBERS[1]],
    "merged.xlsx": [["Vendor", "Part"], ["Acme", "nut"], ["", "nut"], ["", "pin"], ["Bolt", "pin"]],
    "old.xls": [
        ["Day", "At", "Time", "Took", "Paid", *NUMBERS[0]],
        [
            *((date(2027, 3, 4), "dd.mm.yyyy"), (datetime(2027, 3, 4, 10, 30, 7), "dd.mm.yyyy hh:mm")),
            *((time(9, 15), "hh:mm"), (1.5, "[h]:mm"), True, *NUMBERS[1]),
        ],
    ],
}
NAMES = [*TEXTS, *SHEETS]


def write(folder, name):
    path = Path(folder, name)
    if name in TEXTS:
        path.write_bytes(TEXTS[name].encode())
        return path
    is_old = path.suffix == ".xls"
    book = xlwt.Workbook() if is_old else xlsxwriter.Workbook(path)
    sheet = book.add_sheet("Work") if is_old else book.add_worksheet()
    if name == "merged.xlsx":
        sheet.merge_range("A2:A4", "")
    for row, cells in enumerate(SHEETS[name]):
        for column, cell in enumerate(cells):
            value, code = cell if isinstance(cell, tuple) else (cell, "General")
            style = xlwt.easyxf(num_format_str=code) if is_old else book.add_format({"num_format": code})
            sheet.write(row, column, value, style)
    book.save(str(path)) if is_old else book.close()
    return path


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        with worktray.connect(made := Path(folder, "tray.db"), worker="robot-1") as tray:
            for queue in tray.create_queue("unique"), tray.create_queue("repeating", unique_names=False):
                for name in NAMES:
                    queue.import_file(write(folder, name))
                held = queue.take(name="N-1")
                held.update(payload={"Reference": "N-1", "Amount": "paid"})
                held.succeed()
                held = queue.take(name="N-2")
                held.succeed(payload=held.payload | {"receipt": "R-1"})
                queue.take(name="N-3").fail("no such vendor", business=True)
        with closing(sqlite3.connect(made)) as db:
            assert db.execute("SELECT version FROM worktray_format").fetchall() == [(1,)]
            db.executescript("PRAGMA journal_mode = delete; PRAGMA page_size = 512; VACUUM")  # a small file
        TRAY.write_bytes(made.read_bytes())
