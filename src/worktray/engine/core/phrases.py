"""Shared SQL fragments. Many are written so that the query planner has only one index to choose."""

from collections.abc import Collection, Iterable
from typing import Any

from worktray.model.enums import Status


def no_index(column: str) -> str:
    """Wraps a numeric column in an expression, so that the planner cannot use a plain index on it."""
    return f"{column} + 0"


NUMBER = no_index("number")
"""A row's number, for ORDER BY and ranges. With the bare column, the planner may scan the table to avoid a sort."""
USE_LISTING_INDEX = "number > 0"
"""Always true. A query must include it to use the partial index that lists a queue's items or a workflow's messages."""
ROW_VERSION = "CAST(xmin AS TEXT)"
"""On PostgreSQL, it differs after each change to the row. On SQLite it is null."""

NEVER = "1e18"
"""Stands in for a missing time, which then sorts last on both databases. The indexes spell it the same way."""

ORIGIN = "coalesce(origin, number)"
"""The number of an item's first attempt, which stands for all its attempts."""
DUE = f"coalesce(deadline, {NEVER})"
QUEUE_ORDER = f"priority, {DUE}, {ORIGIN}"
SORTED_IN_QUEUE_ORDER = f"{no_index('priority')}, {DUE}, {ORIGIN}"
"""The same order, for a few rows that another index has found."""
IN_QUEUE = "queue_number = :queue"
IS_NEW = "status = 'new'"
IS_PARKED = "status = 'postponed' AND wake_at IS NULL AND NOT blocked"
IS_ITS_TURN = "has_turn IS NOT FALSE"
"""True also for an item that is in no sequence."""
HAS_OPEN_NEED = "(SELECT 1 FROM needs WHERE dependant = items.number AND met = FALSE LIMIT 1) IS NOT NULL"
COMES_DUE_AT = "(CASE WHEN status = 'postponed' THEN wake_at END)"
"""When a postponed item comes due. A query must include `COMES_DUE_AT > 0` to use the index of such items."""


def numbered(query: str) -> str:
    """Matches the numbers that the query returns. With IN, PostgreSQL could cache a plan that scans the table."""
    return f"number = ANY(ARRAY({query}))"


ATTEMPTS = numbered(
    "SELECT number FROM items WHERE number = ANY(:origins) "
    "UNION ALL SELECT number FROM items WHERE origin = ANY(:origins) AND origin IS NOT NULL"
)


def last_attempts(statuses: Iterable[Status]) -> list[str]:
    """One condition for each status, so that each reads one index range in order of `finished_at`."""
    return [f"status = '{status}' AND retried_as IS NULL" for status in sorted(statuses)]


def unindexed(condition: str) -> str:
    """Wraps the condition so that it only filters rows, and cannot influence the choice of index."""
    hashed = condition.replace("ANY(ARRAY(", "ANY((")  # a subquery is hashed; an array is searched for each row
    return f"coalesce(CASE WHEN {hashed} THEN TRUE END, FALSE)"  # SQLite optimizes a bare CASE away


def any_row(rows: str) -> str:
    """EXISTS, in a form that PostgreSQL cannot answer by first reading the whole table."""
    return f"(SELECT 1 FROM {rows} LIMIT 1) IS NOT NULL"


def naming(item_id: str) -> tuple[str, int | str]:
    """The condition and the value of `:item` for an item's GUID or number."""
    return ("items.number = :item", int(item_id)) if item_id.isdigit() else ("items.id = :item", item_id)


def by_column(item_ids: Collection[str]) -> dict[str, list[Any]]:
    """Groups item ids by their column: `id` for GUIDs, and `number` for numbers."""
    found: dict[str, list[Any]] = {
        "id": [each for each in item_ids if not each.isdigit()],
        "number": [int(each) for each in item_ids if each.isdigit()],
    }
    return {column: keys for column, keys in found.items() if keys}
