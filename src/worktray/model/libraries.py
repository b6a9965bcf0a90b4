"""Version checks at run time. Some libraries have no minimum at installation, because RPA packages pin old versions."""

import re

from worktray.model.errors import InvalidInput


def require_version(library: str, installed: str, least: str, otherwise: str) -> None:
    if is_older(installed, least):
        raise InvalidInput(
            f"This needs {library} {least} or later, and {installed} is installed. Upgrade it, or {otherwise}."
        )


def is_older(installed: str, least: str) -> bool:
    return _numbers(installed) < _numbers(least)


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
