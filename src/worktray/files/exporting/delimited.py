"""Writes items as CSV or TSV.

It works on a column of many items at once: most columns are empty or need no quoting, which one test shows.
That is several times faster than the csv module, which looks at each character.
"""

import codecs
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import repeat
from tempfile import TemporaryFile
from typing import Any, BinaryIO

from worktray.files.exporting.cells import FORMULA_MARKS, csv_text
from worktray.files.exporting.table import Cells, Pages
from worktray.model.items import ItemData
from worktray.protocol.wire import encode

_FORMULA = re.compile(rf"\0\s*[{re.escape(FORMULA_MARKS)}]")


def write_delimited(file: BinaryIO, items: Iterable[ItemData], separator: str) -> None:
    def as_text(first: Cells, payloads: Cells, results: Cells, last: Cells) -> list[list[str]]:
        return [_lines(columns, separator) for columns in (first + payloads, results, last)]

    with TemporaryFile() as spool:
        pages = Pages(items, spool, as_text)
        header = separator.join(_quoted(csv_text(name), separator) for name in pages.names())
        # Without the byte order mark, Excel would read UTF-8 as the local code page.
        file.write(codecs.BOM_UTF8 + f"{header}\r\n".encode())
        for (heads, results, tails), more_payloads, more_results in pages:
            gap, second_gap = separator * (more_payloads + bool(results)), separator * (more_results + 1)
            pieces = zip(heads, repeat(gap), results or repeat(""), repeat(second_gap), tails, repeat("\r\n"))
            file.write("".join(map("".join, pieces)).encode())


def _lines(columns: Cells, separator: str) -> list[str]:
    return list(map(separator.join, zip(*(_texts(column, separator) for column in columns), strict=True)))


def _texts(values: Sequence[Any], separator: str) -> Sequence[str]:
    if values[0] is None and values.count(None) == len(values):
        return [""] * len(values)
    try:
        joined = "\0".join(values)
    except TypeError:
        kinds = set(map(type, values))
        if kinds == {bool} and values.count(values[0]) == len(values):
            return [csv_text(values[0])] * len(values)
        if kinds <= {int, float, datetime, type(None)}:
            return encode(values)[1:-1].replace(b'"', b"").replace(b"null", b"").decode().split(",")
        return [_quoted(csv_text(value), separator) for value in values]
    if _FORMULA.search(f"\0{joined}"):
        values = list(map(csv_text, values))
    return [_quoted(text, separator) for text in values] if _needs_quotes(joined, separator) else values


def _needs_quotes(text: str, separator: str) -> bool:
    return separator in text or '"' in text or "\n" in text or "\r" in text


def _quoted(text: str, separator: str) -> str:
    return '"' + text.replace('"', '""') + '"' if _needs_quotes(text, separator) else text
