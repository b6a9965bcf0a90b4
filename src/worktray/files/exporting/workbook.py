"""Writes a table as an Excel workbook. What is past one of Excel's limits goes on elsewhere."""

from collections.abc import Iterable
from datetime import datetime
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import xlsxwriter  # type: ignore[import-untyped]

from worktray.files.exporting.table import EXCEL_CELL_LENGTH, ExportTable, check_width
from worktray.model.errors import InvalidInput

ROWS_IN_A_SHEET = 1_048_575  # and the header

_LARGEST_EXACT = 10**15  # Excel keeps fifteen digits
_FIRST_SURE_YEAR = 1901


def write_workbook(file: BinaryIO, table: ExportTable, rows: Iterable[list[Any]]) -> None:
    spans = _spans(table)
    header = [
        f"{column} ({part + 1})" if part else column
        for column, span in zip(table.columns, spans, strict=True)
        for part in range(span)
    ]
    check_width(len(header))
    if any(len(_pieces(column)) > 1 for column in header):
        raise InvalidInput("A key is longer than an Excel cell can hold. Export to .jsonl.")
    # The writer's own temporary files are left behind if it fails.
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        options = {"constant_memory": True, "tmpdir": folder, "use_zip64": True, "remove_timezone": True}
        try:
            with xlsxwriter.Workbook(file, options) as book:
                sheets = _Sheets(book, header)
                for row in rows:
                    sheets.append(_spread(row, spans) if len(header) > len(row) else row)
        except xlsxwriter.exceptions.FileCreateError as error:  # a full disk, say
            raise OSError(str(error)) from None


def _pieces(text: str) -> list[str]:
    """Excel counts a character outside the basic plane, such as an emoji, as two."""
    if len(text.encode("utf-16-le")) <= 2 * EXCEL_CELL_LENGTH:
        return [text]
    size = EXCEL_CELL_LENGTH if max(text) <= "\uffff" else EXCEL_CELL_LENGTH // 2
    return [text[start : start + size] for start in range(0, len(text), size)]


def _spans(table: ExportTable) -> list[int]:
    """How many cells each column's longest text needs."""
    spans = [1] * len(table.columns)
    for row in table.rows() if table.may_have_long_cells else ():
        for position, cell in enumerate(row):
            if isinstance(cell, str):
                spans[position] = max(spans[position], len(_pieces(cell)))
    return spans


def _spread(row: list[Any], spans: list[int]) -> list[Any]:
    spread: list[Any] = []
    for cell, span in zip(row, spans, strict=True):
        pieces = _pieces(cell) if isinstance(cell, str) else [cell]
        spread += pieces + [None] * (span - len(pieces))
    return spread


class _Sheets:
    """Rows go to one sheet until it is full, then to the next."""

    def __init__(self, book: Any, header: list[str]) -> None:
        self._book, self._header = book, header
        self._bold = book.add_format({"bold": True})
        self._time = book.add_format({"num_format": 'yyyy-mm-dd hh:mm:ss "UTC"'})
        self._start_sheet()

    def _start_sheet(self) -> None:
        number = len(self._book.worksheets()) + 1
        self._sheet = self._book.add_worksheet("Items" if number == 1 else f"Items {number}")
        self._sheet.freeze_panes(1, 0)
        self._sheet.set_column(0, len(self._header) - 1, 23)  # a narrower column shows a time as ####
        self._row = 0
        for position, column in enumerate(self._header):
            self._sheet.write_string(0, position, column, self._bold)

    def append(self, cells: list[Any]) -> None:
        if self._row == ROWS_IN_A_SHEET:
            self._start_sheet()
        self._row += 1
        sheet, row = self._sheet, self._row
        for position, cell in enumerate(cells):
            if cell is None or cell == "":
                continue
            if isinstance(cell, bool):
                sheet.write_boolean(row, position, cell)
            elif isinstance(cell, float) or (isinstance(cell, int) and abs(cell) < _LARGEST_EXACT):
                sheet.write_number(row, position, cell)
            elif isinstance(cell, datetime) and cell.year >= _FIRST_SURE_YEAR:
                sheet.write_datetime(row, position, cell, self._time)
            else:
                sheet.write_string(row, position, str(cell))
