"""What a cell looks like, and the chunks of rows that every reader gives."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from worktray.model.rows import cell_text, cell_texts

CELLS_IN_A_CHUNK = 4096

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_NUMBER_OR_DATE = re.compile(
    rf"[-+(]?[$€£¥]? ?[.,]?\d[\d\s.,:/'+TZ-]*(?:[$€£¥%)]|[ap]m)?"
    rf"|\d\d?[ -]{_MONTH}[ -]\d+|{_MONTH} \d\d?, \d+",
    re.IGNORECASE,
)
_RULED = re.compile(r"(?=.*?[-=_*~\u2500-\u257f]{3})[-=_*~\u2500-\u257f+|:\s]+")

Texts = Mapping[str, Sequence[str]]
"""Cells by column, as trimmed text that is alike in every format."""


class Chunk(NamedTuple):
    """Rows that have the same columns: few enough for memory, and enough to be worked in bulk."""

    numbers: Sequence[int]
    """Each row's number in the file."""
    payloads: Sequence[str]
    """Each row as checked JSON text."""
    texts: Texts
    former_texts: Texts | None = None
    """The cells as worktray 0.1 read them, if that differs. Queues know its items by those."""


def is_blank(row: Sequence[Any]) -> bool:
    return not any(map(cell_text, row))


def filled_cells(row: Sequence[Any]) -> dict[int, str]:
    """The texts by position."""
    return {position: text for position, text in enumerate(cell_texts(row)) if text}


def is_number_or_date(text: str) -> bool:
    return _NUMBER_OR_DATE.fullmatch(text) is not None


def is_ruled_line(text: str) -> bool:
    return _RULED.fullmatch(text) is not None
