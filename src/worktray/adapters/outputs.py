"""The outputs of one input. Each is named after its content, so that a retry can skip those already released."""

import logging
from collections import Counter
from contextlib import suppress
from typing import Any

from worktray.adapters.drafts import Draft, delete_superseded
from worktray.client.item import Item
from worktray.client.queue import Queue
from worktray.model.errors import DuplicateName, ItemNotFound
from worktray.model.ids import new_id

log = logging.getLogger("worktray")

_TAG = "draft"
_CHOICE = "Release it to have it done, or delete it."
_UNFINISHED = f"Its robot has not handed it on. If that robot is gone, it may lack files. {_CHOICE}"
_HALF_SAVED = f"Its last save failed, so it lacks files or changes. {_CHOICE}"
_DOUBTFUL = f"It may repeat an output of an earlier attempt, which was handed on with other content. {_CHOICE}"


class Outputs:
    def __init__(self, queue: Queue, parent: Item, first_attempt: Item) -> None:
        self.drafts: dict[str, Draft] = {}
        self._queue = queue
        self._parent = parent
        self._prefix = f"output-{first_attempt.number}-"
        self._own_ids: set[str] = set()
        self._made: Counter[str] = Counter()
        self._names: set[str] = set()
        self._doubted = 0

    def create(self, payload: Any, files_to_come: set[str]) -> Item:
        name = f"{self._prefix}{new_id()}"
        item = self._queue.add(payload, name=name, tags=[_TAG], remarks=_UNFINISHED, draft=True, parent=self._parent.id)
        self.drafts[item.id] = Draft(item, files_to_come)
        self._own_ids.add(item.id)
        return item

    def hand_on(self) -> None:
        """Releases the drafts to consumers, except those that an earlier attempt released or may have released."""
        # If an error interrupts this, the remaining drafts stay stored for a retry or a person.
        drafts, self.drafts = list(self.drafts.values()), {}
        whole = {self._name(draft): draft for draft in drafts if draft.is_whole}
        earlier = [item for item in self._queue.scan(name=f"{self._prefix}*") if item.id not in self._own_ids]
        handed_on = {item.name for item in earlier if not item.draft}
        # An earlier output that this attempt did not repeat may match a fresh one, say with a new timestamp. So hold
        # back that many fresh ones for a person.
        fresh = [name for name in whole if name not in handed_on]
        doubtful = set(fresh[: max(0, len(handed_on - self._names) - self._doubted)])
        self._doubted += len(doubtful)
        for name, draft in whole.items():
            with suppress(ItemNotFound):  # a person or a later attempt has dealt with it
                if name in handed_on:
                    draft.item.delete()
                elif name in doubtful:
                    draft.item.update(remarks=_DOUBTFUL)
                else:
                    _release(draft.item, name)
        for draft in drafts:
            if not draft.is_whole:
                draft.item.update(remarks=_HALF_SAVED)
        leftovers = delete_superseded([item for item in earlier if item.draft], list(whole.values()))
        if waiting := leftovers + len(doubtful) + len(drafts) - len(whole):
            message = "Outputs of item %s that wait in %r for a person, with the tag %r: %s. Their remarks say why."
            log.warning(message, self._parent.number, self._queue.name, _TAG, waiting)

    def _name(self, draft: Draft) -> str:
        """Identical outputs of one attempt are separate work, so the name ends in a counter."""
        fingerprint = draft.fingerprint
        self._made[fingerprint] += 1
        self._names.add(name := f"{self._prefix}{fingerprint}-{self._made[fingerprint]}")
        return name


def _release(draft: Item, name: str) -> None:
    try:
        draft.release(name=name, tags=[], remarks=None)
    except DuplicateName:  # an earlier attempt released this output, and it has been deleted since
        draft.delete()
