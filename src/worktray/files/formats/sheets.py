"""A sheet's rows as a spreadsheet shows them, whatever the format of its workbook."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any

import msgspec

from worktray.files.cells import filled_cells, is_blank
from worktray.files.sizes import check_row_count, check_unpacked_size
from worktray.files.tables.grid import Grid, NoData, Shown
from worktray.model.errors import InvalidInput, shown

_CELL_BYTES = 32
_SMALL_AREA = 4_000_000
_LARGEST_EXACT = 2**53
_FORMAT_TOKEN = re.compile(r'"([^"]*)"|\\(.)|([-/() +])|(0)|\[[^\]]*\]|[_*].|(.)')
_ZERO_OR_ERROR = re.compile(r"0+|#[A-Z/0]+[!?]?")
_FILLED_DOWN = NoData("only a formula that was filled down")
_UNCALCULATED = "holds a formula that was never calculated. Open the workbook in a spreadsheet program and save it."
_MERGED_NUMBER = "holds a number that is merged with the row above, so it may be for both together. Unmerge the cell."


class Layout:
    """What a scan of a sheet finds before it is loaded. Rows and columns count from 1.

    A sheet is loaded as a full rectangle, with a copy of the text in each cell, so a file of a few kilobytes
    could ask for gigabytes. This refuses such a sheet.
    """

    def __init__(self, name: str, earlier_bytes: int = 0) -> None:
        self.name = name
        self.hidden: set[int] = set()
        self.merged: dict[int, list[tuple[int, int, int]]] = defaultdict(list)
        """The first column, last column and last row of each merged block, by its first row."""
        self.padded: dict[int, dict[int, str]] = defaultdict(dict)
        """The `zero_pattern` of each cell that has one, by row and column."""
        self.uncalculated: dict[int, int] = {}
        """A column in which the row has a formula with no result."""
        self.totals: dict[int, list[int]] = defaultdict(list)
        """The columns of each row that an Excel table declares as its totals."""
        self.formula_rows: dict[int, bool] = {}
        """For each row with a formula, whether it also has a typed value."""
        self._last_typed_row = 0
        self.rows = self.columns = self._filled_rows = self._filled = self._written = 0
        self._copied_bytes = earlier_bytes

    @property
    def added_bytes(self) -> int:
        """The extra memory that loading takes, beyond the size of the file."""
        return (self.rows * self.columns - self._written) * _CELL_BYTES + self._copied_bytes

    def fill(self, row: int, column: int, text_bytes: int, rows: int = 1, columns: int = 1) -> None:
        """Records one stored cell, which stands for a block of `rows` by `columns` that ends at this position."""
        if row > self.rows:
            self.rows = row
            self._filled_rows += rows
            # Checked row by row, since reading to the end of a sheet that is far too large would take minutes.
            check_row_count(self._filled_rows - 1)
            check_unpacked_size(self._copied_bytes)
        if column > self.columns:
            self.columns = column
        self._written += 1
        self._filled += rows * columns
        self._copied_bytes += rows * columns * text_bytes

    def note_origin(self, row: int, is_formula: bool) -> None:
        """Records whether a cell was calculated or typed. Cells must come row by row."""
        if not is_formula:
            self._last_typed_row = row
        if is_formula or row in self.formula_rows:
            self.formula_rows[row] = self._last_typed_row == row

    def check(self) -> None:
        if self.rows * self.columns > max(_SMALL_AREA, 100 * self._filled):
            raise InvalidInput(
                f"Sheet {shown(self.name)} reaches to row {self.rows:,} and column {self.columns:,}, but "
                "is nearly all empty. Delete the stray cells far from the table."
            )
        check_unpacked_size(self.added_bytes)


def zero_pattern(number_format: str) -> str | None:
    """For a format that pads whole numbers with zeros, such as `00000-0000`: its text, with NUL for each digit."""
    pattern = ""
    for *literals, zero, other in _FORMAT_TOKEN.findall(number_format.partition(";")[0]):
        if other:
            return None
        pattern += "\0" if zero else "".join(literals)
    return pattern if pattern.count("\0") > 1 else None


class Sheet(Grid):
    """`cells` gives the rows from the first, and in each the cells from `first_column`, as Python values."""

    def __init__(self, layout: Layout, first_column: int, cells: Callable[[], Iterable[Sequence[Any]]]) -> None:
        super().__init__()
        self.name, self.first_column, self.cells = layout.name, first_column, cells
        self._layout, self.hidden = layout, layout.hidden
        self.faults = {row: (column - first_column, _UNCALCULATED) for row, column in layout.uncalculated.items()}
        self.merged_across = {
            top: [range(left - first_column, right - first_column + 1) for left, right, _ in blocks if right > left]
            for top, blocks in layout.merged.items()
        }

    def merged_ends(self, first_row: int) -> list[int]:
        """The position after each merged block that reaches this row or one below it."""
        blocks = (block for blocks in self._layout.merged.values() for block in blocks)
        return [right - self.first_column + 1 for _, right, bottom in blocks if bottom >= first_row]

    def __iter__(self) -> Iterator[list[Any]]:
        merged, padded = self._layout.merged, self._layout.padded
        from_above: dict[int, tuple[int, Any]] = {}  # the last row and the value of a merged block, by position
        with_inputs: list[Any] = []  # the last row with typed values, if it has formulas too
        for number, cells in enumerate(self.cells(), 1):
            stored = [cell if type(cell) is str and "\r" not in cell else _json_value(cell) for cell in cells]
            row = [cell if type(cell) is str else _with_15_digits(cell) for cell in stored]
            for column, pattern in padded[number].items() if number in padded else ():
                if 0 <= (at := column - self.first_column) < len(row):
                    row[at] = _padded(row[at], pattern)
            if from_above:
                from_above = {at: block for at, block in from_above.items() if block[0] >= number}
                self._fill_down(number, row, from_above)
            for left, _, bottom in merged.get(number, ()):
                if bottom > number and 0 <= (at := left - self.first_column) < len(row):
                    check_unpacked_size(len(str(row[at])) * (min(bottom, self._layout.rows) - number))
                    from_above[at] = bottom, row[at]
            has_inputs = self._layout.formula_rows.get(number)
            if number in self._layout.totals:
                self._mark_totals(number, row)
            elif has_inputs is False and (verdict := _as_filled_down(row, with_inputs)):
                self.no_data[number] = verdict
            if has_inputs is not False:
                with_inputs = row if has_inputs else []
            yield stored if row == stored else Shown(row, stored)

    def _mark_totals(self, number: int, row: list[Any]) -> None:
        """Cells outside the Excel table may belong to another table beside it, so they leave the row in doubt."""
        inside = {column - self.first_column for column in self._layout.totals[number]}
        self.no_data[number] = NoData("a total", is_clear=filled_cells(row).keys() <= inside)

    def _fill_down(self, number: int, row: list[Any], from_above: dict[int, tuple[int, Any]]) -> None:
        if is_blank(row):  # a blank row only makes the merged row above taller
            return
        for at, (_, value) in from_above.items():
            # A shared key, such as an order number, usually stands left of a row's own cells. A merged number to their
            # right may be the sum of the rows.
            if type(value) in (int, float) and any(row[left] != "" and left not in from_above for left in range(at)):
                self.faults[number] = at, _MERGED_NUMBER
            row[at] = value


def _as_filled_down(row: list[Any], with_inputs: list[Any]) -> NoData | None:
    """Judges a row of nothing but formulas. It is work if they fetch it from elsewhere, such as another sheet."""
    filled, above = filled_cells(row), filled_cells(with_inputs)
    results = {at: text for at, text in filled.items() if not _ZERO_OR_ERROR.fullmatch(text)}
    if not results and len(row) > 1:
        return _FILLED_DOWN
    if above.keys() <= filled.keys():
        return None
    # Beside a zero there may be a running number, a balance or a constant.
    if len(results) < len(filled) and all(type(row[at]) is not str or row[at] == with_inputs[at] for at in results):
        return _FILLED_DOWN
    return _FILLED_DOWN._replace(is_clear=False) if 2 * len(filled) <= len(above) else None


def _json_value(cell: Any) -> object:
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() and abs(cell) < 2**63 else cell
    if isinstance(cell, str):
        return cell.replace("\r\n", "\n").replace("\r", "\n")
    if isinstance(cell, date | time | timedelta):
        return msgspec.to_builtins(cell)
    return getattr(cell, "value", cell)  # an error, such as #N/A


def _with_15_digits(number: Any) -> object:
    """Excel shows 15 digits. Those after them are the noise of binary fractions, as in 3.3000000000000003."""
    if type(number) is not float and abs(number) < _LARGEST_EXACT:
        return number
    digits = f"{number:.15g}"
    return int(Decimal(digits)) if (rounded := float(digits)).is_integer() else rounded


def _padded(value: object, pattern: str) -> object:
    if type(value) is not int or value < 0:
        return value
    first, *rest = pattern.split("\0")
    digits = str(value).zfill(len(rest))
    spare = len(digits) - len(rest)
    return first + digits[:spare] + "".join(map(str.__add__, digits[spare:], rest))
