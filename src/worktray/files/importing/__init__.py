"""Reads a whole file into checked items, before any of them is stored."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import tzinfo
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Annotated

from worktray.files.bad_rows import BadRows, Problems
from worktray.files.cells import Chunk
from worktray.files.importing.item_fields import FieldReader
from worktray.files.importing.names import NamePattern
from worktray.files.importing.spool import Spool
from worktray.files.paths import file_errors, parse_path
from worktray.files.sizes import check_row_count, check_unpacked_size
from worktray.files.tables.body import table_chunks
from worktray.model import limits
from worktray.model.errors import InvalidInput, shown
from worktray.model.parsing.checked import Checked
from worktray.model.parsing.error_texts import error_text
from worktray.model.parsing.fields import Label

__all__ = ["SUFFIXES", "BadRows", "read_items"]

_DELIMITED = (".csv", ".tsv", ".txt")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_JSON = (".json", ".jsonl", ".ndjson")
SUFFIXES = (*_DELIMITED, *_WORKBOOKS, *_JSON)


def _parse_header(value: object) -> bool | int:
    if not isinstance(value, int) or not (value is False or 1 <= value <= limits.IMPORT_ROWS):
        raise InvalidInput(f"{shown(value)} is not True, False or the number of a row, counted from 1.")
    return value


class _Options(Checked, kw_only=True):
    name: Annotated[NamePattern, NamePattern] | None
    batch: Label | None
    sheet: Label | None
    header: Annotated[int, _parse_header] | None
    encoding: Label | None
    day_first: bool | None
    plain: bool


@contextmanager
def read_items(
    path: str | os.PathLike[str],
    *,
    name: str | None = None,
    batch: str | None = None,
    sheet: str | None = None,
    header: bool | int | None = None,
    encoding: str | None = None,
    day_first: bool | None = None,
    plain: bool = False,
    unique_names: bool = True,
    zone: tzinfo | None = None,
    progress: Callable[[int], object] | None = None,
) -> Iterator[Spool]:
    """The file's items, which can be read until the `with` ends. `progress` is told the rows read so far."""
    source = parse_path(path, SUFFIXES)
    options = _Options.parse(
        {
            "name": name,
            "batch": batch,
            "sheet": sheet,
            "header": header,
            "encoding": encoding,
            "day_first": day_first,
            "plain": plain,
        }
    )
    problems = Problems()
    reader = FieldReader(options.name, options.day_first, zone, options.plain, problems)
    with SpooledTemporaryFile(max_size=4 * limits.MIB) as file:
        # A file's name need not be text that can be stored.
        spool = Spool(file, options.batch or error_text(source.name).strip()[: limits.NAME_LENGTH])
        with file_errors("read", source):
            chunks, spool.doubt = _open(source, options, problems)
            for chunk in chunks:
                spool.append(reader.read(chunk))
                check_row_count(len(spool))
                if progress:
                    progress(len(spool))
            spool.settle_repeats(unique_names, problems)
        if problems:
            raise problems.error()
        yield spool


def _open(path: Path, options: _Options, problems: Problems) -> tuple[Iterator[Chunk], str | None]:
    """The rows, and any doubt about their encoding. Each reader is imported only for its own kind of file."""
    suffix, size = path.suffix.lower(), path.stat().st_size
    if not path.is_file():
        raise InvalidInput(f"{path} is not an ordinary file.")
    if not size:
        raise InvalidInput(f"{path} is empty.")
    check_unpacked_size(size)
    if suffix in _WORKBOOKS:
        from worktray.files.formats.workbooks import read_sheet

        return table_chunks(read_sheet(path, options.sheet), options.header, problems), None
    from worktray.files.formats.text import TextFile

    text = TextFile(path, options.encoding)
    if suffix in _DELIMITED:
        from worktray.files.formats.delimited import Delimited

        is_long = text.may_have_too_many(b"\n\r")
        return table_chunks(Delimited(text), options.header, problems, count_first=is_long), text.doubt
    from worktray.files.formats.json_files import json_lines_chunks, json_list_chunks

    return (json_list_chunks if suffix == ".json" else json_lines_chunks)(text, problems), text.doubt
