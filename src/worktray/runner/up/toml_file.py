"""Opening a worktray.toml. Every command may do so, so this loads little."""

import tomllib
from pathlib import Path
from typing import Any

from worktray import InvalidInput
from worktray.runner.up.variables import Variables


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
