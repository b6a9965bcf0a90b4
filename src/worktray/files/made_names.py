"""Names for rows that have none."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from hashlib import blake2b
from unicodedata import normalize

from worktray.files.cells import folded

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
