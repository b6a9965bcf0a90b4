"""A row's name: from a pattern such as "2027-02/{Vendor}/{Reference}", or else made from its content."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from hashlib import blake2b
from itertools import repeat
from unicodedata import normalize

from worktray.files.cells import find_column, folded
from worktray.model.errors import InvalidInput, did_you_mean, shown
from worktray.model.parsing.text import parse_text

_TOKEN = re.compile(r"\{\{|\}\}|\{([^{}]*)\}|[^{}]+|.")


class NamePattern:
    def __init__(self, pattern: str) -> None:
        self._columns: list[str] = []
        self._literals = [""]  # the text before each column, and after the last
        for token in _TOKEN.finditer(parse_text(pattern)):
            if token[0] in ("{", "}"):
                raise InvalidInput(f"{shown(pattern)} has a lone {token[0]!r}. Double it to mean the brace.")
            if token[1] is None:
                self._literals[-1] += token[0][0] if token[0] in ("{{", "}}") else token[0]
            elif token[1].strip():
                self._columns.append(token[1])
                self._literals.append("")
            else:
                raise InvalidInput(f"{shown(pattern)} has braces with no column's header in them.")
        if not self._columns:
            raise InvalidInput(f'{shown(pattern)} names no column. Put its header in braces: "{{Invoice No}}".')

    def columns_among(self, columns: Collection[str]) -> list[str]:
        """The file's own spelling of each column in the pattern."""
        return [column if column in columns else _find(column, columns) for column in self._columns]

    def fill(self, columns: list[str], texts: Mapping[str, Sequence[str]]) -> list[str]:
        """A name for each row. With an empty cell it has none: half a name may be another row's too."""
        cells = [texts[column] for column in columns]
        pieces: list[Iterable[str]] = [repeat(self._literals[0])]
        for column, literal in zip(cells, self._literals[1:], strict=True):
            pieces += [column, repeat(literal)]
        names = list(map(str.strip, map("".join, zip(*pieces, strict=False))))
        if all(map(all, cells)):
            return names
        return [name if all(row) else "" for name, row in zip(names, zip(*cells, strict=True), strict=True)]


def _find(wanted: str, columns: Collection[str]) -> str:
    found = find_column(wanted, columns)
    if found is None:
        hint = did_you_mean(wanted, columns) or f" The columns are {shown(list(columns))}."
        raise InvalidInput(f"there is no column {shown(wanted)}.{hint}")
    return found


_SECOND_DECIMAL_ZERO = re.compile(r"0\x00(?<=\.\d0\x00)")


def made_names(texts: Mapping[str, Sequence[str]], rows: int) -> list[str]:
    """A name for each row, from its content alone.

    Queues keep these names to know a file again, so a change here would have old files paid twice.
    What saving a table another way can change does not count: the order and letter case of the headers,
    empty cells, and how accents, line breaks and amounts (12.5, 12.50, 12,50) are spelt.
    """
    # NUL parts the cells, since no row can hold it.
    cells = [[f"{label}{text}\0" if text else "" for text in texts[key]] for label, key in _labels(*texts)]
    contents = list(map("".join, zip(*cells, strict=True))) or [""] * rows
    if not all(map(str.isascii, contents)) or "\r" in "".join(contents):
        contents = [_plain_spelling(text) for text in contents]
    contents = [_SECOND_DECIMAL_ZERO.sub("\0", text.replace(",", ".")).replace(".0\0", "\0") for text in contents]
    return ["row-" + blake2b(text.encode(), digest_size=12).hexdigest() for text in contents]


def _plain_spelling(text: str) -> str:
    return normalize("NFC", text).replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")


@lru_cache(maxsize=16)
def _labels(*columns: str) -> list[tuple[str, str]]:
    return sorted((f"{folded(column)}\0", column) for column in columns)
