"""Writes a copy of a file, with the outcome of each row's item beside the row."""

import csv
import io
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from datetime import date, time, tzinfo
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from worktray.files.exporting.cells import csv_text
from worktray.files.exporting.workbook import write_rows
from worktray.files.formats.delimited import Delimited
from worktray.files.formats.sheets import Sheet
from worktray.files.options import ASKED_TO_SKIP, ImportOptions
from worktray.files.paths import file_errors, parse_path, replacing
from worktray.files.results.in_xlsx import append_columns, is_xlsx
from worktray.files.results.outcomes import Outcomes
from worktray.files.results.placement import Placement
from worktray.files.source import DELIMITED, SUFFIXES, Source
from worktray.files.tables.grid import Grid
from worktray.files.target import ImportedTo
from worktray.model.bad_rows import Problems
from worktray.model.errors import InvalidInput
from worktray.model.parsing.json_text import decode
from worktray.model.rows import cell_text, cells_of


def results_suffix(source: str | os.PathLike[str]) -> str:
    """The source's own suffix, if results can be written in its format."""
    suffix = Path(source).suffix
    return suffix if suffix.lower() in (*DELIMITED, ".xlsx", ".xlsm") else ".xlsx"


def check_paths(source: object, path: object) -> tuple[Path, Path]:
    given, target = parse_path(source, SUFFIXES), parse_path(path, SUFFIXES)
    own = results_suffix(given).lower()
    allowed = (*DELIMITED, ".xlsx") if own in DELIMITED else (own,)
    if target.suffix.lower() not in allowed:
        raise InvalidInput(f"The results of {given.name} cannot go into {target.name}. Use {', '.join(allowed)}.")
    with file_errors("read", given):
        if target.exists() and target.samefile(given):
            raise InvalidInput(f"The results would overwrite {given.name} itself. Give them another name.")
    if not target.absolute().parent.is_dir():
        raise InvalidInput(f"Cannot write {target}: there is no folder {target.parent}.") from FileNotFoundError()
    return given, target


def write_results(
    source: object,
    path: object,
    options: ImportOptions,
    queue: ImportedTo,
    *,
    file_name: str | None = None,
    zone: tzinfo | None = None,
) -> Outcomes:
    """`file_name` is the original name, if `source` is a copy. Times are in `zone`, by default the local one."""
    (given, target), problems, skipped = check_paths(source, path), Problems(), dict[int, str]()
    with ExitStack() as stack:
        with file_errors("read", given):
            opened = stack.enter_context(closing(Source(given, options, queue, imported_as=file_name or given.name)))
            outcomes = Outcomes(opened.marked_chunks(problems, skipped), opened.options, queue, zone)
        if problems:
            raise problems.error("No results were written")
        hidden = opened.grid.hidden if opened.grid and not opened.options.hidden_rows else ()
        outcomes.passed_over = {row for row, why in skipped.items() if why == ASKED_TO_SKIP or row in hidden}
        with file_errors("write", target), replacing(target) as file:
            _write(file, target.suffix.lower(), opened, outcomes)
    return outcomes


def _write(file: BinaryIO, suffix: str, source: Source, outcomes: Outcomes) -> None:
    grid, table = source.grid, source.table
    if grid is None or table is None:
        write_rows(file, _json_rows(source, outcomes))
        return
    placement = Placement(grid, table, source.results, outcomes)
    if isinstance(grid, Delimited) and suffix in DELIMITED:
        _write_delimited(file, grid, placement)
    elif isinstance(grid, Sheet) and placement.header_row and is_xlsx(source.path):
        append_columns(source.path, file, grid, placement)
    elif suffix == ".xlsx":
        _write_new_workbook(file, grid, placement)
    else:
        raise InvalidInput(f"Results cannot be written into {source.path.name}. Save it as .xlsx, with a header.")


def _rows(
    rows: Iterable[Sequence[Any]], placement: Placement, as_cell: Callable[[Any], Any] = lambda value: value
) -> Iterator[Sequence[Any]]:
    """Each row with its results. A file with no header gets a row for ours, by which an import tells them from data."""
    for number, row in enumerate(rows if placement.header_row else chain([[]], rows), 1 if placement.header_row else 0):
        if cells := placement.cells(number):
            row = [*row, *[""] * (placement.end - len(row))]
            for position, value in cells.items():
                row[position] = as_cell(value)
        yield row


def _write_delimited(file: BinaryIO, grid: Delimited, placement: Placement) -> None:
    encoding, line_end = grid.file.encoding_and_line_end()
    try:
        _write_lines(file, grid, placement, encoding, line_end)
    except UnicodeEncodeError:  # a result has a letter that the source's code page lacks
        file.seek(0)
        file.truncate()
        _write_lines(file, grid, placement, "utf-8-sig", line_end)


def _write_lines(file: BinaryIO, grid: Delimited, placement: Placement, encoding: str, line_end: str) -> None:
    text = io.TextIOWrapper(file, encoding=encoding, newline="")
    try:
        writer = csv.writer(text, delimiter=grid.separator, lineterminator=line_end)
        if grid.declaration:
            text.write(grid.declaration.rstrip("\n") + line_end)
        for index, row in enumerate(_rows(grid, placement, csv_text)):
            is_declaration = grid.declaration and not row and index == (0 if placement.header_row else 1)
            if not is_declaration:
                writer.writerow(row)
    finally:
        text.detach()


def _write_new_workbook(file: BinaryIO, grid: Grid, placement: Placement) -> None:
    rows = iter(grid)
    if isinstance(grid, Sheet):  # its rows hold dates as text
        rows = (
            [raw if isinstance(raw, date | time) else cell for raw, cell in zip(cells, row, strict=True)]
            for cells, row in zip(grid.cells(), grid, strict=True)
        )
    shift = 0 if placement.header_row else 1
    write_rows(
        file,
        _rows(rows, placement),
        name=getattr(grid, "name", None),
        header=placement.header_row + shift,
        hidden={number + shift for number in grid.hidden},
        merged={number + shift: spans for number, spans in grid.merged_across.items()},
    )


def _json_rows(source: Source, outcomes: Outcomes) -> Iterator[list[Any]]:
    yield [*outcomes.own_columns, *outcomes.headers]
    for chunk in source.chunks(Problems(), {}):
        for number, payload in zip(chunk.numbers, chunk.payloads, strict=True):
            cells = map(cells_of(decode(payload)).get, outcomes.own_columns)
            yield [*map(_as_cell, cells), *map(outcomes.cells(number).get, range(len(outcomes.headers)))]


def _as_cell(value: object) -> object:
    """A value that a cell cannot hold exactly is written as the text from which an import recognizes it."""
    is_too_fine = isinstance(value, float) and float(f"{value:.15g}") != value
    return cell_text(value) if is_too_fine or isinstance(value, dict | list) else value
