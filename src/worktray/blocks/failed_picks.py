"""Picking a failed work item, which means adding its retry and taking that."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from worktray.client.held_item import HeldItem
from worktray.client.item import Item
from worktray.client.queue import Queue
from worktray.client.tray import Tray
from worktray.model.enums import Status
from worktray.model.errors import ItemNotFound, WrongStatus

_FAILED = (Status.FAILED_APPLICATION, Status.FAILED_BUSINESS)
_STOPS = ("paused", "breaker_open", "at_capacity", "closed", "rate_limited")
_FIRST_FEW = 10


class FailedPicks:
    """Picks each failed item at most once. Otherwise a loop would never get past an item that always fails."""

    def __init__(self) -> None:
        self._picked: set[str] = set()
        self._began: datetime | None = None

    def pick(self, tray: Tray, queue: Queue, filters: dict[str, Any], lease: float) -> HeldItem | None:
        for failed in self._candidates(queue, filters):
            with suppress(WrongStatus, ItemNotFound):  # another robot or a person was faster
                if self._was_picked(tray, failed):
                    continue
                # If the queue hands nothing out now, the retry would be left behind for any robot to take.
                if any(reason.cause in _STOPS for reason in queue.explain(id=failed.id).reasons):
                    return None
                retry = failed.retry(note="A robot picked it with the status Failed.")
                self._picked.add(retry.id)
                self._began = self._began or retry.created_at
                if taken := queue.take(id=retry.id, lease=lease):
                    return taken
        return None

    def _candidates(self, queue: Queue, filters: dict[str, Any]) -> Iterator[Item]:
        filters = filters | {"status": _FAILED, "settled": False}  # never retry what a person has settled
        # Fast path: items that failed before our first pick cannot be our own retries, so try those first.
        yield from queue.find(finished_to=self._began, limit=_FIRST_FEW, count_up_to=1, **filters)
        yield from queue.scan(**filters)

    def _was_picked(self, tray: Tray, failed: Item) -> bool:
        """Whether this attempt or an earlier one of the same item is a retry that was added here."""
        id, earlier = failed.id, failed.retry_of
        while self._picked and id not in self._picked and earlier:
            id, earlier = earlier, tray.item(earlier).retry_of
        return id in self._picked
