"""Opens a file of any supported format, and reads its rows."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from worktray.files.cells import Chunk
from worktray.files.formats.delimited import Delimited
from worktray.files.formats.json_files import json_chunks
from worktray.files.formats.text import TextFile
from worktray.files.options import ImportOptions
from worktray.files.sizes import check_unpacked_size, count_rows
from worktray.files.tables.body import Table
from worktray.model.bad_rows import Problems
from worktray.model.errors import InvalidInput

DELIMITED = (".csv", ".tsv", ".txt")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
JSON = (".json", ".jsonl", ".ndjson")
SUFFIXES = (*DELIMITED, *WORKBOOKS, *JSON)


class Source:
    def __init__(self, path: Path, options: ImportOptions) -> None:
        self.path, self._options = path, options
        self.table: Table | None = None
        """None for a JSON file."""
        self._text: TextFile | None = None
        self.warning: str | None = None
        """A warning for the user, even if every row is valid."""
        suffix, size = path.suffix.lower(), path.stat().st_size
        if not path.is_file():
            raise InvalidInput(f"{path} is not an ordinary file.")
        if not size:
            raise InvalidInput(f"{path} is empty.")
        check_unpacked_size(size)
        if suffix in WORKBOOKS:
            from worktray.files.formats.workbooks import is_workbook, read_sheet

            if suffix != ".xls" or is_workbook(path):
                self.table = Table(read_sheet(path, options.sheet), options)
                return
        self._text = TextFile(path, options.encoding)
        self.warning = self._text.warning
        try:
            self.table = None if suffix in JSON else _table_of_text(self._text, options)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        if self._text:
            self._text.close()

    def chunks(self, problems: Problems, skipped: dict[int, str]) -> Iterator[Chunk]:
        """The rows of data. Other rows go into `skipped` with the reason. It can be called more than once."""
        if self.table:
            return self.table.chunks(problems, skipped)
        assert self._text
        return json_chunks(self._text, self._options.skip, problems, skipped)


def _table_of_text(text: TextFile, options: ImportOptions) -> Table:
    rows = Delimited(text, options.header)
    table = Table(rows, options)
    if text.may_have_too_many(b"\n\r"):  # counting is far quicker than importing
        count_rows(row for row in islice(rows, table.header.number, None) if "".join(row).strip())
    return table
