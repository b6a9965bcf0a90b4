"""Finds the item of each row in a file, and builds the cells that show its outcome."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import tzinfo
from typing import Any, NamedTuple

from worktray.files.cells import Chunk
from worktray.files.names import identify, usual_names
from worktray.files.options import ImportOptions
from worktray.files.result_columns import (
    ASKING,
    DIFFERS,
    HEADERS,
    ID,
    NAME_TAKEN,
    OUTCOME,
    OUTCOMES,
    PARTLY_DONE,
    PASSED_OVER,
    REMOVED,
    SETTLED,
    UNKNOWN,
    Mark,
)
from worktray.files.sizes import MOST_COLUMNS
from worktray.files.target import ImportedTo
from worktray.model.enums import Status
from worktray.model.errors import InvalidInput
from worktray.model.imports import alias_of_reading, alias_of_values
from worktray.model.rows import cells_of, fingerprint, folded
from worktray.protocol.operations.results import RowOutcome
from worktray.protocol.wire import encode

_OUTCOME, _ID = HEADERS.index(OUTCOME), HEADERS.index(ID)
_NAMES_IN_A_CALL = 2000


class _Row(NamedTuple):
    """A row's identity, which is equal for identical rows."""

    names: tuple[str, ...]
    """Its name, and any other that an import may have given it."""
    fingerprints: tuple[str, ...]
    made_names: tuple[str, ...]
    alias: str | None
    """Where names may repeat, this finds an item that has had the row's values."""


class Outcomes:
    def __init__(
        self,
        chunks: Iterable[tuple[Chunk, list[Mark] | None]],
        options: ImportOptions,
        queue: ImportedTo,
        zone: tzinfo | None,
    ) -> None:
        self._zone = zone
        self._unique_names, self._batch = queue.has_unique_names, options.batch
        self.own_columns: dict[str, None] = {}
        self.passed_over: set[int] = set()
        """The numbers of the rows that look like data, but which an option left out."""
        self._found: dict[int, tuple[RowOutcome | None, bool]] = {}
        self._by_content: dict[str, dict[str | None, list[RowOutcome]]] = {}
        numbers: dict[_Row, list[int]] = defaultdict(list)
        marked_done = set()
        for chunk, marks in chunks:
            self.own_columns |= dict.fromkeys(chunk.texts)
            ids = [mark.id for mark in marks or () if mark.id]
            by_id = {item.id: item for some in _in_calls(ids) for item in queue.outcomes(row_ids=some)}
            rows = _rows(chunk, options, self._unique_names)
            for index, (number, row) in enumerate(zip(chunk.numbers, rows, strict=True)):
                if marks and (item := by_id.get(marks[index].id)):
                    self._found[number] = item, self._differs(item, row)
                    continue
                numbers[row].append(number)
                if marks and marks[index].is_done_or_waits:
                    marked_done.add(number)
        self._pair_by_name(numbers, queue)
        # Such a row keeps its old Outcome, which stops an import from adding it again.
        self._found = {at: found for at, found in self._found.items() if found[0] or at not in marked_done}
        items = [item for _, (item, _) in sorted(self._found.items()) if item]
        self._keys = list({key: None for item in items for key in _result_cells(item)})
        self.headers = [*HEADERS, *(" ".join(key.split()) or "Result" for key in self._keys)]
        if len(self.own_columns) + len(self.headers) > MOST_COLUMNS:
            raise InvalidInput(f"The results need more than {MOST_COLUMNS:,} columns. Export the items to .jsonl.")
        counts = Counter(item.status for item in items)
        self.counts = {status: counts[status] for status in Status}
        self.items = items
        """Those of the rows that have one."""

    def cells(self, number: int) -> dict[int, Any]:
        """The cells to write beside this row, by their index in `headers`: text, numbers, booleans, times or None."""
        if number not in self._found:
            return {_OUTCOME: PASSED_OVER} if number in self.passed_over else {}
        item, differs = self._found[number]
        if item is None:
            return dict.fromkeys(range(len(self.headers))) | {_OUTCOME: UNKNOWN}
        if item.status is None:  # what an earlier export wrote is all that is left of it
            return {_OUTCOME: NAME_TAKEN if item.is_hidden else REMOVED, _ID: item.id}
        outcome = _in_words(item, item.status) + (DIFFERS if differs else "")
        finished = item.finished_at and item.finished_at.astimezone(self._zone).replace(tzinfo=None, microsecond=0)
        results = map(_result_cells(item).get, self._keys)
        texts = (encode(value).decode() if isinstance(value, dict | list) else value for value in results)
        return dict(enumerate([outcome, item.error, finished, item.id, *texts]))

    def _pair_by_name(self, numbers: dict[_Row, list[int]], queue: ImportedTo) -> None:
        paired = {item.id for item, _ in self._found.values() if item}
        self._by_name = _ask_for_all(numbers, queue)
        for row, alike in numbers.items():
            items = [item for item in self._items_of(row) if item.id not in paired]
            # Pair identical rows with their items in order. After two imports of the file, use the latest items.
            latest = iter(items[-len(alike) :])
            for number in alike:
                item = next(latest, None)
                self._found[number] = item, bool(item and self._differs(item, row))

    def _items_of(self, row: _Row) -> list[RowOutcome]:
        """The items that may be this row's."""
        name = next((name for name in row.names if name in self._by_name), "")
        items = self._by_name.get(name, [])
        if items and name not in row.made_names:
            by_content = self._grouped(name)
            alike = next((by_content[each] for each in row.fingerprints if each in by_content), None)
            # Where names may repeat, an item with different values is different work.
            items = alike or (items if self._unique_names else [item for item in items if not item.fingerprint])
        items = items or self._by_name.get(row.alias or "", [])
        in_batch = self._batch and [item for item in items if item.batch == self._batch]
        return in_batch or items

    def _differs(self, item: RowOutcome, row: _Row) -> bool:
        if not item.edited:
            return bool(item.fingerprint) and item.fingerprint not in row.fingerprints
        columns = set(map(folded, self.own_columns))
        own_cells = {key: cell for key, cell in cells_of(item.edited).items() if folded(key) in columns}
        return fingerprint(own_cells) not in row.fingerprints

    def _grouped(self, name: str) -> dict[str | None, list[RowOutcome]]:
        items = self._by_name[name]
        if len(items) == 1:
            return {items[0].fingerprint: items}
        if name not in self._by_content:
            self._by_content[name] = groups = defaultdict[str | None, list[RowOutcome]](list)
            for item in items:
                own_cells = {key: cell for key, cell in cells_of(item.payload).items() if key in self.own_columns}
                groups[item.fingerprint or fingerprint(own_cells)].append(item)
        return self._by_content[name]


def _rows(chunk: Chunk, options: ImportOptions, unique_names: bool) -> Iterator[_Row]:
    readings = list(filter(None, identify(chunk, options.name, options.plain)))
    usual = usual_names(readings[0].given_names, chunk.texts, options.name) or readings[0].given_names
    each = [zip(*columns, strict=True) for columns in zip(*((r.names(), *r) for r in readings), strict=True)]
    for names, given_names, fingerprints, usual_name in zip(*each, usual, strict=True):
        made = () if all(given_names) else tuple(name for name in names if name not in given_names)
        alias = alias_of_values(fingerprints[0], given_names[0]) if given_names[0] and not unique_names else None
        if usual_name not in ("", *names):
            names = (*names, usual_name)
        if usual_name and options.name and options.day_first is not None:
            names = (*names, alias_of_reading(usual_name, options.day_first))
        yield _Row(names, fingerprints, made, alias)


def _ask_for_all(rows: Iterable[_Row], queue: ImportedTo) -> dict[str, list[RowOutcome]]:
    is_made = {name: name in row.made_names for row in rows for name in (*row.names, row.alias) if name}
    by_name = defaultdict[str, list[RowOutcome]](list)
    for some in _in_calls(list(is_made)):
        given, made = [name for name in some if not is_made[name]], [name for name in some if is_made[name]]
        for item in queue.outcomes(names=given or None, made_names=made or None):
            by_name[item.name].append(item)
    return by_name


def _in_calls(names: list[str]) -> Iterator[list[str]]:
    return (names[start : start + _NAMES_IN_A_CALL] for start in range(0, len(names), _NAMES_IN_A_CALL))


def _in_words(item: RowOutcome, status: Status) -> str:
    if item.is_asking:
        return ASKING
    if status in (Status.FAILED_APPLICATION, Status.FAILED_BUSINESS):
        return OUTCOMES[status] + (SETTLED if item.is_settled else PARTLY_DONE if item.has_steps else "")
    return OUTCOMES[status]


def _result_cells(item: RowOutcome) -> dict[str, Any]:
    return item.result if isinstance(item.result, dict) else {} if item.result is None else {"Result": item.result}
