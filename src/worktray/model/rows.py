"""Cell text that is the same in every file format, and the fingerprint by which a queue recognizes a row."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import islice, repeat
from typing import Any
from unicodedata import normalize

import msgspec

from worktray.model.errors import InvalidInput, shown
from worktray.model.parsing.json_text import JsonText

MADE_NAME = "row-"
"""A row with no name is named with this prefix and its content hash."""
FIELD_COLUMNS = {"priority": "Priority", "deadline": "Deadline", "not_before": "Postpone", "tags": "Tags"}

_SECOND_DECIMAL_ZERO = re.compile(r"0\x00(?<=\.\d0\x00)")
# 1,500 and 1.500 are the same number in two countries' notations, or else a thousand times apart.
_AMBIGUOUS_SEPARATOR = re.compile(r"[.,](?=\d{3}(?![\d.,]))")
_HASH_BYTES = 12
_sorted_json = msgspec.json.Encoder(order="sorted", enc_hook=float).encode


def cell_text(value: object) -> str:
    if isinstance(value, str):
        return value.strip()
    if value is None:
        return ""
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"  # the spelling that spreadsheets use in CSV
    if isinstance(value, float):  # includes ExactFloat
        return str(int(value) if value.is_integer() else float(value))
    return str(value) if isinstance(value, int) else _sorted_json(value).decode()


def cell_texts(values: Sequence[Any]) -> list[str]:
    try:
        return list(map(str.strip, values))
    except TypeError:
        return list(map(cell_text, values))


def cells_of(payload: object) -> dict[str, Any]:
    """A payload that is not a dictionary counts as one cell with no header."""
    return payload if isinstance(payload, dict) else {"": payload}


def header_text(value: object) -> str:
    return normalize("NFC", cell_text(value).strip("\ufeff\u200b").strip())


@lru_cache(maxsize=1024)
def folded(header: str) -> str:
    """Normalizes a header's letter case and spacing, for comparing."""
    return " ".join(header_text(header).casefold().split())


def find_column(wanted: str, columns: Iterable[str]) -> str | None:
    """The column with this header, in any letter case."""
    key = folded(wanted)
    found = [column for column in columns if folded(column) == key]
    if len(found) > 1:
        raise InvalidInput(f"the columns {shown(found[0])} and {shown(found[1])} are both {shown(wanted)}.")
    return found[0] if found else None


def fingerprints(texts: Mapping[str, Sequence[str]], rows: int) -> list[str]:
    """A hash of each row, given the cells' texts by column.

    Queues store these hashes. If this function changed, rows imported earlier would be added and paid again. The hash
    ignores what saving a table another way can change: the order and case of the headers, empty cells, and the spelling
    of accents, line breaks and amounts (12.5, 12.50, 12,50). A row with ambiguous separators gets a hash of those too.
    """
    from hashlib import blake2b

    pieces: list[Iterable[str]] = [repeat("", rows)]
    ambiguous_columns = []
    for label, column in sorted((f"{folded(column)}\0", column) for column in texts):
        # NUL ends each cell, since no cell can hold it. A whole column is normalized at once, for speed.
        given, start = texts[column], _normalized(label)
        joined = "\0".join(given) + "\0"
        cells = given if (normalized := _normalized(joined)) == joined else normalized.split("\0")
        if ("." in joined or "," in joined) and _AMBIGUOUS_SEPARATOR.search(joined):
            ambiguous_columns.append(given)
        if all(given):
            pieces += [repeat(start), cells, repeat("\0")]
        else:
            pieces.append([f"{start}{cell}\0" if text else "" for text, cell in zip(given, cells, strict=False)])
    contents = map(str.encode, map("".join, zip(*pieces, strict=False)))
    hashes = [blake2b(content, digest_size=_HASH_BYTES).hexdigest() for content in contents]
    for row, cells in enumerate(zip(*ambiguous_columns, strict=True)):
        if separators := _ambiguous_separators("\0".join(cells)):
            hashes[row] += blake2b(separators.encode(), digest_size=4).hexdigest()
    return hashes


def content_hash(fingerprint: str) -> str:
    """The part of a fingerprint that takes 1,500 and 1.500 for the same."""
    return fingerprint[: 2 * _HASH_BYTES]


def made_name(fingerprint: str) -> str:
    return MADE_NAME + content_hash(fingerprint)


def fingerprint(cells: Mapping[str, Any]) -> str:
    return fingerprints({column: [cell_text(value)] for column, value in cells.items()}, 1)[0]


def differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, tuple[str, str]]:
    """The old and new text of each cell that differs, by its column. A missing cell is an empty one."""
    columns = {folded(column): column for column in (*old, *new)}
    before, after = ({folded(column): cell_text(value) for column, value in row.items()} for row in (old, new))
    pairs = {column: (before.get(key, ""), after.get(key, "")) for key, column in columns.items()}
    return {column: (was, now) for column, (was, now) in pairs.items() if _comparable(was) != _comparable(now)}


def _comparable(text: str) -> tuple[str, str]:
    return _normalized(f"{text}\0"), _ambiguous_separators(text)


def _ambiguous_separators(text: str) -> str:
    return "".join(_AMBIGUOUS_SEPARATOR.findall(text))


def _normalized(text: str) -> str:
    if not text.isascii() or "\r" in text:
        text = normalize("NFC", text).replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
    text = text.replace(",", ".")
    return _SECOND_DECIMAL_ZERO.sub("\0", text).replace(".0\0", "\0") if "." in text else text


def naming_advice(payload: JsonText) -> str:
    """Advice for an error message: how to name rows by this row's columns."""
    columns = [f"{{{column[:40]}}}" for column in islice(cells_of(payload.value()), 8)]
    return f"a `name` pattern that tells the rows apart, made of columns such as {' '.join(columns)}"
