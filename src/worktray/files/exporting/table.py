"""Items as a table, with a column for each key of their payloads and results."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import chain, islice, repeat
from operator import attrgetter
from typing import IO, Any, get_args

from worktray.files.sizes import MOST_COLUMNS
from worktray.model.errors import InvalidInput
from worktray.model.items import OWN_FIELDS, ItemData
from worktray.protocol.wire import encode

FIRST = ("number", "name", "status")
LAST = ("error", *(name for name in OWN_FIELDS if name not in (*FIRST, "payload", "result", "error")))


TIMES = {name for name, kind in ItemData.__annotations__.items() if datetime in (kind, *get_args(kind))}

Cells = list[Sequence[Any]]
"""Some columns, with a cell for each item of a page."""

_TAGS = LAST.index("tags")
_ITEMS_IN_A_PAGE = 200


class Pages:
    """The table, a page of items at a time. The pages are spooled to a temporary file, because the columns are known
    only after the last item, and a second scan might find different items.

    `prepare` gets a page's first, payload, result and last columns, and returns what is kept of them.
    """

    def __init__(self, items: Iterable[ItemData], spool: IO[bytes], prepare: Callable[..., Any]) -> None:
        self._spool, self._count = spool, 0
        self._payload, self._result = _Spread("payload"), _Spread("result")
        remaining = iter(items)
        while page := list(islice(remaining, _ITEMS_IN_A_PAGE)):
            first, last = (list(zip(*map(attrgetter(*names), page), strict=True)) for names in (FIRST, LAST))
            last[_TAGS] = tuple(map(";".join, last[_TAGS]))
            payloads, results = self._payload.spread(page), self._result.spread(page)
            pickle.dump((prepare(first, payloads, results, last), len(payloads), len(results)), spool)
            self._count += 1

    def names(self) -> list[str]:
        names = [*FIRST, *self._payload.names(), *self._result.names(), *LAST]
        check_width(len(names))
        return names

    def __iter__(self) -> Iterator[tuple[Any, int, int]]:
        """Each prepared page, and how many payload and result columns first appeared after it."""
        self._spool.seek(0)
        for _ in range(self._count):
            kept, payloads, results = pickle.load(self._spool)  # nothing but `__init__` wrote to this file
            yield kept, len(self._payload) - payloads, len(self._result) - results


class _Spread:
    """The columns of one field's keys, in order of first appearance. A non-dictionary value gets a column too."""

    def __init__(self, field: str) -> None:
        self._field = field
        self._keys: dict[str | None, None] = {}

    def __len__(self) -> int:
        return len(self._keys)

    def names(self) -> list[str]:
        return [self._field if key is None else f"{self._field}.{key}" for key in self._keys]

    def spread(self, items: Sequence[ItemData]) -> list[list[Any]]:
        """The items' cells in each column that is known so far."""
        values = list(map(attrgetter(self._field), items))
        if set(map(type, values)) != {dict}:
            values = [value if isinstance(value, dict) else {} if value is None else {None: value} for value in values]
        self._keys |= dict.fromkeys(chain.from_iterable(values))
        check_width(len(self._keys))
        return [_flat(list(map(dict.get, values, repeat(key)))) for key in self._keys]


def _flat(cells: list[Any]) -> list[Any]:
    """Nested values become JSON text."""
    if {dict, list}.isdisjoint(map(type, cells)):
        return cells
    return [encode(cell).decode() if type(cell) in (dict, list) else cell for cell in cells]


def check_width(columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise InvalidInput(
            f"The items need more than {MOST_COLUMNS:,} columns, too many for a sheet. Export to .jsonl."
        )
