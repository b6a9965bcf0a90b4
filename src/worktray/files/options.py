"""The options of an import, and how errors refer to them.

An error writes an option in backticks, as in Python: `name`, or `plain=True`. Other interfaces respell it.
"""

import re
from collections.abc import Callable
from typing import Annotated

from worktray.files.names import NamePattern
from worktray.model import limits
from worktray.model.errors import InvalidInput, shown
from worktray.model.items import OnChange
from worktray.model.parsing.checked import Checked, one_or_several
from worktray.model.parsing.fields import Label


def _parse_header(value: object) -> bool | int:
    if not isinstance(value, int) or not (value is False or 1 <= value <= limits.IMPORT_ROWS):
        raise InvalidInput(f"{shown(value)} is not the number of a row, counted from 1.")
    return value


def _parse_row_number(value: object) -> int:
    if isinstance(value, str) and re.fullmatch(r"\s*-?[0-9]{1,9}\s*", value):
        value = int(value)
    if type(value) is not int or not value:
        raise InvalidInput(f"{shown(value)} is not the number of a row. The first is 1, and the last is -1.")
    return value


ASKED_TO_SKIP = "its number is among those to skip"

RowNumbers = Annotated[list[int], one_or_several(_parse_row_number)]


class ImportOptions(Checked, kw_only=True):
    name: Annotated[NamePattern, NamePattern] | None = None
    batch: Label | None = None
    sheet: Label | None = None
    header: Annotated[int, _parse_header] | None = None
    encoding: Label | None = None
    day_first: bool | None = None
    plain: bool = False
    hidden_rows: bool | None = None
    skip: RowNumbers | None = None
    keep: RowNumbers | None = None
    again: bool | None = None
    changed: OnChange | None = None


_NAMES = "|".join([*ImportOptions.__struct_fields__, "unique_names"])
_QUOTED_CELL = r"""(?<!\w)(?:'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*")"""
_MENTION = re.compile(rf"{_QUOTED_CELL}|`({_NAMES})(?:=([^`]+))?`|^({_NAMES})(?=: )")


def reword(message: str, spell: Callable[[str, str | None], str]) -> str:
    """Respells each option in the message with `spell(option, value)`. A list value comes without its brackets."""

    def respell(found: re.Match[str]) -> str:
        option, value = found[1] or found[3], found[2]
        return spell(option, value and value.removeprefix("[").removesuffix("]")) if option else found[0]

    return _MENTION.sub(respell, message)


def counted_from_first(numbers: list[int] | None, last_row: Callable[[], int]) -> set[int]:
    """Resolves negative numbers in `skip` or `keep`. `last_row` reads the whole file, so it is called only then."""
    after_last = last_row() + 1 if numbers and min(numbers) < 0 else 0
    return {number if number > 0 else after_last + number for number in numbers or ()}
