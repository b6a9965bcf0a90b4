"""Writes a copy of a file, with the outcome of each row's item beside the row."""

import csv
import io
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from datetime import date, time
from pathlib import Path
from typing import Any, BinaryIO

from msgspec import structs

from worktray.files.exporting.cells import csv_text
from worktray.files.exporting.workbook import write_rows
from worktray.files.formats.delimited import Delimited
from worktray.files.formats.sheets import Sheet
from worktray.files.options import ImportOptions
from worktray.files.paths import file_errors, parse_path, replacing
from worktray.files.results.in_xlsx import append_columns, is_xlsx
from worktray.files.results.outcomes import Ask, Outcomes
from worktray.files.sizes import MOST_COLUMNS
from worktray.files.source import DELIMITED, SUFFIXES, Source
from worktray.files.tables.body import Table
from worktray.files.tables.grid import with_width
from worktray.model.bad_rows import Problems
from worktray.model.enums import Status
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
    source: object, path: object, options: ImportOptions, ask: Ask, unique_names: bool
) -> dict[Status, int]:
    """Returns how many rows have an item in each status."""
    (given, target), problems = check_paths(source, path), Problems()
    options = structs.replace(options, hidden_rows=options.hidden_rows is not False)
    with ExitStack() as stack:
        with file_errors("read", given):
            opened = stack.enter_context(closing(Source(given, options)))
            outcomes = Outcomes(opened.chunks(problems, {}), options, ask, unique_names)
        if problems:
            raise problems.error("No results were written")
        with file_errors("write", target), replacing(target) as file:
            _write(file, target.suffix.lower(), opened, outcomes)
    return outcomes.counts


def _write(file: BinaryIO, suffix: str, source: Source, outcomes: Outcomes) -> None:
    table = source.table
    if table is None:
        write_rows(file, _json_rows(source, outcomes))
    elif isinstance(table.grid, Delimited) and suffix in DELIMITED:
        _write_delimited(file, table.grid, table, outcomes)
    elif isinstance(table.grid, Sheet) and table.header.number and is_xlsx(source.path):
        append_columns(source.path, file, table.grid, table.header, _width(table), outcomes)
    elif suffix == ".xlsx":
        _write_new_workbook(file, table, outcomes)
    else:
        raise InvalidInput(f"Results cannot be written into {source.path.name}. Save it as .xlsx, with a header.")


def _width(table: Table) -> int:
    """The position where the results begin: after all columns and merged cells, which would hide them."""
    merged = table.grid.merged_ends(table.header.number) if isinstance(table.grid, Sheet) else []
    ends = [end for end in merged if end < MOST_COLUMNS // 2]  # not a whole row
    return table.header.results_at or max([max(table.columns.values()) + 1, *ends])


def _rows(table: Table, rows: Iterator[Sequence[Any]], outcomes: Outcomes) -> Iterator[tuple[Sequence[Any], list[Any]]]:
    """Each row's own cells, and those to append."""
    header, width = table.header, _width(table)
    if not header.number:  # without this row, an import could not tell the results from the data
        yield [""] * width, outcomes.headers
    for number, row in enumerate(rows, 1):
        if appended := outcomes.headers if number == header.number else outcomes.cells(number):
            yield with_width(row, width), appended
        else:
            yield row[: header.results_at] if number > header.number else row, []


def _write_delimited(file: BinaryIO, grid: Delimited, table: Table, outcomes: Outcomes) -> None:
    encoding, line_end = grid.file.encoding_and_line_end()
    try:
        _write_lines(file, grid, table, outcomes, encoding, line_end)
    except UnicodeEncodeError:  # a result has a letter that the source's code page lacks
        file.seek(0)
        file.truncate()
        _write_lines(file, grid, table, outcomes, "utf-8-sig", line_end)


def _write_lines(
    file: BinaryIO, grid: Delimited, table: Table, outcomes: Outcomes, encoding: str, line_end: str
) -> None:
    text = io.TextIOWrapper(file, encoding=encoding, newline="")
    try:
        writer, rows = csv.writer(text, delimiter=grid.separator, lineterminator=line_end), iter(grid)
        if grid.declaration:
            text.write(grid.declaration.rstrip("\n") + line_end)
        for index, (own, appended) in enumerate(_rows(table, rows, outcomes)):
            is_declaration = grid.declaration and not own and index == (0 if table.header.number else 1)
            if not is_declaration:
                padding = [""] * (len(outcomes.headers) - len(appended)) if appended else []
                writer.writerow([*own, *map(csv_text, appended), *padding])
    finally:
        text.detach()


def _write_new_workbook(file: BinaryIO, table: Table, outcomes: Outcomes) -> None:
    grid, rows = table.grid, iter(table.grid)
    if isinstance(grid, Sheet):  # its rows hold dates as text
        rows = (
            [raw if isinstance(raw, date | time) else cell for raw, cell in zip(cells, row, strict=True)]
            for cells, row in zip(grid.cells(), grid, strict=True)
        )
    shift = 0 if table.header.number else 1
    write_rows(
        file,
        ([*own, *appended] for own, appended in _rows(table, rows, outcomes)),
        name=getattr(grid, "name", None),
        header=table.header.number + shift,
        hidden={number + shift for number in grid.hidden},
        merged={number + shift: spans for number, spans in grid.merged_across.items()},
    )


def _json_rows(source: Source, outcomes: Outcomes) -> Iterator[list[Any]]:
    yield [*outcomes.own_columns, *outcomes.headers]
    for chunk in source.chunks(Problems(), {}):
        for number, payload in zip(chunk.numbers, chunk.payloads, strict=True):
            cells = map(cells_of(decode(payload)).get, outcomes.own_columns)
            yield [*map(_as_cell, cells), *outcomes.cells(number)]


def _as_cell(value: object) -> object:
    """A value that a cell cannot hold exactly is written as the text from which an import recognizes it."""
    is_too_fine = isinstance(value, float) and float(f"{value:.15g}") != value
    return cell_text(value) if is_too_fine or isinstance(value, dict | list) else value
