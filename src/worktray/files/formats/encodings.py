"""The encoding of a file that does not name it. chardet decides, and a file that is ambiguous is refused."""

import re
from collections.abc import Iterator
from itertools import chain, filterfalse, islice, zip_longest

import chardet

from worktray.model.errors import InvalidInput, shown

WAY_OUT = "Name its encoding with `encoding`, such as 'windows-1252' for Western languages, or save it as UTF-8."

# What spreadsheets and business systems save. Rarer ones would only be mistaken for these.
_ENCODINGS = [
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (874, 932, 949, *range(1250, 1258))),
    *("big5", "gb18030", "mac-roman"),
]
_CLEAR_LEAD = 0.03


def guess_encoding(pieces: Iterator[bytes]) -> tuple[str, list[str]]:
    """The encoding, and some cells beyond ASCII as it gives them."""
    sample = _sample(pieces)
    best, *others = chardet.detect_all(
        sample, ignore_threshold=True, max_bytes=len(sample) + 1, include_encodings=_ENCODINGS, compat_names=False
    )
    encoding = best["encoding"] or "utf-8"
    if encoding.startswith("utf"):
        return encoding, []
    _refuse_partly_utf8(sample)
    cells = _cells(sample, encoding)
    # chardet often takes Western text for another, and seldom the reverse.
    if cells != _cells(sample, "cp1252"):
        rivals = (other["encoding"] for other in others if best["confidence"] - other["confidence"] < _CLEAR_LEAD)
        for rival in filter(None, rivals):
            _refuse_if_unlike(cells, encoding, _cells(sample, rival), rival)
    return encoding, cells


def _sample(pieces: Iterator[bytes]) -> bytes:
    """The first lines that go beyond ASCII. Among all the others, they would count for little."""
    head = next(pieces, b"")
    if b"\0" in head[:1024]:  # in UTF-16, no single byte parts the lines
        return head
    telling = islice(filterfalse(bytes.isascii, chain([head], pieces)), 16)
    lines = (line for piece in telling for line in piece.splitlines(keepends=True))
    return b"".join(islice((line for line in lines if not line.isascii()), 2000))


def _cells(sample: bytes, encoding: str) -> list[str]:
    return list(filterfalse(str.isascii, re.split(r'[\r\n\t,;"]+', sample.decode(encoding, "replace"))))


def _refuse_if_unlike(cells: list[str], encoding: str, rival_cells: list[str], rival: str) -> None:
    for one, two in zip_longest(cells, rival_cells):
        if one != two:
            raise InvalidInput(
                f"The file is not Unicode, and can be read in several ways, such as {shown(one)} in {encoding} "
                f"and {shown(two)} in {rival}. {WAY_OUT}"
            )


def _refuse_partly_utf8(sample: bytes) -> None:
    """UTF-8 with a few rows from elsewhere fits some code page, in which all the other rows would be garbled."""
    cells = _cells(sample, "utf-8")
    damaged = [cell for cell in cells if "\ufffd" in cell]
    if 0 < 2 * len(damaged) <= len(cells):
        raise InvalidInput(f"The file is UTF-8 only in part: see {shown(damaged[0])}. {WAY_OUT}")
