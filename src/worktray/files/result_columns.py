"""The columns that an export of results appends to a table, and how a later import recognizes them."""

from collections.abc import Mapping
from itertools import islice

from worktray.files.tables.grid import Grid
from worktray.model.enums import Status
from worktray.model.rows import cell_text

HEADERS = ("Outcome", "Error", "Finished")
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
REMOVED, NOT_IMPORTED = "No longer in the queue", "Not imported"

_EVERY_OUTCOME = (*OUTCOMES.values(), REMOVED, NOT_IMPORTED)


def find_result_columns(grid: Grid, top: Mapping[int, Mapping[int, str]]) -> tuple[int, int | None]:
    """Returns their header's row and first position, or (0, None). `top` has the first rows' non-empty cells.

    A user's own columns may have the same names, so one of our outcome words must also appear below them.
    """
    for number, filled in top.items():
        for at in reversed(list(filled)):
            if at and tuple(map(filled.get, range(at, at + len(HEADERS)))) == HEADERS:
                outcomes = (cell_text(row[at]) for row in islice(grid, number, None) if len(row) > at)
                if any(outcome.startswith(_EVERY_OUTCOME) for outcome in outcomes):
                    return number, at
    return 0, None


def rows_with_an_outcome(grid: Grid, at: int) -> set[int]:
    """The numbers of the rows whose `Outcome`, at this position, says that their work is done or may yet be."""
    failures = (OUTCOMES[Status.FAILED_APPLICATION], OUTCOMES[Status.FAILED_BUSINESS], NOT_IMPORTED)
    others = tuple(outcome for outcome in _EVERY_OUTCOME if outcome not in failures)
    return {number for number, row in enumerate(grid, 1) if len(row) > at and cell_text(row[at]).startswith(others)}
