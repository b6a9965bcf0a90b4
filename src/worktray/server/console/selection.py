"""The items that a page's query string selects."""

from itertools import chain

from worktray.protocol.operations.insights import ListNumbers
from worktray.server.console.page_request import PageRequest

_LISTS = ("id", "status", "priority", "postponed", "not_postponed")
_NOT_FILTERS = ("column", "page", "order", "pick", "back", "format")
LABELS = {
    "search": "Search",
    "name": "Name",
    "type": "Type",
    "stage": "Stage",
    "tags": "Tags",
    "batch": "Batch",
    "sequence": "Sequence",
    "worker": "Robot",
    "code_version": "Code version",
    "payload": "Payload has",
    "id": "Numbers or ids",
    "created_from": "Added from",
    "created_to": "Added until",
    "finished_from": "Ended from",
    "finished_to": "Ended until",
    "deadline_from": "Deadline from",
    "deadline_to": "Deadline until",
}
"""The labels of the filters that are typed in."""
_GROUPS = ("cause", "at_risk")


def given(request: PageRequest) -> dict[str, list[str]]:
    """The filters in the query, with surrounding spaces from pasting stripped."""
    named = {name: list(filter(None, map(str.strip, request.query.getlist(name)))) for name in request.query}
    return {name: values for name, values in named.items() if values and name not in _NOT_FILTERS}


def picks(request: PageRequest) -> list[str]:
    """The numbers of the ticked items."""
    return list(dict.fromkeys(request.query.getlist("pick")))


def matches(request: PageRequest, **more: object) -> dict[str, object]:
    """The filters as arguments for an operation. A misspelt one is kept, so that the operation refuses it."""
    found: dict[str, object] = {}
    for name, values in given(request).items():
        if name in _LISTS:
            found[name] = [each for value in values for each in value.replace(",", " ").split()]
        else:
            is_time = name.endswith(("_from", "_to"))
            found[name] = request.clock.from_field(name, values[-1]) if is_time else values[-1]
    for span in ("created", "finished", "deadline"):
        request.clock.require_order(found.get(f"{span}_from"), found.get(f"{span}_to"), f"{span}_to")
    found |= {"queue": request.parts["queue"], **more}
    if found.keys().isdisjoint(_GROUPS):
        return found
    # Only ListNumbers knows these filters, so they become the numbers of their items.
    numbers = chain.from_iterable(request.call(ListNumbers.parse(found)).values())
    return {name: value for name, value in found.items() if name not in _GROUPS} | {"id": list(map(str, numbers))}


def chosen(request: PageRequest) -> dict[str, object]:
    """What an action applies to: the ticked items, or with none ticked all that match."""
    ticked = picks(request)
    return matches(request, id=ticked) if ticked else matches(request)
