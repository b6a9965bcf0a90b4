"""Writes Excel workbooks. An export of items that exceeds Excel's limits continues in more sheets or columns."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import date, datetime, time
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any, BinaryIO, Self

import xlsxwriter  # type: ignore[import-untyped]

from worktray.files.exporting.cells import EXCEL_CELL_LENGTH, TIME_FORMAT, is_excel_number
from worktray.files.exporting.table import TIMES, Pages, check_width
from worktray.model.errors import InvalidInput
from worktray.model.items import ItemData

ROWS_IN_A_SHEET = 1_048_575  # and the header

_FIRST_SURE_YEAR = 1901
_COLUMN_WIDTH = 23  # a narrower column shows a time as ####


def write_workbook(file: BinaryIO, items: Iterable[ItemData]) -> None:
    with TemporaryFile() as spool:
        pages = Pages(items, spool, lambda *parts: parts)
        spans = [1] * len(names := pages.names())
        for columns in _columns(pages):
            for position, cells in enumerate(columns):
                long = (cell for cell in cells if isinstance(cell, str) and len(cell) > EXCEL_CELL_LENGTH // 2)
                spans[position] = max([spans[position], *(len(_pieces(cell)) for cell in long)])
        header = [
            f"{name} ({part + 1})" if part else f"{name} (UTC)" if name in TIMES else name
            for name, span in zip(names, spans, strict=True)
            for part in range(span)
        ]
        check_width(len(header))
        if any(len(_pieces(name)) > 1 for name in header):
            raise InvalidInput("A key is longer than an Excel cell can hold. Export to .jsonl.")
        rows = (row for columns in _columns(pages) for row in zip(*columns, strict=True))
        with _Book(file).writing() as book:
            book.start_sheet("Items")
            book.write(0, header, is_header=True)
            for index, row in enumerate(rows):
                sheets_before, place = divmod(index, ROWS_IN_A_SHEET)
                if sheets_before and not place:
                    book.start_sheet(f"Items {sheets_before + 1}")
                    book.write(0, header, is_header=True)
                book.write(place + 1, _spread(row, spans) if len(header) > len(row) else row)


def write_rows(
    file: BinaryIO,
    rows: Iterable[Sequence[Any]],
    *,
    name: str | None = None,
    header: int = 1,
    hidden: Collection[int] = (),
    merged: Mapping[int, list[range]] | None = None,
) -> None:
    """One sheet. Rows count from 1, and `merged` has the positions that each merged cell covers."""
    with _Book(file).writing() as book:
        book.start_sheet(name)
        for index, row in enumerate(rows):
            if index > ROWS_IN_A_SHEET:
                raise InvalidInput(
                    f"A sheet cannot hold more than {ROWS_IN_A_SHEET:,} rows. Write CSV, or split the file."
                )
            if index + 1 in hidden:
                book.sheet.set_row(index, None, None, {"hidden": True})
            for span in merged.get(index + 1, ()) if merged else ():
                with suppress(xlsxwriter.exceptions.OverlappingRange):
                    book.sheet.merge_range(index, max(span.start, 0), index, span[-1], "")
            book.write(index, row, is_header=index + 1 == header)


def _columns(pages: Pages) -> Iterator[list[list[Any]]]:
    for (first, payloads, results, last), more_payloads, more_results in pages:
        empty = [None] * len(first[0])
        yield [*first, *payloads, *[empty] * more_payloads, *results, *[empty] * more_results, *last]


def _pieces(text: str) -> list[str]:
    """Excel counts a character outside the basic plane, such as an emoji, as two."""
    if len(text.encode("utf-16-le")) <= 2 * EXCEL_CELL_LENGTH:
        return [text]
    size = EXCEL_CELL_LENGTH if max(text) <= "\uffff" else EXCEL_CELL_LENGTH // 2
    return [text[start : start + size] for start in range(0, len(text), size)]


def _spread(row: Sequence[Any], spans: list[int]) -> list[Any]:
    spread: list[Any] = []
    for cell, span in zip(row, spans, strict=True):
        pieces = _pieces(cell) if isinstance(cell, str) else [cell]
        spread += pieces + [None] * (span - len(pieces))
    return spread


class _Book:
    """Rows must be written from the top down."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    @contextmanager
    def writing(self) -> Iterator[Self]:
        # Our own folder, because xlsxwriter leaves its temporary files behind if it fails.
        with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            options = {"constant_memory": True, "tmpdir": folder, "use_zip64": True, "remove_timezone": True}
            try:
                with xlsxwriter.Workbook(self._file, options) as self._book:
                    self._bold = self._book.add_format({"bold": True})
                    shown_as = {datetime: TIME_FORMAT, date: "yyyy-mm-dd", time: "hh:mm:ss"}
                    self._formats = {
                        kind: self._book.add_format({"num_format": shown_as[kind], "align": "left"})
                        for kind in shown_as
                    }
                    yield self
            except xlsxwriter.exceptions.FileCreateError as error:  # a full disk, say
                raise OSError(str(error)) from None

    def start_sheet(self, name: str | None) -> None:
        try:
            self.sheet = self._book.add_worksheet(name)
        except xlsxwriter.exceptions.InvalidWorksheetName:  # OpenDocument allows longer names
            self.sheet = self._book.add_worksheet()

    def write(self, row: int, cells: Sequence[Any], is_header: bool = False) -> None:
        sheet, style = self.sheet, self._bold if is_header else None
        if is_header:
            sheet.freeze_panes(row + 1, 0)
            sheet.set_column(0, len(cells) - 1, _COLUMN_WIDTH)
        for position, cell in enumerate(cells):
            if cell is None or cell == "":
                continue
            if isinstance(cell, bool):
                sheet.write_boolean(row, position, cell, style)
            elif is_excel_number(cell):
                sheet.write_number(row, position, cell, style)
            elif type(cell) in self._formats and getattr(cell, "year", _FIRST_SURE_YEAR) >= _FIRST_SURE_YEAR:
                sheet.write_datetime(row, position, cell, self._formats[type(cell)])
            else:
                sheet.write_string(row, position, str(cell), style)
