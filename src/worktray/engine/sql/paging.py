"""Pages that are bounded in bytes too, so that a walk over large values needs no more memory than over small."""

from itertools import accumulate
from typing import Any

from worktray.engine.context import Context
from worktray.engine.sql.phrases import NUMBER

_PAGE_BYTES = 8_000_000


def next_numbers(
    ctx: Context, table: str, size: str, condition: str, parameters: dict[str, Any], limit: int = 2000
) -> list[int]:
    """The numbers of the next rows past `:after`. `size` is SQL for the bytes of a row."""
    rows = ctx.db.query(
        f"""
        SELECT number, {size} FROM {table} WHERE {condition} AND {NUMBER} > :after
        ORDER BY {NUMBER} LIMIT {limit}
        """,
        parameters,
    )
    bytes_before = accumulate((row[1] for row in rows), initial=0)
    return [row[0] for row, before in zip(rows, bytes_before, strict=False) if before < _PAGE_BYTES]
