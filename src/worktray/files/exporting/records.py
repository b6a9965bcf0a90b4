"""Writes the audit trail or a report to a file, whole or not at all."""

import csv
import io
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, zip_longest
from typing import Any

from msgspec.structs import asdict

from worktray.files.exporting import SUFFIXES, write_items
from worktray.files.exporting.cells import EXCEL_CELL_LENGTH, csv_text
from worktray.files.paths import file_errors, parse_path, replacing
from worktray.model.parsing.digits import keeping_digits
from worktray.model.records import AuditEntry, ReportRow
from worktray.protocol.wire import encode
from worktray.support.ranges import numbers_in_words

PathLike = str | os.PathLike[str]


def write_audit(path: PathLike, entries: Iterable[AuditEntry]) -> int:
    """Returns how many entries there were."""

    def cells(entry: AuditEntry) -> dict[str, Any]:
        values = {
            side: encode(found).decode() if (found := getattr(entry, side)) else "" for side in ("before", "after")
        }
        names = ", ".join(f"{number}: {name}" for number, name in entry.names.items())
        return asdict(entry) | values | {"items": numbers_in_words(entry.items), "names": names}

    header = [f"{name} (UTC)" if name == "at" and _is_workbook(path) else name for name in AuditEntry.__struct_fields__]
    return _write(path, entries, header, cells)


def write_report(path: PathLike, rows: Iterable[ReportRow]) -> int:
    return _write(path, rows, ReportRow.__struct_fields__, lambda row: asdict(row) | {"start": row.start.date()})


def _is_workbook(path: PathLike) -> bool:
    return parse_path(path, SUFFIXES).suffix.lower() == ".xlsx"


def _write(
    path: PathLike, records: Iterable[Any], header: Sequence[str], cells: Callable[[Any], dict[str, Any]]
) -> int:
    target, count = parse_path(path, SUFFIXES), 0
    suffix = target.suffix.lower()
    if "json" in suffix:
        return write_items(target, lambda: records)

    def rows() -> Iterator[list[Any]]:
        nonlocal count
        for record in records:
            count += 1
            yield list(cells(record).values())

    with file_errors("write", target), replacing(target) as file, keeping_digits():
        if suffix == ".xlsx":
            from worktray.files.exporting.workbook import write_rows

            write_rows(file, chain([header], chain.from_iterable(map(_within_cells, rows()))))
        else:
            text = io.TextIOWrapper(file, encoding="utf-8-sig", newline="")
            writer = csv.writer(text, delimiter="\t" if suffix == ".tsv" else ",")
            writer.writerows(map(csv_text, row) for row in chain([header], rows()))
            text.detach()
    return count


def _within_cells(row: list[Any]) -> Iterator[Sequence[Any]]:
    """Splits texts that are too long for a cell over several rows."""
    size = EXCEL_CELL_LENGTH // 2  # Excel counts some characters twice
    return zip_longest(
        *(
            [cell[at : at + size] for at in range(0, len(cell), size)] if isinstance(cell, str) else [cell]
            for cell in row
        )
    )
