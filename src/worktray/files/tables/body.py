"""Turns the rows of a CSV file or a sheet into chunks."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, repeat
from math import isclose
from typing import Any

import msgspec

from worktray.files.bad_rows import Problems
from worktray.files.cells import CELLS_IN_A_CHUNK, Chunk, cell_texts, is_blank, is_number_or_date
from worktray.files.sizes import count_rows
from worktray.files.tables.header import Header, Rows, read_header
from worktray.model import limits
from worktray.model.errors import InvalidInput, shown
from worktray.model.parsing.json_text import parse_json

_encode_lines = msgspec.json.Encoder().encode_lines
_TOTAL = re.compile(r"(?:grand )?(?:totals?|sum|summe|gesamt|итого):?", re.IGNORECASE)
_AMOUNT = re.compile(r"(.*?)(?:[.,](\d\d?|\d{4,}))?\D*")


def table_chunks(
    rows: Rows, given_header: bool | int | None, problems: Problems, *, count_first: bool = False
) -> Iterator[Chunk]:
    """`count_first` is for rows of text that may be too many: counting is far quicker than importing."""
    header = read_header(rows, given_header)
    if count_first:
        count_rows(row for row in islice(rows, header.number, None) if "".join(row).strip())
    body = islice(rows, header.number, None)
    first, last = header.number + 1, None
    while run := list(islice(body, CELLS_IN_A_CHUNK // header.width + 1)):
        numbers: Sequence[int] = range(first, first + len(run))
        first += len(run)
        if not _is_regular(run, header):
            numbers, run = _regular_rows(numbers, run, header, problems)
        if run:
            last = numbers[-1], run[-1]
            yield _chunk(numbers, run, header, problems)
    if last and _is_total(*last, rows, header):
        problems.add(last[0], "it is the total of the rows above it, and no work. Delete it.")


def _is_regular(run: list[Sequence[Any]], header: Header) -> bool:
    """A quick test that nothing needs mending. A row whose first column is filled is not blank."""
    if set(map(len, run)) != {header.width} or header.cells in run:
        return False
    position = next(iter(header.columns.values()))
    return all(cell_texts([row[position] for row in run]))


def _regular_rows(
    numbers: Sequence[int], run: list[Sequence[Any]], header: Header, problems: Problems
) -> tuple[list[int], list[Sequence[Any]]]:
    """Drops blank rows, reports bad ones, and gives the rest the header's width."""
    kept: dict[int, Sequence[Any]] = {}
    width = header.width
    for number, row in zip(numbers, run, strict=True):
        if is_blank(row):
            continue
        if len(row) > width and not is_blank(row[width:]):
            extra = next(filter(None, cell_texts(row[width:])))
            problems.add(
                number,
                f"it has more cells than the header, which has {width}: {shown(extra)} has no column. "
                "Put quotes around a cell that holds the separator.",
            )
        elif row == header.cells:
            problems.add(number, f"it repeats the header in row {header.number}. Delete it.")
        else:
            kept[number] = row if len(row) == width else [*row[:width], *repeat("", width - len(row))]
    return list(kept), list(kept.values())


def _chunk(numbers: Sequence[int], run: list[Sequence[Any]], header: Header, problems: Problems) -> Chunk:
    by_position = list(zip(*run, strict=True))
    values = {name: by_position[at] for name, at in header.columns.items()}
    rows = run if len(values) == header.width else zip(*values.values(), strict=True)
    records = list(map(dict, map(zip, repeat(tuple(values)), rows)))
    encoded = _encode_lines(records)
    # Flat rows can only be too large, hold NUL, or hold NaN, which would be written as null.
    if len(encoded) > limits.JSON_BYTES or b"\\u0000" in encoded or b":null" in encoded:
        for number, record in zip(numbers, records, strict=True):
            try:
                parse_json(record)
            except InvalidInput as error:
                problems.add(number, str(error))
    texts = {name: cell_texts(cells) for name, cells in values.items()}
    return Chunk(numbers, encoded.decode().split("\n")[:-1], texts)


def _is_total(number: int, row: Sequence[Any], rows: Rows, header: Header) -> bool:
    """A last row that says "Total" and has the sum of a column. A robot must not pay that as well."""
    filled = [(position, text) for position, text in enumerate(cell_texts(row)) if text]
    if number - header.number < 3 or not _TOTAL.fullmatch(filled[0][1]):
        return False
    rest = {position: _amount(text) for position, text in filled[1:] if _amount(text)}
    sums = dict.fromkeys(rest, 0.0)
    for above in islice(rows, header.number, number - 1):
        for position, text in enumerate(cell_texts(above)):
            if position in sums:
                sums[position] += _amount(text)
    return any(isclose(sums[position], total, abs_tol=0.011) for position, total in rest.items())


def _amount(text: str) -> float:
    """Roughly, in any country's notation. Text counts as nothing, as it does in a spreadsheet's sum."""
    if len(text) > 40 or not is_number_or_date(text) or not (parts := _AMOUNT.fullmatch(text)):
        return 0.0
    size = float(f"0{''.join(filter(str.isdecimal, parts[1]))}.{parts[2] or 0}")
    return -size if text[0] in "-(" else size
