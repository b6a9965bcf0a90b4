"""Opens a file of any supported format, and reads its rows as the queue's earlier imports suggest."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from msgspec import structs

from worktray.files.cells import Chunk, filled_cells, is_number_or_date
from worktray.files.formats.delimited import Delimited
from worktray.files.formats.encodings import Earlier, is_unicode
from worktray.files.formats.json_files import json_chunks
from worktray.files.formats.text import TextFile
from worktray.files.options import ImportOptions
from worktray.files.result_columns import ID, PASSED_OVER, DataOnly, Mark, ResultColumns, find_result_columns
from worktray.files.sizes import check_unpacked_size, count_rows
from worktray.files.tables.body import Table
from worktray.files.tables.grid import Grid, NoData
from worktray.files.target import ImportedTo
from worktray.model import limits
from worktray.model.bad_rows import Problems
from worktray.model.errors import InvalidInput
from worktray.model.imports import ROW_ID, Reading
from worktray.model.parsing.error_texts import error_text

DELIMITED = (".csv", ".tsv", ".txt")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
JSON = (".json", ".jsonl", ".ndjson")
SUFFIXES = (*DELIMITED, *WORKBOOKS, *JSON)


_TOTAL = NoData("a total")
_MOST_LABELS = 1000


def _label(row: Sequence[Any]) -> str:
    """The first cell that is filled, unless it holds a value."""
    first = next(iter(filled_cells(row).values()), "")
    return "" if is_number_or_date(first) else first[: limits.NAME_LENGTH]


def stored_file_name(name: str) -> str:
    """A file's name may hold characters that cannot be stored."""
    return error_text(name).strip()[: limits.NAME_LENGTH]


class Source:
    """With `imported_as`, the name that it had then, each option that is not given is that of the file's import."""

    def __init__(self, path: Path, options: ImportOptions, queue: ImportedTo, imported_as: str | None = None) -> None:
        self.path, self.options, self._recall = path, options, queue.past_imports
        self.grid: Grid | None = None
        self.table: Table | None = None
        """None for a JSON file, like `grid`."""
        self.results: ResultColumns | None = None
        """Set if the file holds results that have come back."""
        self._text: TextFile | None = None
        self._import_of_results: Reading | None = None
        size = path.stat().st_size
        if not path.is_file():
            raise InvalidInput(f"{path} is not an ordinary file.")
        if not size:
            raise InvalidInput(f"{path} is empty.")
        check_unpacked_size(size)
        with path.open("rb") as file:
            self._digest = hashlib.file_digest(file, "sha256").hexdigest()[:32]
        if imported_as:
            self._take_options_of_import(imported_as)
        try:
            self._open()
        except BaseException:
            self.close()
            raise

    @property
    def warning(self) -> str | None:
        """A warning for the user, even if every row is valid."""
        return self._text.warning if self._text else None

    def close(self) -> None:
        if self._text:
            self._text.close()

    def chunks(self, problems: Problems, skipped: dict[int, str]) -> Iterator[Chunk]:
        """The rows of data. Other rows go into `skipped` with the reason. It can be called more than once."""
        if self.table:
            chunks = self.table.chunks(problems, skipped)
        else:
            assert self._text
            chunks = json_chunks(self._text, self.options.skip, problems, skipped)
        if self._text and self._text.encoding.other:
            chunks = map(self._with_misread_letters, chunks)
        return chunks

    def marked_chunks(self, problems: Problems, skipped: dict[int, str]) -> Iterator[tuple[Chunk, list[Mark] | None]]:
        """Each chunk, and in results that have come back, its rows' marks."""
        marks = self.results.marks(self.grid) if self.results and self.grid else None
        for chunk in self.chunks(problems, skipped):
            if marks is None:
                yield chunk, None
            else:  # both go down the file, so each search goes on where the last one ended
                yield chunk, [next(mark for at, mark in marks if at == row) for row in chunk.numbers]

    def reading(self, columns: list[str], named_by: list[str], skipped: dict[int, str]) -> Reading:
        """What the queue remembers of an import of this file."""
        encoding, given = self._text and self._text.encoding, self._text and self._text.given_encoding
        return Reading(
            digest=self._digest,
            columns=columns,
            named_by=named_by,
            totals=self._labels({row for row, why in skipped.items() if why == f"it is {_TOTAL.what}"}),
            encoding=encoding.code_page if encoding else None,
            is_guess=bool(encoding and encoding.is_guess),
            given_encoding=given if given and not is_unicode(given) else None,
            **self.options.to_remember(),
        )

    def _labels(self, numbers: set[int]) -> list[str]:
        rows = (row for number, row in enumerate(self.grid or (), 1) if number in numbers) if numbers else ()
        return list(islice(dict.fromkeys(filter(None, map(_label, rows))), _MOST_LABELS))

    def _take_options_of_import(self, name: str) -> None:
        past = self._recall(digest=self._digest, file=stored_file_name(name), batch=self.options.batch)
        if past.reading:
            self.options = self.options.completed_by(past.reading, same_rows=past.reading.digest == self._digest)
        self.options = structs.replace(self.options, hidden_rows=self.options.hidden_rows is not False)

    def _open(self) -> None:
        suffix = self.path.suffix.lower()
        self.grid = self._sheet() if suffix in WORKBOOKS else None
        if self.grid is None:
            self._text = TextFile(self.path, self.options.encoding, self._earlier_encodings)
            if suffix in JSON:
                return
            self.grid = Delimited(self._text, self.options.header)
        self.results = find_result_columns(self.grid, self._recall_columns)
        self.table = self._returned_table(self.grid, self.results) if self.results else Table(self.grid, self.options)
        if self._text and self._text.may_have_too_many(b"\n\r"):  # counting is far quicker than importing
            count_rows(row for row in islice(self.grid, self.table.header.number, None) if "".join(row).strip())

    def _sheet(self) -> Grid | None:
        """None for text that was saved as .xls."""
        from worktray.files.formats.workbooks import is_workbook, read_sheet

        if self.path.suffix.lower() == ".xls" and not is_workbook(self.path):
            return None
        try:
            return read_sheet(self.path, self.options.sheet)
        except InvalidInput:
            # Of several filled sheets, results that come back are in one that an import has named.
            found = []
            for name in () if self.options.sheet else self._recall().sheets:
                with suppress(InvalidInput):
                    columns = find_result_columns(sheet := read_sheet(self.path, name), lambda _: None)
                    found += [sheet] if columns and ID in columns.ours else []
            if len(found) != 1:
                raise
            self.options = structs.replace(self.options, sheet=found[0].name)
            return found[0]

    def _earlier_encodings(self) -> Earlier:
        with self.path.open("rb") as file:
            first_id = ROW_ID.search(file.read(limits.MIB).decode("latin-1"))
        past = self._recall(digest=self._digest, row_ids=first_id and [first_id[0]])
        return Earlier(past.reading.encoding if past.reading else None, past.given_encoding, past.guessed_encoding)

    def _recall_columns(self, ids: list[str]) -> list[str] | None:
        past = self._recall(row_ids=ids or None)
        self._import_of_results = past.reading
        return past.columns

    def _returned_table(self, grid: Grid, results: ResultColumns) -> Table:
        """The marks say which rows are data. The import's `skip` and `keep` counted the rows of another file."""
        first = self._import_of_results
        self.options = options = self.options.completed_by(first, same_rows=True) if first else self.options
        # With no record of the import, its numbers still hold, but for the row of headers that the export put on top.
        shift = not (results.is_headed or first)
        skip = [] if first and options.skip == first.skip else [row + (shift and row > 0) for row in options.skip or ()]
        keep = [] if first and options.keep == first.keep else [row + (shift and row > 0) for row in options.keep or ()]
        data, totals = DataOnly(grid, results), set(first.totals if first else ())
        for number, mark in results.marks(grid):
            if mark.id or mark.outcome:
                (skip if mark.outcome == PASSED_OVER else keep).append(number)
        if totals:  # `keep` wins over this
            data.no_data.update((number, _TOTAL) for number, row in enumerate(data, 1) if _label(row) in totals)
        header = results.row if results.is_headed else False
        return Table(data, structs.replace(options, header=header, skip=skip, keep=keep))

    def _with_misread_letters(self, chunk: Chunk) -> Chunk:
        assert self._text
        if chunk.former_texts:
            return chunk
        misread = self._text.misread
        texts = {misread(column): misread("\0".join(cells)).split("\0") for column, cells in chunk.texts.items()}
        is_whole = {len(cells) for cells in texts.values()} == {len(chunk.numbers)}
        return chunk._replace(former_texts=texts) if is_whole and texts != chunk.texts else chunk
