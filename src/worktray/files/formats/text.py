"""A text file that is streamed, and can be read more than once."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TextIO
from weakref import WeakSet

from worktray.files.formats.encodings import guess_encoding
from worktray.files.sizes import LONGEST_ROW
from worktray.model import limits
from worktray.model.errors import InvalidInput, shown

_ADVICE = "name its encoding with `encoding`, such as 'windows-1252', or save it as UTF-8."


class TextFile:
    def __init__(self, path: Path, encoding: str | None) -> None:
        self.path = path
        self._opened = WeakSet[TextIO]()
        with path.open("rb") as file:
            lines = iter(partial(file.readline, LONGEST_ROW), b"")
            self.encoding = _known(encoding) if encoding else guess_encoding(lines)
        self.warning: str | None = None
        """A warning about a guessed code page: the best fit can still be wrong, and only a person can tell."""
        if not encoding and not self.encoding.startswith("utf"):
            self.warning = (
                f"The file is not Unicode, and was read as {self.encoding}. If letters look wrong, name its encoding."
            )

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        """The text without its byte order mark, and with `\\n` for every kind of line break."""
        try:
            with self.path.open(encoding=self.encoding) as text:
                self._opened.add(text)
                if text.read(1) != "\ufeff":
                    text.seek(0)
                yield text
        except UnicodeError:
            raise InvalidInput(f"The file is not {self.encoding} text throughout: {_ADVICE}") from None

    def close(self) -> None:
        """Closes half-read iterators too. A traceback keeps them alive, and on Windows that would lock the file."""
        for text in list(self._opened):
            text.close()

    def lines(self) -> Iterator[str]:
        with self.open() as text:
            for line in iter(partial(text.readline, LONGEST_ROW), ""):
                if len(line) == LONGEST_ROW:
                    raise InvalidInput("The file has a line far longer than 4 MiB, the limit for a payload.")
                yield line

    def encoding_and_line_end(self) -> tuple[str, str]:
        """For writing another file like this one. The encoding writes a byte order mark if this file has one."""
        with self.path.open(encoding=self.encoding, newline="") as text:
            line = text.readline(LONGEST_ROW)
        has_own_mark = line.startswith("\ufeff")
        encoding = {"utf-8": "utf-8-sig"}.get(self.encoding, self.encoding[:6]) if has_own_mark else self.encoding
        return encoding, line[len(line.rstrip("\r\n")) :] or "\r\n"

    def may_have_too_many(self, marks: bytes) -> bool:
        """A cheap test of the row limit. Each row has one of these bytes, so False means that the file is within it."""
        counts = dict.fromkeys(marks, 0)
        with self.path.open("rb") as file:
            while piece := file.read(65_536):
                for mark in marks:
                    counts[mark] += piece.count(mark)
        return max(counts.values()) > limits.IMPORT_ROWS


def _known(encoding: str) -> str:
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise InvalidInput(f"{shown(encoding)} is unknown. Try 'utf-8' or 'windows-1252'.", field="encoding") from None
    return codecs.lookup(encoding).name
