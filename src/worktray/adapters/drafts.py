"""An output that its robot may still change. It is stored, but no consumer can take it."""

from collections.abc import Mapping
from hashlib import sha256
from typing import Any

import msgspec

from worktray.client.item import Item
from worktray.model.attachments import parse_file_name


def _digest(value: object) -> str:
    return sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:24]


class Draft:
    def __init__(self, item: Item, files_to_come: set[str]) -> None:
        self.item = item
        self._files: dict[str, str] = {}
        self._files_to_come = files_to_come
        self._has_payload = True

    @property
    def is_whole(self) -> bool:
        """Whether its last save completed."""
        return self._has_payload and not self._files_to_come

    @property
    def fingerprint(self) -> str:
        return _digest([self.item.payload, self._files])

    def save_payload(self, payload: Any, files_to_come: set[str]) -> None:
        self._has_payload, self._files_to_come = False, files_to_come
        self.item.update(payload=payload)
        self._has_payload = True

    def add_file(self, name: str, content: bytes) -> None:
        self._files_to_come.add(name)
        stored = self.item.attach(name, content=content)
        self._files[stored.name] = sha256(content).hexdigest()
        self._files_to_come.remove(name)

    def remove_file(self, name: str) -> None:
        self.item.detach(name)
        self._files.pop(parse_file_name(name), None)

    def has_files(self, digests: Mapping[str, str]) -> bool:
        return digests.items() <= self._files.items()


def delete_superseded(leftovers: list[Item], drafts: list[Draft]) -> int:
    """Deletes a dead attempt's drafts that a new draft fully replaces. Returns how many remain."""
    by_payload: dict[str, list[Draft]] = {}
    for draft in drafts:
        by_payload.setdefault(_digest(draft.item.payload), []).append(draft)
    staying = 0
    for leftover in leftovers:
        files = {name: sha256(leftover.read_file(name)).hexdigest() for name in leftover.files()}
        alike = by_payload.get(_digest(leftover.payload), [])
        if successor := next((draft for draft in alike if draft.has_files(files)), None):
            alike.remove(successor)
            leftover.delete()
        else:
            staying += 1
    return staying
