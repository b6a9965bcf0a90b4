"""The items that a `Start` holds. Its blocks know an item by its id alone, so the claims are kept here."""

import logging
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Any

from msgspec import Struct

from worktray.client.held_item import HeldItem
from worktray.client.item import Item
from worktray.model.enums import Status
from worktray.model.errors import ItemNotFound, NotHolder
from worktray.model.parsing.checked import parse_argument
from worktray.model.parsing.fields import parse_item_id

log = logging.getLogger("worktray")


class Hold(Struct):
    item: HeldItem
    parks: bool = False
    """Whether releasing it parks it for its next stage."""
    deferred_till: datetime | None = None
    """If set, releasing it postpones it until this time."""
    is_done: bool = False
    """The robot has reported a success. If that could not be stored, the item must not be done again."""

    def abandon(self, reason: str) -> None:
        if self.is_done:
            reason = f"The work was done, but its success could not be stored. {reason}"
        self.item.abandon(reason, retry=not self.is_done)
        log.warning("Abandoned the item %s. %s", self.item.id, self.item.error)


class Holds:
    def __init__(self) -> None:
        self._by_id: dict[str, Hold] = {}

    def keep(self, item: HeldItem, parks: bool = False) -> None:
        self._by_id[item.id] = Hold(item, parks)

    def find(self, id: object) -> Hold | None:
        """Finds a held item by its number, or by its GUID in any format."""
        hold = self._by_id.get(id) if isinstance(id, str) else None
        if hold is None:
            key = parse_argument("id", parse_item_id, id)
            by_number = (each for each in self.all() if key.isdigit() and each.item.number == int(key))
            hold = self._by_id.get(key) or next(by_number, None)
        return hold if hold and hold.item.is_held else None

    def forget_if_ended(self, hold: Hold | None) -> None:
        if hold and not hold.item.is_held and self._by_id.get(hold.item.id) is hold:
            self._by_id.pop(hold.item.id, None)

    def abandon_all(self, reason: str) -> None:
        """Abandons every held item. Their outcomes are unknown, so neither a success nor a release would be safe."""
        self.end_each(self.all(), lambda hold: hold.abandon(reason))

    def end_each(self, holds: list[Hold], end: Callable[[Hold], object]) -> None:
        for hold in holds:
            with suppress(NotHolder, ItemNotFound):  # somebody else has dealt with it
                if hold.item.is_held:
                    end(hold)
            self._by_id.pop(hold.item.id, None)

    def latest(self) -> HeldItem | None:
        """The item that was taken last, of those that are still held."""
        return next((hold.item for hold in reversed(self.all()) if hold.item.is_held), None)

    def all(self) -> list[Hold]:
        return list(self._by_id.values())


def put_back(item: Item, changes: dict[str, Any]) -> None:
    """Makes an item available to robots again, from `not_before` if that is among the changes."""
    waits_already = item.status == Status.NEW or (item.status == Status.POSTPONED and not item.parked)
    if waits_already and not changes.get("force"):
        due_now: dict[str, Any] = {"not_before": None}
        item.update(**due_now | changes)
    else:
        item.release(**changes)
