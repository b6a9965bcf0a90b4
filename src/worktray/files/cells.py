"""What a cell holds, and the chunks of rows that every reader returns."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from worktray.model.rows import cell_text, cell_texts

CELLS_IN_A_CHUNK = 4096

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_NUMBER_OR_DATE = re.compile(
    rf"[-+(]?[$€£¥]? ?[.,]?\d[\d\s.,:/'+TZ-]*(?:[$€£¥%)]|[ap]m)?"
    rf"|\d\d?[ -]{_MONTH}[ -]\d+|{_MONTH} \d\d?, \d+",
    re.IGNORECASE,
)
_CURRENCY_CODE = re.compile(r"^[A-Z]{3} | [A-Z]{3}$")
_AMOUNT = re.compile(r"(.*?)(?:[.,](\d\d?|\d{4,}))?\D*$", re.DOTALL)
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
    """The cells as worktray 0.1 or a wrong encoding read them, if that differs. Needed to recognize their items."""


def is_blank(row: Sequence[Any]) -> bool:
    return not any(map(cell_text, row))


def filled_cells(row: Sequence[Any]) -> dict[int, str]:
    """The texts of the non-empty cells, by position."""
    return {position: text for position, text in enumerate(cell_texts(row)) if text}


def filled_positions(rows: Iterable[Sequence[Any]], positions: Iterable[int]) -> set[int]:
    """The given positions at which any row has a value."""
    empty = sorted(positions)
    filled: set[int] = set()
    for row in rows if empty else ():
        if empty[0] < len(row) and row[empty[0] :].count("") < len(row) - empty[0]:
            among = (position for position in islice(empty, len(row)) if position < len(row))
            if found := {position for position in among if str(row[position]).strip()}:
                filled |= found
                if not (empty := [position for position in empty if position not in found]):
                    break
    return filled


def is_number_or_date(text: str) -> bool:
    return _NUMBER_OR_DATE.fullmatch(text) is not None


def amount(cell: object) -> float | None:
    """The cell's number, in any country's notation."""
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        return cell
    text = cell_text(cell)
    if len(text) > 40 or not is_number_or_date(text := _CURRENCY_CODE.sub("", text)):
        return None
    whole, fraction = _AMOUNT.findall(text)[0]
    size = float(f"0{''.join(filter(str.isdecimal, whole))}.{fraction or 0}")
    return -size if text[0] in "-(" or text[-1] == "-" else size


def is_ruled_line(text: str) -> bool:
    return _RULED.fullmatch(text) is not None
