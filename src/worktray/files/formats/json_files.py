"""Chunks from a JSON list and from JSON Lines. Neither is ever in memory whole."""

import json
import math
import re
from collections.abc import Iterator
from itertools import groupby, islice
from typing import Any, TextIO

from worktray.files.cells import CELLS_IN_A_CHUNK, Chunk
from worktray.files.formats.text import TextFile
from worktray.files.options import ASKED_TO_SKIP, counted_from_first
from worktray.files.sizes import LONGEST_ROW, count_rows
from worktray.model import limits
from worktray.model.bad_rows import Problems, bad_row
from worktray.model.errors import InvalidInput, shown
from worktray.model.parsing.digits import read_input_float, refuse_conflicting_keys
from worktray.model.parsing.json_text import parse_json
from worktray.model.rows import cell_texts, cells_of

Entries = Iterator[tuple[int, Any]]

_SPACE = re.compile(r"\s*")
_PIECE = 65_536


def _read_float(text: str) -> float:
    """A number too large for a float becomes infinity, which the check of the payload refuses."""
    return float(text) if math.isinf(float(text)) else read_input_float(text)


_decoder = json.JSONDecoder(parse_float=_read_float, object_pairs_hook=refuse_conflicting_keys)


def _not_json(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return f"it is nested more than {limits.JSON_DEPTH} levels deep."
    if isinstance(error, json.JSONDecodeError):
        return f"it is not valid JSON ({error.msg}: {shown(error.doc[error.pos : error.pos + 20])})."
    return f"it is not valid JSON ({error})."


def json_chunks(file: TextFile, skip: list[int] | None, problems: Problems, skipped: dict[int, str]) -> Iterator[Chunk]:
    is_list = file.path.suffix.lower() == ".json"

    def entries(problems: Problems) -> Entries:
        return _list_entries(file) if is_list else _line_entries(file, problems)

    def not_skipped(numbers: set[int]) -> Entries:
        for number, entry in entries(problems):
            if number in numbers:
                skipped[number] = ASKED_TO_SKIP
            else:
                yield number, entry

    if file.may_have_too_many(b"{" if is_list else b"\n\r"):
        count_rows(_list_entries(file) if is_list else (line for line in file.lines() if not line.isspace()))
    numbers = counted_from_first(skip, lambda: max((number for number, _ in entries(Problems())), default=0))
    return _chunks(not_skipped(numbers), problems)


def _line_entries(file: TextFile, problems: Problems) -> Entries:
    for number, line in enumerate(file.lines(), 1):
        if not line.isspace():
            try:
                yield number, _decoder.decode(line)
            except (ValueError, RecursionError) as error:
                problems.add(number, _not_json(error))


class _Cursor:
    """Reads through a text file, with only the next piece in memory."""

    def __init__(self, text: TextIO) -> None:
        self._text, self._piece, self._at = text, "", 0

    def _read_more(self) -> bool:
        rest = self._piece[self._at :]
        more = self._text.read(max(_PIECE, len(rest))) if len(rest) < LONGEST_ROW else ""
        self._piece, self._at = rest + more, 0
        return bool(more)

    def peek(self) -> str:
        """The next character after any space, or nothing at the end."""
        while True:
            space = _SPACE.match(self._piece, self._at)
            self._at = space.end() if space else self._at
            if self._at < len(self._piece) or not self._read_more():
                return self._piece[self._at : self._at + 1]

    def skip(self, mark: str) -> bool:
        found = self.peek() == mark
        self._at += found
        return found

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, self._at = _decoder.raw_decode(self._piece, self._at)
            except json.JSONDecodeError:
                if not self._read_more():
                    raise
            else:
                return value


def _list_entries(file: TextFile) -> Entries:
    with file.open() as text:
        cursor, number = _Cursor(text), 0
        if not cursor.skip("["):
            raise InvalidInput(
                "The file is not a table: a .json file holds one list, with an object for each item. "
                "If it has an object on each line, name it .jsonl."
            )
        while not cursor.skip("]"):
            number += 1
            if number > 1 and not cursor.skip(","):
                raise bad_row(number, "it is not valid JSON: a comma or the closing bracket is missing.")
            try:
                yield number, cursor.value()
            except UnicodeError:
                raise
            except (ValueError, RecursionError) as error:
                raise bad_row(number, _not_json(error)) from None
        if cursor.peek():
            raise bad_row(number + 1, "it is not valid JSON: there is text after the end of the list.")


def _is_work_item(entry: object) -> bool:
    """Whether the entry is a Robocorp work item, which wraps its payload."""
    return isinstance(entry, dict) and "payload" in entry and entry.keys() <= {"payload", "files"}


def _records(entries: Entries, problems: Problems) -> Iterator[tuple[int, str, dict[str, Any]]]:
    """Each good entry's number, JSON text and cells."""
    is_wrapped = None
    for number, entry in entries:
        is_wrapped = _is_work_item(entry) if is_wrapped is None else is_wrapped
        try:
            if not isinstance(entry, dict):
                raise InvalidInput(f"{shown(entry)} is not an object of columns and their values.")
            if is_wrapped and not _is_work_item(entry):
                raise InvalidInput("it must hold 'payload', perhaps 'files', and no more, as the first does.")
            # Following paths that a file names would let whoever wrote it read any file of this machine.
            if is_wrapped and entry.get("files") not in (None, {}, []):
                raise InvalidInput(
                    "it has 'files', and an import attaches none. Add the item with `add`, or empty its 'files'."
                )
            payload = entry["payload"] if is_wrapped else entry
            yield number, parse_json(payload), cells_of(payload)
        except InvalidInput as error:
            problems.add(number, str(error))


def _chunks(entries: Entries, problems: Problems) -> Iterator[Chunk]:
    for columns, alike in groupby(_records(entries, problems), key=lambda record: record[2].keys()):
        while run := list(islice(alike, CELLS_IN_A_CHUNK // (len(columns) + 8) + 1)):
            numbers, payloads, records = zip(*run, strict=True)
            texts = {column: cell_texts([record[column] for record in records]) for column in columns}
            yield Chunk(numbers, list(map(str, payloads)), texts)
