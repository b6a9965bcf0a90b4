"""The columns that an export of results appends to a table, and how a later import recognizes them."""

import re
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
ASKING = "Waiting for an approval or answer"
REMOVED = "No longer in the queue"
UNKNOWN = "Not imported, or deleted before it was done"
"""Nothing is kept of such an item, so the two cannot be told apart."""
SETTLED, PARTLY_DONE, DIFFERS = ", settled by a person", ", maybe partly done", ", with other values than this row has"

_NUMBERED = re.compile(r" \(\d+\)$")  # in an Excel table, a header that is taken gets a number
_EVERY_OUTCOME = (*OUTCOMES.values(), REMOVED, UNKNOWN)
_MAY_BE_ADDED_AGAIN = {OUTCOMES[Status.FAILED_APPLICATION], OUTCOMES[Status.FAILED_BUSINESS], UNKNOWN}


def find_result_columns(grid: Grid, top: Mapping[int, Mapping[int, str]]) -> tuple[int, int | None]:
    """Returns their header's row and first position, or (0, None). `top` has the first rows' non-empty cells.

    A user's own columns may have the same names, so one of our outcome words must also appear below them.
    """
    for number, filled in top.items():
        for at in reversed(list(filled)):
            if at and all(_NUMBERED.sub("", filled.get(i, "")) == name for i, name in enumerate(HEADERS, at)):
                outcomes = (cell_text(row[at]) for row in islice(grid, number, None) if len(row) > at)
                if any(outcome.startswith(_EVERY_OUTCOME) for outcome in outcomes):
                    return number, at
    return 0, None


def rows_with_an_outcome(grid: Grid, at: int) -> set[int]:
    """The numbers of the rows whose `Outcome`, at this position, says that they must not become new items."""
    outcomes = (cell_text(row[at]).removesuffix(DIFFERS) if len(row) > at else "" for row in grid)
    return {
        number
        for number, outcome in enumerate(outcomes, 1)
        if outcome.startswith(_EVERY_OUTCOME) and outcome not in _MAY_BE_ADDED_AGAIN
    }
