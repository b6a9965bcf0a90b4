"""Decides a text file's encoding. A misread letter makes a new name, so a doubtful guess is refused."""

import codecs
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from worktray.files.sizes import LONGEST_ROW
from worktray.model.errors import InvalidInput, shown
from worktray.model.libraries import is_older, require_version

SURE = 0.25
"""The detector's confidence stayed under 0.2 in each wrong guess on 73,000 generated files in 31 languages."""

_WESTERN = "cp1252"
_MISTAKEN_FOR = {_WESTERN: "cp1250", "cp1250": _WESTERN}  # the commonest wrong guesses of worktray 0.2
_CODE_PAGES = [f"cp{page}" for page in (874, 932, 949, *range(1250, 1258))]
# The encodings that spreadsheets and business systems use. Allowing rarer ones would only add wrong guesses.
_ENCODINGS = ["utf-8", "utf-16-le", "utf-16-be", *_CODE_PAGES, "big5", "gb18030", "mac-roman"]
_MARKS = {
    **dict.fromkeys((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    **dict.fromkeys((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
    codecs.BOM_UTF8: "utf-8-sig",
}
_CELL_ENDS = re.compile(rb'[\r\n;,\t"]')
_MAY_BE_UTF8 = re.compile(rb"[\xc2-\xf4][\x80-\xbf]")
_LEAST_CHARDET = "7.8"
_SAMPLE_LINES = 2000


class Earlier(NamedTuple):
    """The encodings of a queue's earlier imports."""

    of_this_file: str | None = None
    given: str | None = None
    guessed: str | None = None


class Encoding(NamedTuple):
    name: str
    is_guess: bool = False
    other: str | None = None
    """Another encoding, in which an earlier import may have misread the same rows."""

    @property
    def code_page(self) -> str | None:
        return None if is_unicode(self.name) else self.name


def is_unicode(encoding: str) -> bool:
    return encoding.startswith("utf")


def known_encoding(encoding: str) -> str:
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise InvalidInput(f"{shown(encoding)} is unknown. Try 'utf-8' or 'windows-1252'.", field="encoding") from None
    return codecs.lookup(encoding).name


def choose_encoding(path: Path, given: str | None, ask_earlier: Callable[[], Earlier]) -> Encoding:
    """A file that is Unicode is read as that, whatever is given: results are UTF-8 where a code page lacks a letter."""
    with path.open("rb") as file:
        start = file.read(4)
    if marked := next((name for mark, name in _MARKS.items() if start.startswith(mark)), None):
        return Encoding(marked)
    # Plain ASCII lines are the same in every code page, and a long file may have its first accent at the end.
    sample = b"".join(islice(_foreign_lines(path), _SAMPLE_LINES))
    if not sample:
        return Encoding(given or "utf-8")
    if 0 not in sample and _is_utf8(path):
        return Encoding("utf-8", other=None if is_unicode(given or "utf-8") else given)
    if given and (is_unicode(given) or given == "ascii"):
        return Encoding(given)
    earlier = ask_earlier()
    settled = given or earlier.of_this_file or earlier.given
    guess, confidence = detect(sample, settled)
    if 0 in sample:  # UTF-16 with no byte order mark, or no text at all
        return Encoding(guess if guess.startswith("utf-16") else given or guess)
    _refuse_if_mixed(path, settled or guess)
    if settled:
        others = (each for each in (earlier.given, earlier.guessed, guess) if each and each != settled)
        return Encoding(settled, other=next(others, _MISTAKEN_FOR.get(settled)))
    expected = earlier.guessed or (guess if confidence >= SURE else _WESTERN)
    if guess == earlier.guessed and guess != _WESTERN and confidence < SURE:
        _refuse_if_they_differ(path, guess, _WESTERN)
    _refuse_if_they_differ(path, expected, guess)
    return Encoding(expected, is_guess=True, other=_MISTAKEN_FOR.get(expected))


def detect(sample: bytes, settled: str | None = None) -> tuple[str, float]:
    """The detector's guess, and its confidence. If the encoding is settled, a detector that is too old is no error."""
    import chardet

    if settled and is_older(chardet.__version__, _LEAST_CHARDET):
        return settled, 0
    require_version("chardet", chardet.__version__, _LEAST_CHARDET, otherwise="give the file's encoding")
    found = chardet.detect(sample, include_encodings=_ENCODINGS, compat_names=False)
    guess = codecs.lookup(found["encoding"] or "utf-8").name
    # The two Greek code pages differ in so few letters that the detector is as sure of the wrong one.
    is_either = guess == "cp1253" and sample.decode(guess, "replace") != sample.decode("iso8859-7", "replace")
    return guess, 0 if is_either else found["confidence"]


def _pieces(path: Path) -> Iterator[bytes]:
    """The file in pieces of whole lines."""
    with path.open("rb") as file:
        for piece in iter(partial(file.read, 65_536), b""):
            yield piece + file.readline(LONGEST_ROW)


def _foreign_lines(path: Path) -> Iterator[bytes]:
    for piece in _pieces(path):
        if not piece.isascii() or 0 in piece:
            yield from (line for line in piece.splitlines(keepends=True) if not line.isascii() or 0 in line)


def _is_utf8(path: Path) -> bool:
    try:
        for _ in codecs.iterdecode(_pieces(path), "utf-8"):
            pass
    except UnicodeError:
        return False
    return True


def _refuse_if_they_differ(path: Path, first: str, second: str) -> None:
    for line in _foreign_lines(path) if first != second else ():
        if line.decode(first, "replace") != line.decode(second, "replace"):
            words = ([word.decode(each, "replace") for each in (first, second)] for word in _words(line))
            one, other = next((pair for pair in words if pair[0] != pair[1]), [line[:40], line[:40]])
            raise InvalidInput(
                f"The file is not Unicode, and its letters are in doubt: {shown(one)} in {first} is {shown(other)} in "
                f"{second}. Pass the right one, such as `encoding='{first}'`, which the queue then remembers. "
                "Or save the file as UTF-8."
            )


def _words(line: bytes) -> Iterator[bytes]:
    return (word for cell in _CELL_ENDS.split(line) for word in cell.split())


def _refuse_if_mixed(path: Path, code_page: str) -> None:
    """Refuses a file that is not UTF-8 as a whole, but has cells that are."""
    has_letter_pairs = bool("中".encode(code_page, "ignore"))  # these often pass for UTF-8 by chance
    lines = (line for line in _foreign_lines(path) if has_letter_pairs or _MAY_BE_UTF8.search(line))
    cells = (cell for line in lines for cell in _CELL_ENDS.split(line) if not cell.isascii())
    example, count, in_utf8 = None, 0, 0
    for text in map(_as_utf8, cells):
        example, count, in_utf8 = example or text, count + 1, in_utf8 + bool(text)
    if example and (not has_letter_pairs or 2 * in_utf8 >= count):
        other = next(word for line in _foreign_lines(path) for word in _words(line) if not _as_utf8(word))
        raise InvalidInput(
            f"The file mixes two encodings: {shown(example)} is UTF-8, but {shown(other.decode('utf-8', 'replace'))} "
            "is not. Open it as UTF-8, type the damaged letters again, and save it."
        )


def _as_utf8(cell: bytes) -> str | None:
    """The cell's text, if it is UTF-8 and not only by chance: Polish `SPÓŁKA` would have a rare Cyrillic letter."""
    try:
        text = normalize("NFC", cell.decode())
    except UnicodeError:
        return None
    is_common = (ord(letter) > 0xFFF or any(letter.encode(page, "ignore") for page in _CODE_PAGES) for letter in text)
    return text if all(is_common) else None
