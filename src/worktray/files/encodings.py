"""The encoding of a file that does not name it. Where two fit about as well, the file is refused."""

import re
from collections.abc import Iterator
from itertools import chain, islice, zip_longest
from typing import NamedTuple

import chardet

from worktray.model.errors import InvalidInput, shown

WAY_OUT = "Name its encoding with `encoding`, such as 'windows-1252' for Western languages, or save it as UTF-8."

_WESTERN = "cp1252"
# What spreadsheets and business systems save. Rarer ones would only be mistaken for these.
_ENCODINGS = [
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (850, 852, 866, 874, 932, 949, *range(1250, 1258))),
    *("big5", "euc-jp", "gb18030", "iso8859-2", "mac-roman"),
]
# How far chardet's first choice must lead. It often takes Western text for another, and seldom the reverse.
_LEAD, _WESTERN_LEAD = 0.03, 0.002
_CELL = re.compile(rb'[^\r\n\t,;"]+')
# Windows' euro and pound, curly quotes, dashes and the like tell nothing of a language.
_SIGNS = re.compile(rb"[\x80\x85\x91-\x97\xa0\xa9\xae\xb0]|\B\xa3(?![A-Za-z.])")
_CONTROL = re.compile("[\x80-\x9f]")
_STRAY_LETTER = re.compile("[A-Za-z]{2}[\u0370-\u0e7f](?![\u0370-\u0e7f])")  # from Greek to Thai, in a Latin word


class Guess(NamedTuple):
    encoding: str
    score: float
    cells: list[str]
    """The sample, as this encoding gives it."""


def guess_encoding(pieces: Iterator[bytes]) -> Guess:
    sample = _sample(pieces)
    ranking = chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=_ENCODINGS, empty_input_encoding=_WESTERN, compat_names=False
    )
    readings = [_reading(sample, found["encoding"] or "utf-8", found["confidence"]) for found in ranking]
    if readings[0].encoding.startswith("utf"):
        return readings[0]
    _refuse_partly_utf8(sample)
    best, *others = sorted(readings, key=_is_nonsense)
    # Code pages share many letters. What the sample leaves out, such as a pound, is most often Western.
    if best.cells == _reading(sample, _WESTERN).cells:
        best = best._replace(encoding=_WESTERN)
    for other in others:
        is_close = best.score - other.score < (_WESTERN_LEAD if best.encoding == _WESTERN else _LEAD)
        if is_close and other.cells != best.cells and not _is_nonsense(other):
            one, two = next(pair for pair in zip_longest(best.cells, other.cells) if pair[0] != pair[1])
            raise InvalidInput(
                f"The file is not Unicode, and can be read in several ways, such as {shown(one)} in {best.encoding} "
                f"and {shown(two)} in {other.encoding}. {WAY_OUT}"
            )
    return best


def _sample(pieces: Iterator[bytes]) -> bytes:
    """The first cells that have letters beyond ASCII. Among all the others, they would count for little."""
    head = next(pieces, b"")
    if b"\0" in head[:1024]:  # in UTF-16, no single byte parts the cells
        return head
    telling = islice(filter(_has_letters, chain([head], pieces)), 16)
    cells = (cell[0] for piece in telling for cell in _CELL.finditer(piece))
    return b"".join(b" %s \t" % cell for cell in dict.fromkeys(islice(filter(_has_letters, cells), 2000)))


def _has_letters(text: bytes) -> bool:
    return not (text.isascii() or _SIGNS.sub(b"", text).isascii())


def _reading(sample: bytes, encoding: str, score: float = 0) -> Guess:
    *cells, _ = sample.decode(encoding, "replace").split("\t")
    return Guess(encoding, score, [cell.strip(" ") for cell in cells])


def _is_nonsense(guess: Guess) -> bool:
    """chardet scores pairs of letters, and so takes the Italian "Almagià" for a word that ends in Cyrillic."""
    mixed = sum(1 for cell in guess.cells if _STRAY_LETTER.search(cell))
    return 2 * mixed > len(guess.cells) or any(map(_CONTROL.search, guess.cells))


def _refuse_partly_utf8(sample: bytes) -> None:
    """UTF-8 with a few rows from elsewhere fits some code page, in which all the other rows would be garbled."""
    cells = _reading(sample, "utf-8").cells
    damaged = [cell for cell in cells if "\ufffd" in cell]
    if 0 < 2 * len(damaged) <= len(cells):
        raise InvalidInput(f"The file is UTF-8 only in part: see {shown(damaged[0])}. {WAY_OUT}")
