"""Decides in which column of a table each cell of the results goes."""

from itertools import count, islice
from typing import Any

from worktray.files.cells import filled_positions
from worktray.files.formats.sheets import Sheet
from worktray.files.result_columns import HEADERS, ResultColumns, without_number
from worktray.files.results.outcomes import Outcomes
from worktray.files.sizes import MOST_COLUMNS
from worktray.files.tables.body import Table
from worktray.files.tables.grid import Grid

_SHORTEST_CUT_HEADER = 120  # an Excel table cuts long ones


class Placement:
    """Columns from an earlier export are filled where they stand. New ones go from `start` to before `end`."""

    def __init__(self, grid: Grid, table: Table, earlier: ResultColumns | None, outcomes: Outcomes) -> None:
        self._outcomes = outcomes
        self.header_row = earlier.row if earlier else table.header.number
        """0 if the file has none."""
        found = _earlier_positions(earlier, outcomes.headers) if earlier else {}
        self.new_headers = [header for index, header in enumerate(outcomes.headers) if index not in found]
        self.start = self._first_free(grid, table, has_results=bool(earlier))
        self.end, new = self.start + len(self.new_headers), count(self.start)
        self.positions = [found[index] if index in found else next(new) for index in range(len(outcomes.headers))]

    def cells(self, number: int) -> dict[int, Any]:
        """The cells to write into this row, by position."""
        if number == self.header_row:
            return dict(enumerate(self.new_headers, self.start))
        cells = self._outcomes.cells(number) if number > self.header_row else {}
        return {self.positions[index]: value for index, value in cells.items()}

    def _first_free(self, grid: Grid, table: Table, has_results: bool) -> int:
        """The position after all columns, and after merged cells, which would hide the results."""
        merged = grid.merged_ends(self.header_row) if isinstance(grid, Sheet) else []
        ends = [end for end in merged if end < MOST_COLUMNS // 2]  # not a whole row
        start = max([max(table.columns.values()) + 1, *ends])
        if has_results:  # the owner's remarks may have no header
            remarks = filled_positions(islice(grid, self.header_row - 1, None), range(start, MOST_COLUMNS))
            return max(remarks, default=start - 1) + 1
        passed_over = self._outcomes.passed_over
        rows = (row for number, row in enumerate(grid if passed_over else (), 1) if number in passed_over)
        taken = filled_positions(rows, range(start, MOST_COLUMNS))
        return next(position for position in count(start) if position not in taken)


def _earlier_positions(earlier: ResultColumns, headers: list[str]) -> dict[int, int]:
    """The position of each column that the file has already, by its index in `headers`."""
    found = {index: earlier.ours[header] for index, header in enumerate(HEADERS) if header in earlier.ours}
    keys: dict[str, list[int]] = {}
    for index, header in islice(enumerate(headers), len(HEADERS), None):
        keys.setdefault(header[:_SHORTEST_CUT_HEADER], []).append(index)
    for position, text in earlier.others.items():
        # A CSV file has a quote before a header that looks like a formula.
        spellings = (each[:_SHORTEST_CUT_HEADER] for each in (text, without_number(text), text.removeprefix("'")))
        if indexes := next(filter(None, map(keys.get, spellings)), None):
            found[indexes.pop(0)] = position
    return found
