"""Sheets from an .xls file. xlrd loads one sheet at a time, and only the cells that the file has."""

import io
import re
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any

import xlrd  # type: ignore[import-untyped]

from worktray.files.formats.sheets import Layout, Sheet, zero_pattern
from worktray.model.errors import InvalidInput

HAS_PASSWORD = "The workbook has a password. Save a copy without one."

_AFTER_YEAR_9999 = 2_958_466  # in days from 1900. A workbook may count from 1904, which is 1,462 days later.
_DURATION_FORMAT = re.compile(r"\[(h+|m+|s+)\]", re.IGNORECASE)


class XlsBook:
    def __init__(self, path: Path) -> None:
        content = path.read_bytes()
        options = {"formatting_info": True, "on_demand": True, "ragged_rows": True, "logfile": io.StringIO()}
        try:
            self._book = book = xlrd.open_workbook(file_contents=content, **options)
        except xlrd.XLRDError as error:
            # An .xlsx file with a password is wrapped in the container of an .xls file.
            if "encrypted" in str(error) or "EncryptedPackage".encode("utf-16-le") in content:
                raise InvalidInput(HAS_PASSWORD) from None
            raise
        self.names: list[str] = book.sheet_names()
        self._formats = [
            getattr(book.format_map.get(style.format_key), "format_str", "") or "" for style in book.xf_list
        ]

    def load(self, name: str, even_if_hidden: bool) -> Sheet | None:
        sheet, layout = self._book.sheet_by_name(name), Layout(name)
        self._book.unload_sheet(name)  # so that it is freed as soon as it is found to be empty
        if sheet.visibility and not even_if_hidden:
            return None
        patterns, first = list(map(zero_pattern, self._formats)), sheet.ncols
        for row in range(sheet.nrows):
            for column, value in enumerate(sheet.row_values(row)):
                if value != "":
                    layout.fill(row + 1, column + 1, len(value) if isinstance(value, str) else 0)
                    first = min(first, column)
                    if pattern := patterns[sheet.cell_xf_index(row, column)]:
                        layout.padded[row + 1][column + 1] = pattern
        layout.check()
        layout.hidden = {row + 1 for row, about in sheet.rowinfo_map.items() if about.hidden}
        for top, bottom, left, right in sheet.merged_cells:
            layout.merged[top + 1].append((left + 1, right, bottom))

        def cells() -> Iterator[list[Any]]:
            for row in range(layout.rows):
                values = list(map(self._value, sheet.row(row)[first : layout.columns]))
                yield values + [""] * (layout.columns - first - len(values))

        return Sheet(layout, first + 1, cells)

    def _value(self, cell: Any) -> object:
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return bool(cell.value)
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code.get(cell.value, "#N/A")
        if cell.ctype != xlrd.XL_CELL_DATE or not 0 <= cell.value < _AFTER_YEAR_9999 - 1462 * self._book.datemode:
            return cell.value
        if _DURATION_FORMAT.search(self._formats[cell.xf_index]):
            return timedelta(milliseconds=round(cell.value * 86_400_000))
        moment = xlrd.xldate_as_datetime(cell.value, self._book.datemode)
        return moment.time() if cell.value < 1 else moment if cell.value % 1 else moment.date()
