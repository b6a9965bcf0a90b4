"""The options of an import, and how errors refer to them.

An error writes an option in backticks, as in Python: `name`, or `plain=True`. Other interfaces respell it.
"""

import re
from collections.abc import Callable
from typing import Annotated, Any

from msgspec import structs

from worktray.files.names import NamePattern
from worktray.model.errors import InvalidInput, shown
from worktray.model.imports import Header, Reading
from worktray.model.items import OnChange
from worktray.model.parsing.checked import Checked, one_or_several
from worktray.model.parsing.fields import Label


def _parse_row_number(value: object) -> int:
    if isinstance(value, str) and re.fullmatch(r"\s*-?[0-9]{1,9}\s*", value):
        value = int(value)
    if type(value) is not int or not value:
        raise InvalidInput(f"{shown(value)} is not the number of a row. The first is 1, and the last is -1.")
    return value


_OF_THE_TABLE, _OF_ROWS = ("sheet", "header", "day_first", "hidden_rows"), ("skip", "keep")
ASKED_TO_SKIP = "its number is among those to skip"

RowNumbers = Annotated[list[int], one_or_several(_parse_row_number)]


class ImportOptions(Checked, kw_only=True):
    name: Annotated[NamePattern, NamePattern] | None = None
    batch: Label | None = None
    sequence: Annotated[NamePattern, NamePattern] | None = None
    sheet: Label | None = None
    header: Header | None = None
    encoding: Label | None = None
    day_first: bool | None = None
    plain: bool = False
    hidden_rows: bool | None = None
    skip: RowNumbers | None = None
    keep: RowNumbers | None = None
    again: bool | None = None
    changed: OnChange | None = None

    def to_remember(self) -> dict[str, Any]:
        """The options that decide how rows are read and named, as fields of a `Reading`."""
        patterns = {"name": self.name and self.name.text, "sequence": self.sequence and self.sequence.text}
        return patterns | {option: getattr(self, option) for option in ("plain", *_OF_THE_TABLE, *_OF_ROWS)}

    def completed_by(self, reading: Reading, same_rows: bool) -> "ImportOptions":
        """Takes the options that are not given from an earlier import. Row numbers hold only for the very same file."""
        wanted = (*_OF_THE_TABLE, *_OF_ROWS) if same_rows else _OF_THE_TABLE
        taken = {option: getattr(reading, option) for option in wanted if getattr(self, option) is None}
        if not (self.name or self.plain):
            taken |= {"name": reading.name and NamePattern(reading.name), "plain": reading.plain}
        if reading.sequence and not self.sequence:
            taken["sequence"] = NamePattern(reading.sequence)
        return structs.replace(self, **taken)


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
