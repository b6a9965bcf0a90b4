"""Rows from CSV and TSV."""

import csv
import re
from collections.abc import Iterator
from itertools import islice

import clevercsv

from worktray.files.bad_rows import bad_row
from worktray.files.formats.text import TextFile
from worktray.files.sizes import LONGEST_ROW
from worktray.model.errors import InvalidInput, shown

_SAMPLE_LINES = 50
_SAMPLE_LINE_LENGTH = 1000
_SEPARATOR_LINE = re.compile(r'"?sep=([^"\n])"?\s*', re.IGNORECASE)  # Excel's way to declare one
_OTHER_FORMAT = re.compile(r'\s*(?:```|%PDF|<[?!]|<html|<table|\[?\s*\{\s*"|\[\s*\{|PK\x03)', re.IGNORECASE)
_QUOTED = re.compile(r'"[^"]*"')


class Delimited:
    """The rows of a file, blank ones too. It can be read more than once."""

    def __init__(self, file: TextFile) -> None:
        self._file = file
        head = list(islice(filter(str.strip, file.lines()), _SAMPLE_LINES))
        sample = "".join(line[:_SAMPLE_LINE_LENGTH].rstrip("\n") + "\n" for line in head)
        if _OTHER_FORMAT.match(sample):
            raise InvalidInput(f"The file is not a table of text: it begins with {shown(sample[:20])}.")
        declared = _SEPARATOR_LINE.fullmatch(head[0]) if head else None
        self._declaration = declared[0] if declared else None
        self._separator = declared[1] if declared else _sniff(sample)
        self._is_spaced = not re.search(rf"{re.escape(self._separator)}[^ \n]", _QUOTED.sub("x", sample))
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_ROW))

    def __iter__(self) -> Iterator[list[str]]:
        lines = self._file.lines()
        if self._declaration:
            lines = ("\n" if line == self._declaration else line for line in lines)
        # Strict, or else one lost quote would swallow the rest of the file into a cell.
        rows = csv.reader(lines, delimiter=self._separator, skipinitialspace=self._is_spaced, strict=True)
        read = 0
        try:
            for row in rows:
                read += 1
                yield row
        except csv.Error as error:
            raise bad_row(
                read + 1, f"a quoted cell does not end rightly ({error}). Close it, and double each quote inside it."
            ) from None


def _sniff(sample: str) -> str:
    # Rows of addresses or decimal commas can be more regular than the table, but they miss its header.
    lines = _QUOTED.sub("x", sample).split("\n")
    reach = {separator: sum(separator in line for line in lines) for separator in ",;\t|"}
    likely = [separator for separator in reach if reach[separator] == max(reach.values())]
    dialect = clevercsv.Sniffer().sniff(sample.replace("\0", ""), delimiters=likely)
    return (dialect and dialect.delimiter) or likely[0]
