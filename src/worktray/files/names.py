"""A row's name: from a pattern, from its Reference column, or else made from its content."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import repeat
from typing import NamedTuple

from worktray.files.cells import Chunk, Texts
from worktray.model import limits
from worktray.model.bad_rows import bad_row
from worktray.model.errors import InvalidInput, did_you_mean, shown
from worktray.model.imports import usual_letters, usual_spellings
from worktray.model.parsing.text import parse_text
from worktray.model.parsing.typed_dates import has_two_readings, in_iso
from worktray.model.rows import find_column, fingerprints, made_name

_TOKEN = re.compile(r"\{\{|\}\}|\{([^{}]*)\}|[^{}]+|.")


class NamePattern:
    """A pattern such as "2027-02/{Vendor}/{Reference}". Unlike in `str.format`, any text in braces is a header."""

    def __init__(self, pattern: str) -> None:
        self.text = parse_text(pattern)
        self._columns: list[str] = []
        self._literals = [""]  # the text before each column, and after the last
        for token in _TOKEN.finditer(self.text):
            if token[0] in ("{", "}"):
                raise InvalidInput(f"{shown(pattern)} has a lone {token[0]!r}. Double it to mean the brace.")
            if token[1] is None:
                self._literals[-1] += token[0][0] if token[0] in ("{{", "}}") else token[0]
            elif token[1].strip():
                self._columns.append(token[1])
                self._literals.append("")
            else:
                raise InvalidInput(f"{shown(pattern)} has braces with no column's header in them.")
        if not self._columns:
            raise InvalidInput(f"{shown(pattern)} names no column. Put a column's header in braces: {{header}}.")

    def columns_among(self, columns: Collection[str]) -> list[str]:
        """The file's own spelling of each column in the pattern."""
        return [column if column in columns else _find(column, columns) for column in self._columns]

    def fill(self, columns: list[str], texts: Texts) -> list[str]:
        """A name for each row, or "" if one of its cells is empty: a partial name could collide with another row's."""
        cells = [texts[column] for column in columns]
        pieces: list[Iterable[str]] = [repeat(self._literals[0])]
        for column, literal in zip(cells, self._literals[1:], strict=True):
            pieces += [column, repeat(literal)]
        names = list(map(str.strip, map("".join, zip(*pieces, strict=False))))
        if all(map(all, cells)):
            return names
        return [name if all(row) else "" for name, row in zip(names, zip(*cells, strict=True), strict=True)]


def _find(wanted: str, columns: Collection[str]) -> str:
    found = find_column(wanted, columns)
    if found is None:
        hint = did_you_mean(wanted, columns) or f" The columns are {shown(list(columns))}."
        raise InvalidInput(f"there is no column {shown(wanted)}.{hint}")
    return found


class Identities(NamedTuple):
    """The names and fingerprints by which a queue recognizes the rows of a chunk."""

    given_names: list[str]
    """Empty for a row that has none."""
    fingerprints: list[str]

    def names(self) -> list[str]:
        if all(self.given_names):
            return self.given_names
        rows = zip(self.given_names, self.fingerprints, strict=True)
        return [name or made_name(fingerprint) for name, fingerprint in rows]


def naming_columns(columns: Collection[str], pattern: NamePattern | None, plain: bool) -> list[str]:
    """The columns from which names are made."""
    if pattern:
        return pattern.columns_among(columns)
    return [column] if not plain and (column := find_column("Reference", columns)) else []


def usual_names(names: list[str], texts: Texts, pattern: NamePattern | None) -> list[str] | None:
    """The given names in a spelling that is the same for every file format. None if all are spelt so already."""
    usual = names
    if pattern:
        columns = pattern.columns_among(texts)
        cells = {column: usual_spellings(texts[column]) for column in columns}
        if any(cells[column] is not texts[column] for column in columns):
            usual = [name[: limits.NAME_LENGTH] for name in pattern.fill(columns, cells)]
    if not all(map(str.isascii, usual)):
        usual = list(map(usual_letters, usual))
    return None if usual == names else usual


def readings(texts: Texts, pattern: NamePattern | None) -> list[list[str]] | None:
    """Each row's usual names with the day first and the month first, if its dates leave that open."""
    columns = pattern.columns_among(texts) if pattern else []
    dates = {cell for column in columns for cell in set(texts[column]) if has_two_readings(cell)}
    if not (pattern and dates):
        return None

    def names(day_first: bool) -> list[str]:
        iso = {date: in_iso(date, day_first) for date in dates}
        cells = {column: [iso.get(cell, cell) for cell in texts[column]] for column in columns}
        given = [name[: limits.NAME_LENGTH] for name in pattern.fill(columns, cells)]
        return usual_names(given, cells, pattern) or given

    rows = zip(names(True), names(False), zip(*(texts[column] for column in columns), strict=True), strict=True)
    return [[one, other] if one and not dates.isdisjoint(cells) else [] for one, other, cells in rows]


def identify(chunk: Chunk, pattern: NamePattern | None, plain: bool) -> tuple[Identities, Identities | None]:
    """The rows' identities, and those that an earlier import gave them if it may have read them differently."""
    rows = len(chunk.numbers)

    def of(texts: Texts) -> Identities:
        columns = naming_columns(texts, pattern, plain)
        names = pattern.fill(columns, texts) if pattern else list(texts[columns[0]]) if columns else [""] * rows
        return Identities(names, fingerprints(texts, rows))

    try:
        now = of(chunk.texts)
    except InvalidInput as error:
        reason = f"`name`: {error}" if pattern else f"{error} Rename one, or pass `plain=True`."
        raise bad_row(chunk.numbers[0], reason) from None
    with suppress(InvalidInput):  # then no import can have read the file so, with these options
        return now, of(chunk.former_texts) if chunk.former_texts else None
    return now, None
