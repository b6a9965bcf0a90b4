"""A queue's items, with all filters in the address."""

import math
import re
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from starlette.responses import Response

from worktray.model.errors import InvalidInput, shown
from worktray.model.items import ItemData, ItemPage
from worktray.protocol.operations.insights import ListLastChanges
from worktray.protocol.operations.items import Find
from worktray.server.console import selection, sequences
from worktray.server.console.formats import is_number, plain
from worktray.server.console.page_request import PageRequest
from worktray.server.console.rendering import queue_link

_ROWS = 50
_DEFAULT_COLUMNS = 3
_MOST_KEYS = 500
_MOST_PADDED_DECIMALS = 4
_LOOKS_LIKE_A_NUMBER = re.compile(r"-?\d[\d.,' ]*")


def show(request: PageRequest) -> Response:
    queue, found, offset, up_to = request.queue(), ItemPage([], 0), 0, None
    filters, chosen = selection.given(request), request.query.getlist("column")
    view = {"column": chosen, "order": request.query.get("order")}
    order = request.query.get("order") or ("queue" if filters.get("status") == ["new"] else "newest")
    request.labels = selection.LABELS
    request.bound_counts()
    try:
        offset = _ROWS * (parse_page(request.query.get("page", "1")) - 1)
        up_to = request.count_up_to and offset + request.count_up_to
        paging = {"limit": _ROWS, "offset": offset, "order": order, "count_up_to": up_to}
        found = request.call(Find.parse(selection.matches(request) | paging))
    except InvalidInput as error:
        request.error = error
    if found.total and not (found.items or request.is_update):  # the page is past the end
        last_page: dict[str, object] = {"page": math.ceil(found.total / _ROWS)}
        return request.redirect(queue_link(queue, "items", **(filters | view | last_page)))
    keys = payload_keys((item.payload for item in found.items), _MOST_KEYS)
    columns = list(dict.fromkeys(filter(None, chosen))) if chosen else _default_columns(found.items, keys)
    return request.page(
        "items.html",
        queue=queue,
        found=found,
        up_to=up_to,
        offset=offset,
        page=offset // _ROWS + 1,
        filters=filters,
        view=view,
        picks=selection.picks(request),
        columns=[_column(found.items, key) for key in columns],
        keys=list(dict.fromkeys(keys + columns)),
        holding_up=sequences.waiting_for(request, queue.id, found.items),
        most_counted=sequences.MOST_COUNTED,
        last_changes=request.call(ListLastChanges(queue=queue.id, id=[item.id for item in found.items])),
    )


class _Column(NamedTuple):
    key: str
    is_numeric: bool
    decimals: int

    def cell(self, item: ItemData) -> str:
        """Pads numbers to the same count of decimals, so that their decimal points line up."""
        value = _member(item, self.key)
        text = "" if value is None else plain(value)
        if self.decimals and is_number(value) and "e" not in text.lower():
            whole, _, fraction = text.partition(".")
            return f"{whole}.{fraction.ljust(self.decimals, '0')}"
        return text


def _member(item: ItemData, key: str) -> object:
    return item.payload.get(key) if isinstance(item.payload, dict) else None


def _column(items: list[ItemData], key: str) -> _Column:
    """Text that looks like a number, as from a CSV file, is aligned as a number too."""
    values = [value for item in items if (value := _member(item, key)) not in (None, "")]
    is_numeric = bool(values) and all(is_number(each) or _LOOKS_LIKE_A_NUMBER.fullmatch(plain(each)) for each in values)
    decimals = max((len(plain(each).partition(".")[2]) for each in values if is_number(each)), default=0)
    return _Column(key, is_numeric, min(decimals, _MOST_PADDED_DECIMALS) if is_numeric else 0)


def _default_columns(items: list[ItemData], keys: list[str]) -> list[str]:
    """The first keys, except one that only repeats the item's name, as an import's `Reference` does."""

    def differs_from_name(key: str) -> bool:
        rows = (item for item in items if isinstance(item.payload, dict) and key in item.payload)
        return any(plain(item.payload[key]) != item.name for item in rows)

    return list(islice(filter(differs_from_name, keys), _DEFAULT_COLUMNS))


def parse_page(text: str) -> int:
    if not (text.isdecimal() and len(text) < 8 and int(text)):
        raise InvalidInput(f"{shown(text)} is not the number of a page.", field="page")
    return int(text)


def payload_keys(payloads: Iterable[object], most: int = 40) -> list[str]:
    keys = (key for payload in payloads if isinstance(payload, dict) for key in islice(payload, most) if key)
    return list(dict.fromkeys(keys))[:most]
