"""Turns the rows of a CSV file or a sheet into chunks of data."""

from collections.abc import Iterator, Sequence
from itertools import islice, repeat
from typing import Any, NamedTuple

import msgspec

from worktray.files.cells import CELLS_IN_A_CHUNK, Chunk, Texts, filled_cells, filled_positions, is_blank
from worktray.files.options import ASKED_TO_SKIP, ImportOptions, counted_from_first
from worktray.files.tables.grid import Grid, NoData, Shown, stored, with_width
from worktray.files.tables.header import name_columns, read_header
from worktray.files.tables.no_data import HEADER_AGAIN, RowClassifier
from worktray.files.tables.totals import Sums
from worktray.model import limits
from worktray.model.bad_rows import Problems
from worktray.model.errors import InvalidInput, shown
from worktray.model.parsing.json_text import parse_json
from worktray.model.rows import cell_texts

_encode_lines = msgspec.json.Encoder().encode_lines


class _Run(NamedTuple):
    """Some rows of data, each cut or padded to the header's width."""

    numbers: Sequence[int]
    rows: Sequence[Sequence[Any]]
    columns: list[list[str]]


class Table:
    def __init__(self, grid: Grid, options: ImportOptions) -> None:
        self.grid, self._hidden_rows = grid, options.hidden_rows
        self._skip, self._keep = (counted_from_first(rows, self._last_row) for rows in (options.skip, options.keep))
        self.header = read_header(grid, options.header, self._skip, self._keep)
        # A column with no header counts only if a row of data fills it. The star that marks a total does not count.
        data = (row for run in self._runs(Problems(), {}) for row in run.rows)
        self.columns = name_columns(self.header, lambda unnamed: filled_positions(data, unnamed))
        """Each column's position, by its name."""

    def chunks(self, problems: Problems, skipped: dict[int, str]) -> Iterator[Chunk]:
        """Reports bad rows to `problems`, and rows that are not data to `skipped`, with the reason."""
        skipped |= dict.fromkeys(self.header.titles, "it stands above the header")
        names = {position: name for name, position in self.columns.items()}
        for run in self._runs(problems, skipped):
            for number in self.grid.faults.keys() & run.numbers if self.grid.faults else ():
                position, fault = self.grid.faults[number]
                if position < self.header.width:
                    problems.add(number, f"column {shown(names.get(position, position + 1))} {fault}")
            texts = {name: run.columns[position] for name, position in self.columns.items()}
            yield Chunk(run.numbers, self._payloads(run, problems), texts, self._former_texts(run))

    def _last_row(self) -> int:
        return max((number for number, row in enumerate(self.grid, 1) if not is_blank(row)), default=0)

    def _body(self) -> Iterator[Sequence[Any]]:
        return islice(self.grid, self.header.number, None)

    def _runs(self, problems: Problems, skipped: dict[int, str]) -> Iterator[_Run]:
        header, first = self.header, self.header.number + 1
        no_data: set[int] = set()
        left_out = self._skip | (set() if self._hidden_rows else self.grid.hidden)
        classifier = RowClassifier(
            self.grid, header, Sums(enumerate(self._body(), first), no_data, self._skip | self.grid.hidden)
        )
        if_last: dict[int, str] = {}  # rows that were skipped, each with the error to report if more data follows
        body = self._body()
        while rows := list(islice(body, CELLS_IN_A_CHUNK // header.width + 1)):
            numbers = range(first, first := first + len(rows))
            if set(map(len, rows)) == {header.width} and left_out.isdisjoint(numbers) and not if_last:
                run = _run(numbers, rows)
                if self.grid.no_data.keys().isdisjoint(numbers) and classifier.are_clearly_data(run.columns):
                    classifier.accept(numbers[-1], filled_cells(rows[-1]))
                    yield run
                    continue
            kept = {}
            for number, row in zip(numbers, rows, strict=True):
                if not (filled := filled_cells(row)):
                    continue
                verdict = None if number in self._keep else classifier.classify(number, row, filled)
                if verdict:
                    no_data.add(number)
                else:
                    classifier.accept(number, filled)
                if why := self._why_left_out(number):
                    skipped[number] = why
                elif verdict and verdict.is_clear:
                    skipped[number] = f"it is {verdict.what}"
                    if verdict.must_be_last:
                        if_last[number] = _ambiguity_error(number, filled, verdict)
                    elif verdict == HEADER_AGAIN:
                        if_last.clear()
                elif fault := _ambiguity_error(number, filled, verdict) if verdict else self._fault(number, filled):
                    problems.add(number, fault)
                else:
                    kept[number] = with_width(row, header.width)
                    while if_last:
                        problems.add(*if_last.popitem())
            if kept:
                yield _run(list(kept), list(kept.values()))

    def _why_left_out(self, number: int) -> str | None:
        if number in self._skip:
            return ASKED_TO_SKIP
        return "it is hidden" if self._hidden_rows is False and number in self.grid.hidden else None

    def _fault(self, number: int, filled: dict[int, str]) -> str | None:
        if self._hidden_rows is None and number in self.grid.hidden:
            return (
                "it is hidden or filtered out. Pass `hidden_rows=True` to import such rows, "
                "or `hidden_rows=False` to leave them out."
            )
        if extra := next((text for position, text in filled.items() if position >= self.header.width), None):
            return (
                f"it has more cells than the header, which has {self.header.width}: {shown(extra)} has no column. "
                "Put quotes around a cell that holds the separator."
            )
        return None

    def _payloads(self, run: _Run, problems: Problems) -> list[str]:
        rows: Any = run.rows
        if len(self.columns) < self.header.width:
            by_position = list(zip(*rows, strict=True))
            rows = zip(*(by_position[position] for position in self.columns.values()), strict=True)
        records = list(map(dict, map(zip, repeat(tuple(self.columns)), rows)))
        encoded = _encode_lines(records)
        # Fast check: a flat row can only be too large, or hold NUL or NaN (which is encoded as null).
        if len(encoded) > limits.JSON_BYTES or b"\\u0000" in encoded or b":null" in encoded:
            for number, record in zip(run.numbers, records, strict=True):
                try:
                    parse_json(record)
                except InvalidInput as error:
                    problems.add(number, str(error))
        return encoded.decode().split("\n")[:-1]

    def _former_texts(self, run: _Run) -> Texts | None:
        names = self.header.former_names
        if names is None and Shown not in set(map(type, run.rows)):
            return None
        names = names or self.header.names
        rows = [with_width(stored(row), len(names)) for row in run.rows]
        return dict(zip(names, _run(run.numbers, rows).columns, strict=True))


def _ambiguity_error(number: int, filled: dict[int, str], verdict: NoData) -> str:
    first = shown(next(iter(filled.values())))
    return f"{first} may be {verdict.what}. Pass `skip=[{number}]` if so, or `keep=[{number}]` if it is work."


def _run(numbers: Sequence[int], rows: Sequence[Sequence[Any]]) -> _Run:
    return _Run(numbers, rows, list(map(cell_texts, zip(*rows, strict=True))))
