"""The columns that an export of results appends to a table, and how they are recognized when the file comes back."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from worktray.files.cells import filled_cells
from worktray.files.tables.grid import Grid, Shown
from worktray.model.enums import Status
from worktray.model.imports import ROW_ID
from worktray.model.rows import cell_text, folded

HEADERS = OUTCOME, ERROR, FINISHED, ID = "Outcome", "Error", "Finished", "worktray ID"
"""A column for each key of the results follows them."""
OUTCOMES = {
    Status.NEW: "Waiting",
    Status.IN_PROGRESS: "In progress",
    Status.POSTPONED: "Postponed",
    Status.SUCCESS: "Succeeded",
    Status.FAILED_APPLICATION: "Application failure",
    Status.FAILED_BUSINESS: "Business failure",
    Status.ABANDONED: "Outcome unknown",
}
ASKING = "Waiting for an approval or answer"
REMOVED = "No longer in the queue"
NAME_TAKEN = "Name taken by an item that this token cannot see"
UNKNOWN = "Not imported, or deleted before it was done"
"""Nothing is kept under such an item's name, so the two cannot be told apart."""
PASSED_OVER = "Passed over by the import"
SETTLED, PARTLY_DONE, DIFFERS = ", settled by a person", ", maybe partly done", ", with other values than this row has"

_EVERY_OUTCOME = (*OUTCOMES.values(), ASKING, REMOVED, NAME_TAKEN, UNKNOWN, PASSED_OVER)
_OUR_WORDS = re.compile(f"({'|'.join(_EVERY_OUTCOME)})({SETTLED}|{PARTLY_DONE})?({DIFFERS})?")
_FAILURES = (OUTCOMES[Status.FAILED_APPLICATION], OUTCOMES[Status.FAILED_BUSINESS])
_NUMBERED = re.compile(r" \(\d+\)$")  # in an Excel table, a header that is taken gets a number
_ROWS_LOOKED_AT = 100
_IDS_ASKED_ABOUT = 20


class Mark(NamedTuple):
    """What an export wrote beside a row."""

    id: str | None
    outcome: str

    @property
    def has_failed(self) -> bool:
        """Whether its item failed with nothing done."""
        return self.outcome.removesuffix(DIFFERS) in _FAILURES

    @property
    def is_done_or_waits(self) -> bool:
        is_ours = self.outcome.startswith(_EVERY_OUTCOME)
        return is_ours and not self.has_failed and self.outcome not in (UNKNOWN, PASSED_OVER)


class ResultColumns(NamedTuple):
    row: int
    """The number of their header's row."""
    ours: dict[str, int]
    """The position of each of `HEADERS` that the file still has."""
    data: set[int]
    others: dict[int, str]
    """The headers of the results' keys and of the owner's own remarks, by position."""
    is_headed: bool
    """Whether the data has headers too."""

    def marks(self, grid: Grid) -> Iterator[tuple[int, Mark]]:
        """Each row's number and mark, below the header."""
        id_at, outcome_at = self.ours.get(ID), self.ours.get(OUTCOME)
        for number, row in enumerate(islice(grid, self.row, None), self.row + 1):
            given = ROW_ID.search(_text_at(row, id_at).upper())
            yield number, Mark(given and given[0], _text_at(row, outcome_at))


def find_result_columns(
    grid: Grid, imported_columns: Callable[[list[str]], Collection[str] | None]
) -> ResultColumns | None:
    """Finds them in a file that has `worktray ID`, or our words under `Outcome`.

    `imported_columns` gets some of the file's ids, and returns the columns that its import had, if they are known.
    """
    filled_rows = ((number, filled) for number, row in enumerate(grid, 1) if (filled := filled_cells(row)))
    for number, headers in islice(filled_rows, _ROWS_LOOKED_AT):
        keys = {at: folded(without_number(text)) for at, text in headers.items() if len(text) < 20}
        places = {header: [at for at, key in keys.items() if key == folded(header)] for header in HEADERS}
        if not places[ID]:
            is_whole = bool(places[ERROR] and places[FINISHED])
            places[OUTCOME] = [at for at in places[OUTCOME] if _has_our_words(grid, number, at, is_whole)]
        if places[ID] or places[OUTCOME]:
            texts = (_text_at(row, places[ID][0]) for row in islice(grid, number, None)) if places[ID] else ()
            ids = list(islice(filter(ROW_ID.fullmatch, texts), _IDS_ASKED_ABOUT))
            return _sort_columns(number, headers, places, imported_columns(ids))
    return None


def without_number(header: str) -> str:
    return _NUMBERED.sub("", header)


def _has_our_words(grid: Grid, header_row: int, at: int, is_one_enough: bool) -> bool:
    """A business's own outcomes may include `Postponed` by chance, but not for half of its rows."""
    texts = filter(None, (_text_at(row, at) for row in islice(grid, header_row, None)))
    are_ours = Counter(bool(_OUR_WORDS.fullmatch(text)) for text in texts)
    return are_ours[True] >= (1 if is_one_enough else max(are_ours[False], 1))


def _sort_columns(
    row: int, headers: dict[int, str], places: dict[str, list[int]], imported: Collection[str] | None
) -> ResultColumns | None:
    unseen, data = Counter(map(folded, imported or ())), set()
    for at, header in headers.items():
        if unseen[folded(header)] and at not in places[ID]:
            unseen[folded(header)] -= 1
            data.add(at)
    places = {header: [at for at in each if at not in data] for header, each in places.items()}
    if not (places[ID] or places[OUTCOME]):
        return None
    # Of two columns with one header, the file's own stands left of our Outcome, and a result's key right of our ID.
    outcomes = [at for at in places[OUTCOME] if at < min(places[ID], default=at + 1)][-1:] or places[OUTCOME]
    start, ours = (outcomes or [0])[0], {}
    for header, each in places.items():
        moved_left = each[-1:] if imported is not None or header == ID else []
        if found := [at for at in each if at >= start] or moved_left:
            ours[header] = found[0]
    data |= set(range(min(ours.values())))
    if not data:  # ours were moved to the front, and nothing is known of the import
        data = set(range(max(headers) + 1)) - set(ours.values())
    others = {at: header for at, header in headers.items() if at not in data and at not in ours.values()}
    return ResultColumns(row, ours, data, others, is_headed=not data.isdisjoint(headers))


def _text_at(row: Sequence[Any], at: int | None) -> str:
    return cell_text(row[at]) if at is not None and at < len(row) else ""


class DataOnly(Grid):
    """A file of results as it was before the export: the cells that are not data are empty."""

    def __init__(self, grid: Grid, columns: ResultColumns) -> None:
        self._grid, self._width = grid, max(columns.data, default=0) + 1
        self._emptied = [at for at in range(self._width) if at not in columns.data]
        # A sheet fills these in while it is read, so they are shared and not copied.
        self.hidden, self.merged_across = grid.hidden, grid.merged_across
        self.faults, self.no_data = grid.faults, grid.no_data

    def __iter__(self) -> Iterator[Sequence[Any]]:
        for row in self._grid:
            yield Shown(self._data(row), self._data(row.stored)) if isinstance(row, Shown) else self._data(row)

    def _data(self, row: Sequence[Any]) -> list[Any]:
        cells = [*row[: self._width], *[""] * (self._width - len(row))]
        for at in self._emptied:
            cells[at] = ""
        return cells
