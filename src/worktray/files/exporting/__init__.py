"""Writes items to a file, whole or not at all."""

import csv
import io
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryFile
from typing import BinaryIO, TypeVar

from msgspec import to_builtins

from worktray.files.exporting.table import ExportTable
from worktray.files.paths import file_errors, parse_path
from worktray.model.items import ItemData
from worktray.model.wire import encode

SUFFIXES = (".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".ndjson")

_FORMULA_MARKS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")  # Excel takes the full-width ones too
_PROGRESS_STEP = 1000
_T = TypeVar("_T")


def write_items(
    path: str | os.PathLike[str],
    scan: Callable[[], Iterable[ItemData]],
    *,
    progress: Callable[[int], object] | None = None,
) -> int:
    """Returns how many items `scan` gave. `progress` is told how many are written so far."""
    target = parse_path(path, SUFFIXES)
    suffix = target.suffix.lower()
    counter = _Counter(progress)
    with file_errors("write", target), _replacing(target) as file:
        if suffix == ".json":
            _write_json_list(file, counter.count(scan()))
        elif suffix in (".jsonl", ".ndjson"):
            file.writelines(encode(item) + b"\n" for item in counter.count(scan()))
        else:
            # The columns are known only after the last item, and a second scan might find other items.
            with TemporaryFile() as spool:
                table = ExportTable(scan(), spool)
                rows = counter.count(table.rows())
                if suffix == ".xlsx":
                    from worktray.files.exporting.workbook import write_workbook

                    write_workbook(file, table, rows)
                else:
                    _write_delimited(file, table.columns, rows, "\t" if suffix == ".tsv" else ",")
    return counter.total


class _Counter:
    def __init__(self, progress: Callable[[int], object] | None) -> None:
        self._progress = progress or (lambda _: None)
        self.total = 0

    def count(self, things: Iterable[_T]) -> Iterator[_T]:
        for thing in things:
            yield thing
            self.total += 1
            if not self.total % _PROGRESS_STEP:
                self._progress(self.total)
        self._progress(self.total)


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is whole."""
    target = Path(os.path.realpath(path))
    unfinished = target.with_name(f".{token_hex(8)}.part")
    try:
        with unfinished.open("xb") as file:
            if target.is_file():
                shutil.copymode(target, unfinished)
            yield file
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(target)
    finally:
        unfinished.unlink(missing_ok=True)


def _write_json_list(file: BinaryIO, items: Iterable[ItemData]) -> None:
    file.write(b"[")
    file.writelines((b",\n" if index else b"\n") + encode(item) for index, item in enumerate(items))
    file.write(b"\n]\n")


def _write_delimited(file: BinaryIO, columns: list[str], rows: Iterable[list[object]], separator: str) -> None:
    # Without the byte order mark, Excel would read UTF-8 as the local code page.
    text = io.TextIOWrapper(file, encoding="utf-8-sig", newline="")
    try:
        writer = csv.writer(text, delimiter=separator)
        writer.writerow(columns)
        writer.writerows([cell if cell is None else _csv_cell(cell) for cell in row] for row in rows)
    finally:
        text.detach()


def _csv_cell(value: object) -> object:
    if isinstance(value, str):
        return f"'{value}" if value.lstrip().startswith(_FORMULA_MARKS) else value
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    return to_builtins(value) if isinstance(value, datetime) else value
