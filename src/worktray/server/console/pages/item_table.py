"""A queue's items, with all filters in the address."""

from collections.abc import Iterable
from itertools import islice

from starlette.responses import Response

from worktray.model.errors import InvalidInput, shown
from worktray.model.items import ItemData, ItemPage
from worktray.model.operations.items import Find
from worktray.server.console import selection
from worktray.server.console.formats import plain
from worktray.server.console.page_request import PageRequest

_ROWS = 50
_DEFAULT_COLUMNS = 3
_MOST_KEYS = 40


def show(request: PageRequest) -> Response:
    queue, found, offset, up_to = request.queue(), ItemPage([], 0), 0, None
    filters = selection.given(request)
    order = request.query.get("order") or ("queue" if filters.get("status") == ["new"] else "newest")
    request.bound_counts()
    try:
        offset = _ROWS * (_page(request.query.get("page", "1")) - 1)
        up_to = request.count_up_to and offset + request.count_up_to
        paging = {"limit": _ROWS, "offset": offset, "order": order, "count_up_to": up_to}
        found = request.call(Find.parse(selection.matches(request) | paging))
    except InvalidInput as error:
        request.error = error
    keys = payload_keys(item.payload for item in found.items)
    chosen = request.query.getlist("column")
    columns = list(dict.fromkeys(filter(None, chosen))) if chosen else _default_columns(found.items, keys)
    return request.page(
        "items.html",
        queue=queue,
        found=found,
        up_to=up_to,
        offset=offset,
        page=offset // _ROWS + 1,
        filters=filters,
        view={"column": chosen, "order": request.query.get("order")},
        columns=columns,
        keys=list(dict.fromkeys(keys + columns)),
    )


def _default_columns(items: list[ItemData], keys: list[str]) -> list[str]:
    """The first keys, but for one that only repeats the item's name, as an import's `Reference` does."""

    def says_more(key: str) -> bool:
        rows = (item for item in items if isinstance(item.payload, dict) and key in item.payload)
        return any(plain(item.payload[key]) != item.name for item in rows)

    return list(islice(filter(says_more, keys), _DEFAULT_COLUMNS))


def _page(text: str) -> int:
    if not (text.isdecimal() and len(text) < 8 and int(text)):
        raise InvalidInput(f"page: {shown(text)} is not the number of a page.")
    return int(text)


def payload_keys(payloads: Iterable[object]) -> list[str]:
    keys = (key for payload in payloads if isinstance(payload, dict) for key in islice(payload, _MOST_KEYS) if key)
    return list(dict.fromkeys(keys))[:_MOST_KEYS]
