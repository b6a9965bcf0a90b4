"""Reads an item's name, priority, times and tags from the columns that set them."""

from collections.abc import Callable, Sequence
from datetime import tzinfo
from functools import lru_cache, partial
from typing import Any, NamedTuple

from worktray.files.bad_rows import Problems, bad_row
from worktray.files.cells import Chunk, find_column
from worktray.files.importing.dates import parse_typed_time
from worktray.files.importing.names import NamePattern, made_names
from worktray.model import limits
from worktray.model.enums import Priority
from worktray.model.errors import InvalidInput, shown
from worktray.model.parsing.json_text import decode
from worktray.model.parsing.text import parse_label, parse_tags

_REMEMBERED_CELLS = 4096


class Fields(NamedTuple):
    """The items of one chunk, field by field. None stands for a field that no column sets."""

    numbers: Sequence[int]
    payloads: Sequence[str]
    names: list[str]
    is_made: list[bool]
    priorities: list[Any] | None
    deadlines: list[Any] | None
    not_befores: list[Any] | None
    tags: list[Any] | None


class FieldReader:
    def __init__(
        self, pattern: NamePattern | None, day_first: bool | None, zone: tzinfo | None, plain: bool, problems: Problems
    ) -> None:
        self._pattern, self._plain, self._problems = pattern, plain, problems
        remembered = lru_cache(maxsize=_REMEMBERED_CELLS)
        time = remembered(partial(parse_typed_time, day_first=day_first, zone=zone))
        self._parsers: dict[str, Callable[[str], Any]] = {
            "Priority": remembered(Priority.parse),
            "Deadline": time,
            "Postpone": time,
            "Tags": remembered(_parse_tags),
        }
        self._find_column = lru_cache(maxsize=256)(find_column)

    def read(self, chunk: Chunk) -> Fields:
        names = self._given_names(chunk)
        is_made = [not name for name in names]
        if any(is_made):
            made = made_names(chunk.texts, len(names))
            names = [name or other for name, other in zip(names, made, strict=True)]
        priorities, deadlines, not_befores, tags = (self._field(chunk, field) for field in self._parsers)
        return Fields(chunk.numbers, chunk.payloads, names, is_made, priorities, deadlines, not_befores, tags)

    def _column(self, chunk: Chunk, field: str) -> str | None:
        try:
            return None if self._plain else self._find_column(field, tuple(chunk.texts))
        except InvalidInput as error:
            raise bad_row(chunk.numbers[0], f"{error} Rename one, or pass plain=True.") from None

    def _given_names(self, chunk: Chunk) -> list[str]:
        if self._pattern:
            try:
                columns = self._pattern.columns_among(chunk.texts)
            except InvalidInput as error:
                raise bad_row(chunk.numbers[0], f"name: {error}") from None
            names = self._pattern.fill(columns, chunk.texts)
        elif column := self._column(chunk, "Reference"):
            names = list(chunk.texts[column])
        else:
            return [""] * len(chunk.numbers)
        if max(map(len, names)) > limits.NAME_LENGTH:
            self._parse_each(chunk, names, parse_label, "its name", "Choose another with `name`.")
        return names

    def _field(self, chunk: Chunk, field: str) -> list[Any] | None:
        column = self._column(chunk, field)
        if column is None:
            return None
        way_out = "If the column is ordinary data, pass plain=True."
        return self._parse_each(chunk, chunk.texts[column], self._parsers[field], f"column {shown(column)}", way_out)

    def _parse_each(
        self, chunk: Chunk, texts: Sequence[str], parse: Callable[[str], Any], what: str, way_out: str
    ) -> list[Any]:
        parsed = []
        for number, text in zip(chunk.numbers, texts, strict=True):
            try:
                parsed.append(parse(text) if text else None)
            except InvalidInput as error:
                self._problems.add(number, f"{what}: {error} {way_out}")
        return parsed


def _parse_tags(text: str) -> list[str]:
    """Parted by semicolons, or a JSON list."""
    try:
        given = decode(text) if text.startswith("[") else text
    except (ValueError, RecursionError):
        given = text
    return parse_tags(given)
