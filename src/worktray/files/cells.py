"""Predicates on a cell's text, and the chunks of rows that every reader returns."""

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
"""Cells by column, as trimmed text that is the same in every file format."""


class Chunk(NamedTuple):
    """A batch of rows with the same columns: small enough for memory, and large enough to process in bulk."""

    numbers: Sequence[int]
    """Each row's number in the file."""
    payloads: Sequence[str]
    """Each row as checked JSON text."""
    texts: Texts
    former_texts: Texts | None = None
    """The cells as worktray 0.1 read them, if that differs. Needed to recognize the items that it imported."""


def is_blank(row: Sequence[Any]) -> bool:
    return not any(map(cell_text, row))


def filled_cells(row: Sequence[Any]) -> dict[int, str]:
    """The texts of the non-empty cells, by position."""
    return {position: text for position, text in enumerate(cell_texts(row)) if text}


def is_number_or_date(text: str) -> bool:
    return _NUMBER_OR_DATE.fullmatch(text) is not None


def is_ruled_line(text: str) -> bool:
    return _RULED.fullmatch(text) is not None
