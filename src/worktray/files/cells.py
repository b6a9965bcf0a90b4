"""Cells as text that is alike in every format, and the chunks of rows that every reader gives."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec

from worktray.model.errors import InvalidInput, shown

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_NUMBER_OR_DATE = re.compile(
    rf"[-+(]?[$€£¥]? ?[.,]?\d[\d\s.,:/'+TZ-]*(?:[$€£¥%)]|[ap]m)?"
    rf"|\d\d?[ -]{_MONTH}[ -]\d+|{_MONTH} \d\d?, \d+",
    re.IGNORECASE,
)
_sorted_json = msgspec.json.Encoder(order="sorted").encode


def cell_text(value: object) -> str:
    if isinstance(value, str):
        return value.strip()
    if value is None:
        return ""
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"  # as a spreadsheet saves it in CSV
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value) if isinstance(value, int | float) else _sorted_json(value).decode()


def cell_texts(values: Sequence[Any]) -> list[str]:
    try:
        return list(map(str.strip, values))
    except TypeError:
        return list(map(cell_text, values))


def is_blank(row: Sequence[Any]) -> bool:
    return not any(map(cell_text, row))


def is_number_or_date(text: str) -> bool:
    return _NUMBER_OR_DATE.fullmatch(text) is not None


def header_text(value: object) -> str:
    return unicodedata.normalize("NFC", cell_text(value).strip("\ufeff\u200b").strip())


def folded(header: str) -> str:
    """A header without its letter case and spacing."""
    return " ".join(header_text(header).casefold().split())


def find_column(wanted: str, columns: Iterable[str]) -> str | None:
    """The column with this header, in any letter case."""
    key = folded(wanted)
    found = [column for column in columns if folded(column) == key]
    if len(found) > 1:
        raise InvalidInput(f"the columns {shown(found[0])} and {shown(found[1])} are both {shown(wanted)}.")
    return found[0] if found else None


CELLS_IN_A_CHUNK = 4096


class Chunk(NamedTuple):
    """Rows that have the same columns."""

    numbers: Sequence[int]
    """Each row's number in the file."""
    payloads: Sequence[str]
    """Each row as checked JSON text."""
    texts: Mapping[str, Sequence[str]]
    """The cells by column, as trimmed text that is alike in every format."""
