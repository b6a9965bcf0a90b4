"""A text file that is streamed, and can be read more than once."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TextIO
from weakref import WeakSet

from worktray.files.formats.encodings import Earlier, choose_encoding, known_encoding
from worktray.files.sizes import LONGEST_ROW
from worktray.model import limits
from worktray.model.errors import InvalidInput

_IF_MISREAD = "If letters look wrong, name its encoding."
_ADVICE = "name its encoding with `encoding`, such as 'windows-1252', or save it as UTF-8."


class TextFile:
    def __init__(self, path: Path, encoding: str | None, ask_earlier: Callable[[], Earlier]) -> None:
        self.path = path
        self._opened = WeakSet[TextIO]()
        self.given_encoding = encoding and known_encoding(encoding)
        self.encoding = choose_encoding(path, self.given_encoding, ask_earlier)
        self.warning: str | None = None
        """A warning about a guessed code page: the best fit can still be wrong, and only a person can tell."""
        if self.encoding.is_guess:
            self.warning = f"The file is not Unicode, and was read as {self.encoding.name}. {_IF_MISREAD}"

    def misread(self, text: str) -> str:
        """Some of the file's text, as an earlier import may have read it."""
        if text.isascii() or not self.encoding.other:
            return text
        return text.encode(self.encoding.name, "replace").decode(self.encoding.other, "replace")

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        """The text without its byte order mark, and with `\\n` for every kind of line break."""
        try:
            with self.path.open(encoding=self.encoding.name) as text:
                self._opened.add(text)
                if text.read(1) != "\ufeff":
                    text.seek(0)
                yield text
        except UnicodeError:
            raise InvalidInput(f"The file is not {self.encoding.name} text throughout: {_ADVICE}") from None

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
        name = self.encoding.name
        with self.path.open(encoding=name, newline="") as text:
            line = text.readline(LONGEST_ROW)
        encoding = name[:6] if line.startswith("\ufeff") else name
        return encoding, line[len(line.rstrip("\r\n")) :] or "\r\n"

    def may_have_too_many(self, marks: bytes) -> bool:
        """A cheap test of the row limit. Each row has one of these bytes, so False means that the file is within it."""
        counts = dict.fromkeys(marks, 0)
        with self.path.open("rb") as file:
            while piece := file.read(65_536):
                for mark in marks:
                    counts[mark] += piece.count(mark)
        return max(counts.values()) > limits.IMPORT_ROWS
