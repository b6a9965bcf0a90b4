"""Finds the header among the first rows of a table, and names the columns."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, NamedTuple

from worktray.files.bad_rows import bad_row
from worktray.files.cells import cell_texts, header_text, is_blank, is_number_or_date
from worktray.files.sizes import MOST_COLUMNS
from worktray.model import limits
from worktray.model.errors import InvalidInput, shown

Rows = Iterable[Sequence[Any]]
"""Every row from the first, blank ones too. It can be read more than once."""

_ROWS_LOOKED_AT = 30
_MOST_TITLES = 10


class Header(NamedTuple):
    number: int
    """The header's row, or 0 if there is none."""
    cells: Sequence[Any]
    columns: dict[str, int]
    """Each column's position, by its name."""
    width: int


class _Row(NamedTuple):
    number: int
    filled: dict[int, str]
    is_after_gap: bool

    @property
    def values(self) -> dict[int, str]:
        """Those cells that a header would not hold."""
        return {position: text for position, text in self.filled.items() if is_number_or_date(text)}


def read_header(rows: Rows, given: bool | int | None) -> Header:
    top = _top(rows)
    if not top:
        raise InvalidInput("The file is empty: it has no header and no rows.")
    if given is False:
        filled = _filled_positions(rows, range(MOST_COLUMNS))
        positions = range(min(filled, default=0), max(filled, default=0) + 1)
        return Header(0, (), {f"Column{position + 1}": position for position in positions}, positions.stop)
    number = _below_titles(top).number if given is True else given or _find(top)
    cells = next(islice(rows, number - 1, None), ())
    if is_blank(cells):
        raise InvalidInput(f"header: row {number} is empty.")
    return Header(number, cells, _name_columns(rows, number, cells), len(cells))


def _top(rows: Rows) -> list[_Row]:
    top: list[_Row] = []
    for number, cells in islice((row for row in enumerate(rows, 1) if not is_blank(row[1])), _ROWS_LOOKED_AT):
        if len(cells) > MOST_COLUMNS:
            raise bad_row(number, f"it has {len(cells):,} cells, and the limit is {MOST_COLUMNS:,}.")
        filled = {position: text for position, text in enumerate(cell_texts(cells)) if text}
        top.append(_Row(number, filled, bool(top) and number > top[-1].number + 1))
    return top


def _below_titles(top: list[_Row]) -> _Row:
    """The first row that is neither a title nor one of a few notes, such as "Exported by: Ada"."""
    for index, row in enumerate(top):
        above = max((len(note.filled) for note in top[:index]), default=0)
        if above > 2:
            break
        is_widest = len(row.filled) == max(len(other.filled) for other in top) > above
        if row.is_after_gap and is_widest and not row.values:
            return row
    return next((row for row in top[: _MOST_TITLES + 1] if len(row.filled) > 1), top[0])


def _find(top: list[_Row]) -> int:
    header = _below_titles(top)
    above, below = top[: top.index(header)], top[top.index(header) + 1 :]
    if rival := _rival_below(header, below) or _rival_above(header, above, below):
        first, second = sorted((header.number, rival.number))
        raise bad_row(second, f"this row or row {first} may be the header. Pass header={second} or header={first}.")
    for position, text in header.values.items():
        raise bad_row(
            header.number,
            f"column {position + 1} holds {shown(text)}, a number or a date, so this row may be no header. "
            "Pass header=True if it is one, header=False if the file has none, or the header's row number.",
        )
    if len(below) > 2 and _is_units(below[0], header, below[1:]):
        raise bad_row(
            below[0].number, "it seems to hold the columns' units. Delete it, or pass header=True to keep it."
        )
    return header.number


def _is_units(row: _Row, header: _Row, below: list[_Row]) -> bool:
    """It has only short words, and only over columns of numbers."""
    is_short = all(len(text) < 8 for text in row.filled.values())
    if row.values or not is_short or len(row.filled) >= len(header.filled):
        return False
    return all(row.filled.keys() <= other.values.keys() for other in below)


def _rival_below(header: _Row, below: list[_Row]) -> _Row | None:
    """A row of words that has numbers under it, and is wider than the header or stands apart."""
    for index, row in enumerate(below[:-1]):
        is_wider = len(row.filled) > len(header.filled)
        stands_apart = row.is_after_gap and len(row.filled) == len(header.filled) <= 2
        if (is_wider or stands_apart) and not row.values:
            rest = below[index + 1 :]
            if set(row.filled).intersection(*(other.values for other in rest)):
                return row
        if len(row.filled) > 2:
            break
    return None


def _rival_above(header: _Row, above: list[_Row], below: list[_Row]) -> _Row | None:
    """A title that may as well head a single column, whose cells hold a separator."""
    if not above or header.is_after_gap:
        return None
    is_word = " " not in "".join(above[0].filled.values())
    is_ragged = 2 * sum(len(row.filled) == 1 for row in below) >= len(below)
    has_values = any(row.values for row in below)
    if is_ragged:
        return above[0] if is_word or not has_values else None
    return above[0] if not has_values and (len(above) > 2 or (is_word and len(header.filled) == 2)) else None


def _name_columns(rows: Rows, number: int, cells: Sequence[Any]) -> dict[str, int]:
    names = list(map(header_text, cells))
    unnamed = [position for position, name in enumerate(names) if not name]
    for position in _filled_positions(islice(rows, number, None), unnamed):
        names[position] = f"Column{position + 1}"
    columns: dict[str, int] = {}
    for position, name in enumerate(names):
        if "\0" in name or len(name) > limits.TEXT_LENGTH:
            raise bad_row(number, f"column {position + 1} is not a header. Is the file a table of text?")
        if name and columns.setdefault(name, position) != position:
            raise bad_row(
                number,
                f"columns {columns[name] + 1} and {position + 1} both have the header {shown(name)}. "
                "Rename one, or pass header=False if this row is no header.",
            )
    return columns


def _filled_positions(rows: Rows, positions: Iterable[int]) -> set[int]:
    """Those of the positions at which any row has a value."""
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
