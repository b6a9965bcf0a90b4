"""A file that is opened for its rows, whatever its format. Each reader is imported only for its own kind of file."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from worktray.files.cells import Chunk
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
        """JSON has none."""
        self.doubt: str | None = None
        """What a person should check, although every row may be good."""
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
        self.doubt = self._text.doubt
        if suffix not in JSON:
            from worktray.files.formats.delimited import Delimited

            rows = Delimited(self._text, options.header)
            self.table = Table(rows, options)
            if self._text.may_have_too_many(b"\n\r"):  # counting is far quicker than importing
                count_rows(row for row in islice(rows, self.table.header.number, None) if "".join(row).strip())

    def chunks(self, problems: Problems, skipped: dict[int, str]) -> Iterator[Chunk]:
        """The rows of data. `skipped` is told why each other row was passed over. It can be called again."""
        if self.table:
            return self.table.chunks(problems, skipped)
        from worktray.files.formats.json_files import json_chunks

        return json_chunks(self._text, self._options.skip, problems, skipped)
