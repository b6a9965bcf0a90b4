"""Loads the TOML, and expands each `${NAME}` in it. Every command may do so, so this imports little."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any

from worktray import InvalidInput

_VARIABLE = re.compile(r"\$(\$?)\{(\w+)\}")
_SHORTEST_HIDDEN = 4  # hiding a value such as 4 would garble every count, and so give the value away

_OF_THE_SYSTEM = re.compile(
    r"(\w*PATH|HOME|USER|USERNAME|USERPROFILE|(LOCAL)?APPDATA|PROGRAM\w+|SYSTEMROOT|TE?MP(DIR)?|PWD|LANG|DISPLAY)", re.I
)


def private_names_in(value: object) -> set[str]:
    """Leaves out the variables that every program needs, and that are no secret."""
    return {name for name in names_in(value) if not _OF_THE_SYSTEM.fullmatch(name)}


def names_in(value: object) -> list[str]:
    return [name for escape, name in _VARIABLE.findall(repr(value)) if not escape]


class Variables:
    def __init__(self) -> None:
        self.used: dict[str, str] = {}

    def expand(self, value: Any) -> Any:
        """Expands variables in a text, or in every text of a list or table. `$${NAME}` is a literal `${NAME}`."""
        if isinstance(value, list):
            return [self.expand(each) for each in value]
        if isinstance(value, dict):
            return {key: self.expand(each) for key, each in value.items()}
        return _VARIABLE.sub(self._value_of, value) if isinstance(value, str) else value

    def hide(self, text: str) -> str:
        for name, value in sorted(self.used.items(), key=lambda pair: -len(pair[1])):
            if len(value) >= _SHORTEST_HIDDEN:
                text = text.replace(value, f"${{{name}}}")
        return text

    def _value_of(self, found: re.Match[str]) -> str:
        escape, name = found.groups()
        if escape:
            return found[0][1:]
        if name not in os.environ:
            raise InvalidInput(f"the environment variable {name} is not set.")
        return self.used.setdefault(name, os.environ[name])


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InvalidInput(f"{path.name} is not UTF-8. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        hint = " Put a Windows path in 'single quotes'." if "\\" in str(error) or "hex" in str(error) else ""
        raise InvalidInput(f"{path.name} is not valid TOML: {error}.{hint}") from None


def url_in(path: Path) -> str | None:
    url = read_toml(path).get("url")
    try:
        return None if url is None else str(Variables().expand(url))
    except InvalidInput as error:
        raise InvalidInput(f"{path.name}: url: {error}") from None
