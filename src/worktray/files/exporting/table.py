"""Items as the rows of one table, with a column for each key of their payloads and results."""

from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import IO, Any

from worktray.files.sizes import MOST_COLUMNS
from worktray.model.errors import InvalidInput
from worktray.model.items import OWN_FIELDS, ItemData
from worktray.model.wire import decoder, encode

EXCEL_CELL_LENGTH = 32_767

_FIRST = ("number", "name", "status")
_NESTED = ("payload", "result")
_LAST = ("error", *(name for name in OWN_FIELDS if name not in (*_FIRST, *_NESTED, "error")))
_TAGS = _LAST.index("tags")
_first_fields, _last_fields = attrgetter(*_FIRST), attrgetter(*_LAST)


class ExportTable:
    def __init__(self, items: Iterable[ItemData], spool: IO[bytes]) -> None:
        self._spool = spool
        self._payload, self._result = _Spread("payload"), _Spread("result")
        self.may_have_long_cells = False
        for item in items:
            self._payload.note(item.payload)
            self._result.note(item.result)
            if spool.write(encode(item) + b"\n") > EXCEL_CELL_LENGTH:
                self.may_have_long_cells = True
        self.columns = [*_FIRST, *self._payload.columns(), *self._result.columns(), *_LAST]
        check_width(len(self.columns))

    def rows(self) -> Iterator[list[Any]]:
        """Cells are text, numbers, truth values, times or None."""
        self._spool.seek(0)
        for item in map(decoder(ItemData).decode, self._spool):
            last = list(_last_fields(item))
            last[_TAGS] = ";".join(item.tags)
            yield [*_first_fields(item), *self._payload.cells(item.payload), *self._result.cells(item.result), *last]


class _Spread:
    """The columns of one field: one for each key, and one more if it is ever no dictionary."""

    def __init__(self, field: str) -> None:
        self._field = field
        self._keys: dict[str, None] = {}
        self._has_whole = False

    def note(self, value: object) -> None:
        if not isinstance(value, dict):
            self._has_whole |= value is not None
        elif not value.keys() <= self._keys.keys():
            self._keys |= dict.fromkeys(value)
            check_width(len(self._keys))

    def columns(self) -> list[str]:
        return [self._field] * self._has_whole + [f"{self._field}.{key}" for key in self._keys]

    def cells(self, value: object) -> list[Any]:
        whole, members = (None, value) if isinstance(value, dict) else (value, {})
        cells = [whole] * self._has_whole + list(map(members.get, self._keys))
        return [encode(cell).decode() if type(cell) in (dict, list) else cell for cell in cells]


def check_width(columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise InvalidInput(
            f"The items need more than {MOST_COLUMNS:,} columns, too many for a sheet. Export to .jsonl."
        )
