"""Paging with a limit in bytes as well as rows, so that large values do not need more memory than small ones."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from worktray.engine.core.context import Context
from worktray.engine.core.phrases import NUMBER

PAGE_BYTES = 8_000_000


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
    return within_budget(rows)


def within_budget(sizes: Sequence[tuple[int, int]]) -> list[int]:
    """The leading numbers of these (number, bytes) pairs that fit into a page. The first always fits."""
    bytes_before = accumulate((size for _, size in sizes), initial=0)
    return [number for (number, _), before in zip(sizes, bytes_before, strict=False) if before < PAGE_BYTES]
