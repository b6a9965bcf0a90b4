"""Reads an item's name, priority, times and tags from the columns that set them."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import tzinfo
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

from worktray.files.cells import Chunk
from worktray.files.names import Identities, identify, naming_columns, readings, usual_names
from worktray.files.result_columns import Mark
from worktray.files.sizes import MOST_COLUMNS
from worktray.files.source import Source
from worktray.model import limits
from worktray.model.bad_rows import Problems, bad_row
from worktray.model.enums import Priority
from worktray.model.errors import InvalidInput, shown
from worktray.model.imports import usual_letters
from worktray.model.parsing.json_text import decode
from worktray.model.parsing.text import parse_label, parse_tags
from worktray.model.parsing.times import parse_end_time, parse_time
from worktray.model.parsing.typed_dates import find_order, read_typed_time
from worktray.model.rows import FIELD_COLUMNS, find_column, folded

_REMEMBERED_CELLS = 4096
_FIRST_IN_AN_EXPORT = {"number", "name", "status"}
_ONLY_IN_AN_EXPORT = {"not_before", "retry_of", "retried_as", "settled"}


class Fields(NamedTuple):
    """The items of one chunk, field by field. None stands for a field that no row has."""

    numbers: Sequence[int]
    payloads: Sequence[str]
    names: list[str]
    is_made: list[bool]
    fingerprints: list[str]
    marks: list[Mark] | None
    usual_names: list[str] | None
    readings: list[list[str]] | None
    former_names: list[str] | None
    former_fingerprints: list[str] | None
    priorities: list[Any] | None
    deadlines: list[Any] | None
    not_befores: list[Any] | None
    tags: list[Any] | None
    sequences: list[str] | None


class FieldReader:
    def __init__(self, source: Source, zone: tzinfo | None, problems: Problems) -> None:
        self._options, self._problems = (options := source.options), problems
        self.columns: dict[str, None] = {}
        self.named_by: dict[str, None] = {}
        self._former_counts = Counter[str]()

        def time(field: str, parse: Callable[..., Any]) -> Callable[[str], Any]:
            from_column = cache(lambda: find_order(_cells_of(source, FIELD_COLUMNS[field])))
            return partial(read_typed_time, parse=partial(parse, zone=zone), given=options.day_first, find=from_column)

        parsers = {
            "priority": Priority.parse,
            "deadline": time("deadline", parse_end_time),
            "not_before": time("not_before", parse_time),
            "tags": _parse_tags,
        }
        self._parsers = {FIELD_COLUMNS[field]: lru_cache(_REMEMBERED_CELLS)(parse) for field, parse in parsers.items()}

    def read(self, chunk: Chunk, marks: list[Mark] | None) -> Fields:
        self._refuse_exported_items(chunk)
        now, former = identify(chunk, self._options.name, self._options.plain)
        self.named_by |= dict.fromkeys(naming_columns(chunk.texts, self._options.name, self._options.plain))
        if len(self.columns) < MOST_COLUMNS:
            self.columns |= dict.fromkeys(column[: limits.NAME_LENGTH] for column in chunk.texts)
        if max(map(len, now.given_names)) > limits.NAME_LENGTH:
            self._parse_each(chunk, now.given_names, parse_label, "its name", "Choose another with `name`.")
        priorities, deadlines, not_befores, tags = (self._field(chunk, column) for column in self._parsers)
        return Fields(
            numbers=chunk.numbers,
            payloads=chunk.payloads,
            names=now.names(),
            is_made=[not name for name in now.given_names],
            fingerprints=now.fingerprints,
            marks=marks,
            usual_names=usual_names(now.given_names, chunk.texts, self._options.name),
            readings=readings(chunk.texts, self._options.name),
            former_names=self._numbered(former) if former else None,
            former_fingerprints=former.fingerprints if former else None,
            priorities=priorities,
            deadlines=deadlines,
            not_befores=not_befores,
            tags=tags,
            sequences=self._sequences(chunk),
        )

    def _sequences(self, chunk: Chunk) -> list[str] | None:
        if (pattern := self._options.sequence) is None:
            return None
        try:
            columns = pattern.columns_among(chunk.texts)
        except InvalidInput as error:
            raise bad_row(chunk.numbers[0], f"`sequence`: {error}") from None
        sequences = list(map(usual_letters, pattern.fill(columns, chunk.texts)))
        for number, sequence in zip(chunk.numbers, sequences, strict=True):
            if not sequence:  # in no sequence, it could be worked beside another row of its account
                self._problems.add(number, f"its `sequence` needs a value in {' and '.join(map(shown, columns))}.")
        if max(map(len, sequences)) > limits.NAME_LENGTH:
            self._parse_each(chunk, sequences, parse_label, "its sequence", "Choose another with `sequence`.")
        return sequences

    def _refuse_exported_items(self, chunk: Chunk) -> None:
        columns = {folded(column).removesuffix(" (utc)") for column in chunk.texts}
        has_payload = any(column.partition(".")[0] == "payload" for column in columns)
        is_export = (has_payload and columns >= _FIRST_IN_AN_EXPORT) or len(columns & _ONLY_IN_AN_EXPORT) > 2
        if is_export and not self._options.plain:
            raise InvalidInput(
                "Nothing was imported. The file is an export of a queue's items, which may be done already. "
                "Import the file that they came from, or pass `plain=True` if each row is new work."
            )

    def _numbered(self, former: Identities) -> list[str]:
        names = []
        for name, given in zip(former.names(), former.given_names, strict=True):
            if not given:
                self._former_counts[name] += 1
            names.append(name[: limits.NAME_LENGTH] if (count := self._former_counts[name]) < 2 else f"{name}-{count}")
        return names

    def _field(self, chunk: Chunk, wanted: str) -> list[Any] | None:
        try:
            column = None if self._options.plain else find_column(wanted, chunk.texts)
        except InvalidInput as error:
            raise bad_row(chunk.numbers[0], f"{error} Rename one, or pass `plain=True`.") from None
        if column is None:
            return None
        advice = "If the column is ordinary data, pass `plain=True`."
        return self._parse_each(chunk, chunk.texts[column], self._parsers[wanted], f"column {shown(column)}", advice)

    def _parse_each(
        self, chunk: Chunk, texts: Sequence[str], parse: Callable[[str], Any], what: str, advice: str
    ) -> list[Any]:
        parsed = []
        for number, text in zip(chunk.numbers, texts, strict=True):
            try:
                parsed.append(parse(text) if text else None)
            except InvalidInput as error:
                self._problems.add(number, f"{what}: {error} {advice}")
        return parsed


def _cells_of(source: Source, wanted: str) -> Iterator[str]:
    for chunk in source.chunks(Problems(), {}):
        if column := find_column(wanted, chunk.texts):
            yield from chunk.texts[column]


def _parse_tags(text: str) -> list[str]:
    """Parses semicolon-separated text, or a JSON list."""
    try:
        given = decode(text) if text.startswith("[") else text
    except (ValueError, RecursionError):
        given = text
    return parse_tags(given)
