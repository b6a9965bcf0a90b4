"""Writes items to a file, whole or not at all."""

import os
from collections.abc import Callable, Iterable, Iterator
from typing import BinaryIO, TypeVar

from worktray.files.exporting.delimited import write_delimited
from worktray.files.paths import file_errors, parse_path, replacing
from worktray.model.items import ItemData
from worktray.model.parsing.digits import keeping_digits
from worktray.protocol.wire import encode

SUFFIXES = (".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".ndjson")

_PROGRESS_STEP = 1000
_T = TypeVar("_T")


def write_items(
    path: str | os.PathLike[str],
    scan: Callable[[], Iterable[ItemData]],
    *,
    progress: Callable[[int], object] | None = None,
) -> int:
    """Returns how many items `scan` gave. `progress` is called with the count so far."""
    target = parse_path(path, SUFFIXES)
    suffix = target.suffix.lower()
    counter = _Counter(progress)
    with file_errors("write", target), replacing(target) as file, keeping_digits():
        items = counter.count(scan())
        if suffix == ".json":
            _write_json_list(file, items)
        elif suffix in (".jsonl", ".ndjson"):
            file.writelines(encode(item) + b"\n" for item in items)
        elif suffix == ".xlsx":
            from worktray.files.exporting.workbook import write_workbook

            write_workbook(file, items)
        else:
            write_delimited(file, items, "\t" if suffix == ".tsv" else ",")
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


def _write_json_list(file: BinaryIO, items: Iterable[ItemData]) -> None:
    file.write(b"[")
    file.writelines((b",\n" if index else b"\n") + encode(item) for index, item in enumerate(items))
    file.write(b"\n]\n")
