"""Rows from a sheet of an Excel or OpenDocument workbook."""

import zipfile
import zlib
from collections.abc import Iterator
from datetime import date, time, timedelta
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

import msgspec
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from worktray.files.cells import folded, is_blank
from worktray.files.formats.workbook_survey import SheetCheck, survey_workbook
from worktray.model.errors import InvalidInput, shown

_LARGEST_EXACT = 2**63
_DAMAGED = (
    *(CalamineError, ExpatError, zipfile.BadZipFile, zlib.error),
    *(EOFError, LookupError, RuntimeError, ValueError),  # zipfile's and expat's, for a part that is unsound
)


class Sheet:
    """The rows of a sheet, blank ones too, as JSON values. It can be read more than once."""

    def __init__(self, sheet: CalamineSheet) -> None:
        self._sheet, self.name = sheet, sheet.name

    def __iter__(self) -> Iterator[list[Any]]:
        for row in self._sheet.iter_rows(preserve_errors=True):
            yield [cell if type(cell) is str and "\r" not in cell else _plain(cell) for cell in row]


def _plain(cell: object) -> object:
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() and abs(cell) < _LARGEST_EXACT else cell
    if isinstance(cell, str):
        return cell.replace("\r\n", "\n").replace("\r", "\n")
    if isinstance(cell, date | time | timedelta):
        return msgspec.to_builtins(cell)
    return cell.value if isinstance(cell, CellError) else cell


def read_sheet(path: Path, wanted: str | None) -> Sheet:
    try:
        check = survey_workbook(path)
        # From an open file the content decides the format, since an ".xls" is often something else.
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            return _only_filled(book, check) if wanted is None else _load(book, _named(book, wanted), check)
    except PasswordError:
        raise InvalidInput("The workbook has a password. Save a copy without one.") from None
    except _DAMAGED as error:
        raise InvalidInput(
            f"The file is not a workbook, or it is damaged ({str(error)[:200]}). "
            "Open it and save it again as .xlsx or CSV."
        ) from None


def _load(book: CalamineWorkbook, name: str, check: SheetCheck) -> Sheet:
    check(name)
    return Sheet(book.get_sheet_by_name(name, load_merged_cells=False))


def _named(book: CalamineWorkbook, wanted: str) -> str:
    for name in book.sheet_names:
        if folded(name) == folded(wanted):
            return name
    raise InvalidInput(f"sheet: the workbook has no sheet {shown(wanted)}. It has {shown(book.sheet_names)}.")


def _only_filled(book: CalamineWorkbook, check: SheetCheck) -> Sheet:
    names = [
        about.name
        for about in book.sheets_metadata
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible
    ]
    filled = (sheet for name in names if not all(map(is_blank, sheet := _load(book, name, check))))
    chosen = next(filled, None)
    if chosen is None:
        raise InvalidInput("The workbook is empty: no visible sheet has any rows.")
    if next(filled, None):
        raise InvalidInput(
            f"The workbook has several filled sheets, among {', '.join(map(shown, names[:20]))}. "
            f"Choose one with `sheet`, such as sheet={shown(chosen.name)}."
        )
    return chosen
