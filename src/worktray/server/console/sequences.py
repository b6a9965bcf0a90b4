"""What the console's pages tell of sequences."""

from collections.abc import Iterable
from typing import Any

from worktray.model.enums import WAITING
from worktray.model.items import ItemData
from worktray.model.reports import SequenceData
from worktray.protocol.operations.queues import ListSequences
from worktray.server.console.page_request import PageRequest

MOST_COUNTED = 10_000
MOST_LISTED = 100


def _find(request: PageRequest, queue: str, **filters: object) -> list[SequenceData]:
    bounds = {"limit": MOST_LISTED, "count_up_to": MOST_COUNTED}
    return request.call(ListSequences.parse({"queue": queue, **bounds, **filters}))


def around(request: PageRequest, item: ItemData) -> dict[str, Any]:
    """The values for `parts/turn.html`."""
    found = _find(request, item.queue, sequence=item.sequence) if item.sequence else []
    turn = found[0] if found else None
    is_behind = turn is not None and turn.item_id != item.id and item.status in WAITING
    return {"turn": turn, "is_behind": is_behind, "most_counted": MOST_COUNTED}


def waiting_for(request: PageRequest, queue: str, items: Iterable[ItemData]) -> dict[int, int]:
    """How many items wait for each of these that has its sequence's turn, by its number."""
    ids = [item.id for item in items if item.sequence]
    return {each.item_number: each.waiting for each in _find(request, queue, id=ids)} if ids else {}


def stuck(request: PageRequest, queue: str, *, abandoned: bool, parked: bool, asking: bool) -> list[SequenceData]:
    """Those that wait for an item which needs a person, the longest first. It looks only for the kinds that exist."""
    kinds: list[tuple[bool, dict[str, object]]] = [
        (abandoned, {"status": ["abandoned", "failed_application", "failed_business"]}),
        (parked, {"postponed": "parked"}),
        (asking, {"postponed": "asking"}),
    ]
    found = [each for exists, filters in kinds if exists for each in _find(request, queue, **filters) if each.waiting]
    return sorted(found, key=lambda each: -each.waiting)
