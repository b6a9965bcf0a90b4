"""Finds the item of each row in a file, and builds the cells that show its outcome."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from worktray.files.cells import Chunk
from worktray.files.names import identify
from worktray.files.options import ImportOptions
from worktray.files.result_columns import ASKING, DIFFERS, HEADERS, OUTCOMES, PARTLY_DONE, REMOVED, SETTLED, UNKNOWN
from worktray.files.sizes import MOST_COLUMNS
from worktray.model.enums import Status
from worktray.model.errors import InvalidInput
from worktray.model.rows import cells_of, fingerprint, folded
from worktray.protocol.operations.results import RowOutcome
from worktray.protocol.wire import encode

Ask = Callable[[list[str], list[str]], list[RowOutcome]]
"""Takes given names and made names, as `GetRowOutcomes` does."""

_NAMES_IN_A_CALL = 2000


class _Row(NamedTuple):
    """A row's identity, which is equal for identical rows."""

    names: tuple[str, ...]
    """Its name, and any other that worktray 0.1 gave it."""
    fingerprints: tuple[str, ...]
    made_names: tuple[str, ...]


class Outcomes:
    def __init__(self, chunks: Iterable[Chunk], options: ImportOptions, ask: Ask, unique_names: bool) -> None:
        self._unique_names, self._batch = unique_names, options.batch
        self.own_columns: dict[str, None] = {}
        numbers: dict[_Row, list[int]] = defaultdict(list)
        for chunk in chunks:
            self.own_columns |= dict.fromkeys(chunk.texts)
            for number, row in zip(chunk.numbers, _rows(chunk, options), strict=True):
                numbers[row].append(number)
        self._by_name = _ask_for_all(numbers, ask)
        self._by_content: dict[str, dict[str | None, list[RowOutcome]]] = {}
        self._found: dict[int, tuple[RowOutcome | None, bool]] = {}
        for row, alike in numbers.items():
            items, differs = self._items_of(row)
            # Pair identical rows with their items in order. After two imports of the file, use the latest items.
            latest = iter(items[-len(alike) :])
            for number in alike:
                item = next(latest, None)
                self._found[number] = item, self._edit_differs(item, row) if item and item.edited else differs
        items = [item for _, (item, _) in sorted(self._found.items()) if item]
        self._keys = list({key: None for item in items for key in _result_cells(item)})
        self.headers = [*HEADERS, *(" ".join(key.split()) for key in self._keys)]
        if len(self.own_columns) + len(self.headers) > MOST_COLUMNS:
            raise InvalidInput(f"The results need more than {MOST_COLUMNS:,} columns. Export the items to .jsonl.")
        counts = Counter(item.status for item in items)
        self.counts = {status: counts[status] for status in Status}

    def cells(self, number: int) -> list[Any]:
        """The cells to append to this row: text, numbers, booleans, local times or None. Empty if it is not data."""
        if number not in self._found:
            return []
        item, differs = self._found[number]
        if item is None or item.status is None:
            return [REMOVED if item else UNKNOWN]
        outcome = _in_words(item, item.status) + (DIFFERS if differs else "")
        finished = item.finished_at and item.finished_at.astimezone().replace(tzinfo=None, microsecond=0)
        results = map(_result_cells(item).get, self._keys)
        return [
            outcome,
            item.error,
            finished,
            *(encode(v).decode() if isinstance(v, dict | list) else v for v in results),
        ]

    def _items_of(self, row: _Row) -> tuple[list[RowOutcome], bool]:
        """The items that may be this row's, and whether they were imported with other values."""
        name = next((name for name in row.names if name in self._by_name), None)
        if name is None:
            return [], False
        items, differs = self._by_name[name], False
        if name not in row.made_names:
            by_content = self._grouped(name)
            alike = next((by_content[each] for each in row.fingerprints if each in by_content), None)
            # Where names may repeat, an item with different values is different work.
            unsure = items if self._unique_names else [item for item in items if not item.fingerprint]
            items, differs = (alike, False) if alike else (unsure, bool(unsure and unsure[-1].fingerprint))
        in_batch = self._batch and [item for item in items if item.batch == self._batch]
        return in_batch or items, differs

    def _edit_differs(self, item: RowOutcome, row: _Row) -> bool:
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


def _rows(chunk: Chunk, options: ImportOptions) -> Iterable[_Row]:
    readings = list(filter(None, identify(chunk, options.name, options.plain)))
    each = [zip(*columns, strict=True) for columns in zip(*((r.names(), *r) for r in readings), strict=True)]
    for names, given_names, fingerprints in zip(*each, strict=True):
        made = () if all(given_names) else tuple(name for name in names if name not in given_names)
        yield _Row(names, fingerprints, made)


def _ask_for_all(rows: Iterable[_Row], ask: Ask) -> dict[str, list[RowOutcome]]:
    is_made = {name: name in row.made_names for row in rows for name in row.names}
    names, by_name = list(is_made), defaultdict[str, list[RowOutcome]](list)
    for start in range(0, len(names), _NAMES_IN_A_CALL):
        some = names[start : start + _NAMES_IN_A_CALL]
        for item in ask([name for name in some if not is_made[name]], [name for name in some if is_made[name]]):
            by_name[item.name].append(item)
    return by_name


def _in_words(item: RowOutcome, status: Status) -> str:
    if item.is_asking:
        return ASKING
    if status in (Status.FAILED_APPLICATION, Status.FAILED_BUSINESS):
        return OUTCOMES[status] + (SETTLED if item.is_settled else PARTLY_DONE if item.has_steps else "")
    return OUTCOMES[status]


def _result_cells(item: RowOutcome) -> dict[str, Any]:
    return item.result if isinstance(item.result, dict) else {} if item.result is None else {"Result": item.result}
