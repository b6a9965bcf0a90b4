"""The raw cells of a CSV file or a sheet, before the header is found."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple


class Shown(list[Any]):
    """A row as it is displayed, where that differs from the `stored` cells, which worktray 0.1 read."""

    __slots__ = ("stored",)

    def __init__(self, cells: Sequence[Any], stored: Sequence[Any]) -> None:
        super().__init__(cells)
        self.stored = stored


def stored(row: Sequence[Any]) -> Sequence[Any]:
    return row.stored if isinstance(row, Shown) else row


def with_width(row: Sequence[Any], width: int) -> Sequence[Any]:
    """The row, truncated or padded with empty cells."""
    if len(row) == width:
        return row
    cells = [*row[:width], *[""] * (width - len(row))]
    return Shown(cells, row.stored) if isinstance(row, Shown) else cells


class NoData(NamedTuple):
    what: str
    is_clear: bool = True
    must_be_last: bool = False
    """The verdict is certain only at the end of a table. If more data follows on the page, this may be data too."""


class Grid(ABC):
    """Rows are numbered from 1 as in a spreadsheet, and cells by their position from 0."""

    def __init__(self) -> None:
        self.hidden: set[int] = set()
        self.merged_across: dict[int, list[range]] = {}
        """The positions that each merged cell covers, by row."""
        self.faults: dict[int, tuple[int, str]] = {}
        """The position of a cell whose value cannot be trusted, and why, by row."""
        self.no_data: dict[int, NoData] = {}
        """The rows that the file itself shows to be no data, such as an Excel table's totals."""

    @abstractmethod
    def __iter__(self) -> Iterator[Sequence[Any]]:
        """Every row from the first, blank ones too. It can be read more than once."""
