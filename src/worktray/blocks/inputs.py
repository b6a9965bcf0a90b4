"""Reading a block's inputs, which a low-code tool often gives as text."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, Generic, TypeVar

from worktray.model.errors import InvalidInput, shown

Meaning = TypeVar("Meaning")

WholeNumber = int | str
OneOrSeveral = str | Iterable[str]

_SPELLING = re.compile(r"[\s_()]")
_SEPARATOR = re.compile("[;,]")


def _plain(word: str) -> str:
    return _SPELLING.sub("", word).lower()


class Words(Generic[Meaning]):
    """Maps a product's words for a parameter to their values, ignoring case, spaces and brackets."""

    def __init__(self, meanings: Mapping[str, Meaning]) -> None:
        self._allowed = ", ".join(meanings)
        self._meanings = {**meanings, **{_plain(word): meaning for word, meaning in meanings.items()}}

    def read(self, parameter: str, word: object) -> Meaning:
        if isinstance(word, str):
            key = word if word in self._meanings else _plain(word)
            if key in self._meanings:
                return self._meanings[key]
        raise InvalidInput(f"{parameter}: {shown(word)} is not one of {self._allowed}.")

    def read_several(self, parameter: str, words: object) -> list[Meaning]:
        """Reads a list, or text separated by semicolons or commas."""
        if isinstance(words, str):
            words = [word for word in _SEPARATOR.split(words) if word.strip()] or [words]
        return [self.read(parameter, word) for word in (words if isinstance(words, Iterable) else [words])]


_FLAGS = Words({"True": True, "False": False})


def flag(parameter: str, value: object) -> bool:
    """Parses a boolean that may be given as text, where "False" must not count as true."""
    return value if isinstance(value, bool) else _FLAGS.read(parameter, value)


def filled(**arguments: object) -> dict[str, Any]:
    """The arguments that are not None."""
    return {name: value for name, value in arguments.items() if value is not None}
