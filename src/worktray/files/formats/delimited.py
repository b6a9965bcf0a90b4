"""Rows from CSV and TSV."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from worktray.files.cells import is_number_or_date, is_ruled_line
from worktray.files.formats.text import TextFile
from worktray.files.sizes import LONGEST_ROW
from worktray.files.tables.grid import Grid, Shown
from worktray.files.tables.header import two_headers
from worktray.model.bad_rows import bad_row
from worktray.model.errors import InvalidInput, shown

_SAMPLE_LINES = 50
_SAMPLE_LINE_LENGTH = 1000
_SEPARATOR_LINE = re.compile(r'"?sep=([^"\n])"?\s*', re.IGNORECASE)  # Excel's way to declare one
_OTHER_FORMAT = re.compile(r'\s*(?:```|%PDF|<[?!]|<html|<table|\[?\s*\{\s*"|\[\s*\{|PK\x03)', re.IGNORECASE)
_UNDERLINED_COLUMNS = re.compile(r" *-{2,}(?: +-{2,})+\s*")  # as PowerShell and sqlcmd print a table
_QUOTED = re.compile(r'"[^"]*"')


class Delimited(Grid):
    def __init__(self, file: TextFile, header: bool | int | None) -> None:
        super().__init__()
        self.file = file
        head = list(islice(filter(str.strip, file.lines()), _SAMPLE_LINES))
        sample = "".join(line[:_SAMPLE_LINE_LENGTH].rstrip("\n") + "\n" for line in head)
        if _OTHER_FORMAT.match(sample):
            raise InvalidInput(f"The file is not a table of text: it begins with {shown(sample[:20])}.")
        declared = _SEPARATOR_LINE.fullmatch(head[0]) if head else None
        self.declaration = declared[0] if declared else None
        unquoted = _QUOTED.sub("x", sample)
        self.separator = declared[1] if declared else _separator(unquoted.split("\n"))
        if self.separator not in unquoted.partition("\n")[0] and any(map(_UNDERLINED_COLUMNS.fullmatch, head[1:2])):
            raise InvalidInput("The file's columns are only lined up with spaces. Have it saved as CSV.")
        self._is_spaced = not re.search(rf"{re.escape(self.separator)}[^ \n]", unquoted)
        # In a table that is drawn with bars and ruled lines, spaces only line the columns up.
        self._is_drawn = self.separator == "|" and any(map(is_ruled_line, head))
        self._is_one_column = not declared and self._may_be_one_column(unquoted, header)
        if self._is_one_column and header is None:
            raise two_headers(1, 2)
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_ROW))

    def _may_be_one_column(self, unquoted: str, header: bool | int | None) -> bool:
        """Whether this may be one column of values such as `Berg, Anna`, which looks like a title over two columns."""
        first, second, *_ = *islice(self.file.lines(), 2), "", ""
        if self.separator != "," or not self._is_spaced or "," not in unquoted or "," in _QUOTED.sub("x", first):
            return False
        if header is None or header is True:
            has_values = any(is_number_or_date(cell.strip()) for cell in re.split(r"[,\n]", unquoted))
            return bool(first.strip() and second.strip()) and not has_values
        return header == 1

    def __iter__(self) -> Iterator[list[str]]:
        if self._is_one_column:
            return (Shown([", ".join(row)], row) for row in self._rows())
        return ([cell.strip() for cell in row] for row in self._rows()) if self._is_drawn else self._rows()

    def _rows(self) -> Iterator[list[str]]:
        lines = self.file.lines()
        if self.declaration:
            lines = ("\n" if line == self.declaration else line for line in lines)
        # Strict, or else one lost quote would swallow the rest of the file into a cell.
        rows = csv.reader(lines, delimiter=self.separator, skipinitialspace=self._is_spaced, strict=True)
        read = 0
        try:
            for row in rows:
                read += 1
                yield row
        except csv.Error as error:
            raise bad_row(
                read + 1, f"a quoted cell is not closed properly ({error}). Close it, and double each quote inside it."
            ) from None


def _separator(lines: list[str]) -> str:
    """Picks the separator that most lines have. Ties go to the most regular one, then to the rarest in prose."""

    def fit(mark: str) -> tuple[int, int, bool, int]:
        lines_by_marks = Counter(filter(None, (line.count(mark) for line in lines)))
        marks, alike = lines_by_marks.most_common(1)[0] if lines_by_marks else (0, 0)
        return lines_by_marks.total(), alike, (mark in ";\t") == bool(marks) and mark != "|", marks

    return max(",\t;|", key=fit)
