"""Finds the header among the first rows of a table, and names the columns."""

from collections.abc import Callable, Collection, Iterable, Sequence, Set
from itertools import dropwhile, islice
from typing import Any, NamedTuple

from worktray.files.cells import filled_cells, filled_positions, is_blank, is_number_or_date, is_ruled_line
from worktray.files.sizes import MOST_COLUMNS
from worktray.files.tables.grid import Grid, stored
from worktray.model import limits
from worktray.model.bad_rows import bad_row
from worktray.model.errors import InvalidInput, shown
from worktray.model.rows import header_text

Rows = Iterable[Sequence[Any]]

_ROWS_LOOKED_AT = 30
_MOST_TITLES = 10
_GROUPED = "it begins a grouped list, with two header lines. Export a flat list, or pass `header={}` and `skip`."


class Header(NamedTuple):
    number: int
    """The header's row number. It is 0 if the data begins in the first row."""
    cells: Sequence[Any]
    """One for each column of the table. They are empty if the table has no header."""
    titles: dict[int, dict[int, str]]
    """The filled cells of each row above it, by the row's number."""
    former_names: list[str] | None = None
    """The columns as worktray 0.1 named them, if that differs."""
    group_line: Set[int] = frozenset()
    """In a grouped list, the positions that each group's heading fills."""

    @property
    def width(self) -> int:
        return len(self.cells)

    @property
    def names(self) -> list[str]:
        return _names(self.cells)


class _Row(NamedTuple):
    number: int
    filled: dict[int, str]
    is_after_gap: bool
    follows_a_line: bool
    """Whether the row above is not blank but was skipped, such as a ruled line."""

    @property
    def values(self) -> dict[int, str]:
        """The cells that hold a number or a date, which a header would not."""
        return {position: text for position, text in self.filled.items() if is_number_or_date(text)}


def read_header(grid: Grid, given: bool | int | None, skip: Collection[int], keep: Collection[int]) -> Header:
    top = _top(grid, lambda number, text: number in skip or is_ruled_line(text) or text.startswith("#TYPE "))
    if not top:
        raise InvalidInput("The file is empty: it has no header and no rows.")
    group_line = _group_line(grid, is_header_given=given is not None and given is not True)
    if given is False:
        return Header(0, [""] * (max(filled_positions(grid, range(MOST_COLUMNS))) + 1), {}, None, group_line)
    is_found = given is None or given is True
    number = _find(top, keep) if given is None else _below_titles(top).number if is_found else given
    *above, cells = islice(grid, number)
    if len(above) + 1 < number or is_blank(cells):
        raise InvalidInput(f"row {number} is empty.", field="header")
    titles = {place: filled for place, row in enumerate(above, 1) if (filled := filled_cells(row))}
    former = stored(cells)
    if is_found or former == cells:
        former = stored(next(islice(grid, _below_titles(_top(map(stored, grid))).number - 1, None)))
    former_names = None if _names(former) == _names(cells) else _names(former)
    return Header(number, cells, titles, former_names, group_line)


def _group_line(grid: Grid, is_header_given: bool) -> Set[int]:
    """A grouped list has a short header line for the groups, a longer one for their rows, and then a group's line."""
    top = dropwhile(lambda row: len(row.filled) < 2 or row.values, _top(grid, lambda _, text: is_ruled_line(text)))
    match list(top):
        case [upper, lower, first, *_] if first.is_after_gap and not (lower.is_after_gap or lower.values):
            if first.filled.keys() == upper.filled.keys() and len(upper.filled) < len(lower.filled):
                if is_header_given:
                    return set(upper.filled)
                raise bad_row(upper.number, _GROUPED.format(lower.number))
    return set()


def _top(rows: Rows, is_passed_over: Callable[[int, str], bool] = lambda number, text: False) -> list[_Row]:
    top: list[_Row] = []
    last_filled = 0
    for number, cells in enumerate(rows, 1):
        if not (filled := filled_cells(cells)):
            continue
        if len(cells) > MOST_COLUMNS:
            raise bad_row(number, f"it has {len(cells):,} cells, and the limit is {MOST_COLUMNS:,}.")
        if not is_passed_over(number, "".join(filled.values())):
            is_after_gap = bool(top) and number > top[-1].number + 1
            top.append(_Row(number, filled, is_after_gap, is_after_gap and last_filled == number - 1))
            if len(top) == _ROWS_LOOKED_AT:
                break
        last_filled = number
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


def _find(top: list[_Row], keep: Collection[int]) -> int:
    header = _below_titles(top)
    above = top[: top.index(header)]
    below = [row for row in top[len(above) + 1 :] if row.filled != header.filled]  # each page may repeat it
    if (
        other := _other_header_below(header, below)
        or _other_header_above(header, above, below)
        or _other_header_in_one_column(top)
    ):
        raise two_headers(*sorted((header.number, other.number)))
    for position, text in header.values.items():
        raise bad_row(
            header.number,
            f"column {position + 1} holds {shown(text)}, a number or a date, so this row may not be a header. "
            f"Pass `header={header.number}` if it is, another row's number, or `header=False` if the file has none.",
        )
    if len(below) > 2 and (units := below[0].number) not in keep and _is_units(below[0], header, below[1:]):
        raise bad_row(
            units, f"it may hold the columns' units. Pass `skip=[{units}]` if so, or `keep=[{units}]` if not."
        )
    return header.number


def two_headers(first: int, second: int) -> InvalidInput:
    return bad_row(second, f"this row or row {first} may be the header. Pass `header={second}` or `header={first}`.")


def _is_units(row: _Row, header: _Row, below: list[_Row]) -> bool:
    """Whether the row looks like a row of units: only short words, and only above columns of numbers."""
    units = {position: text for position, text in row.filled.items() if text.strip("-\N{EN DASH}")}
    if row.values or not 0 < len(units) < len(header.filled) or any(len(text) >= 8 for text in units.values()):
        return False
    return all(units.keys() <= other.values.keys() for other in below)


def _other_header_below(header: _Row, below: list[_Row]) -> _Row | None:
    """Another candidate for the header: a row of words above numbers, wider than the header or after a gap."""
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


def _other_header_above(header: _Row, above: list[_Row], below: list[_Row]) -> _Row | None:
    """Another candidate for the header: a title that could head a single column whose cells hold the separator."""
    if not above or header.is_after_gap:
        return None
    is_word = " " not in "".join(above[0].filled.values())
    is_ragged = 2 * sum(len(row.filled) == 1 for row in below) >= len(below)
    has_values = any(row.values for row in below)
    if is_ragged:
        return above[0] if is_word or not has_values else None
    return above[0] if not has_values and (len(above) > 2 or (is_word and len(header.filled) == 2)) else None


def _other_header_in_one_column(top: list[_Row]) -> _Row | None:
    """Another candidate for the header. With one column, only a blank row under it marks the first as a title."""
    if len(top) < 3 or any(len(row.filled) > 1 for row in top) or not top[1].is_after_gap or top[2].is_after_gap:
        return None
    return None if top[1].follows_a_line or any(map(str.isdigit, "".join(top[1].filled.values()))) else top[1]


def _names(cells: Sequence[Any]) -> list[str]:
    return [header_text(cell) or f"Column{position + 1}" for position, cell in enumerate(cells)]


def name_columns(header: Header, those_filled: Callable[[list[int]], set[int]]) -> dict[str, int]:
    """Each column's position, by its name. One with no header is kept only if `those_filled` returns it."""
    unnamed = [position for position, cell in enumerate(header.cells) if not header_text(cell)]
    filled = those_filled(unnamed)
    if len(unnamed) == header.width:
        filled = set(range(min(filled, default=0), max(filled, default=0) + 1))
    unused, columns = set(unnamed) - filled, dict[str, int]()
    for position, name in enumerate(header.names):
        if "\0" in name or len(name) > limits.TEXT_LENGTH:
            raise bad_row(header.number, f"column {position + 1} is not a header. Is the file a table of text?")
        if position not in unused and columns.setdefault(name, position) != position:
            raise bad_row(
                header.number,
                f"columns {columns[name] + 1} and {position + 1} both have the header {shown(name)}. "
                "Rename one, or pass `header=False` if this row is not a header.",
            )
    return columns
