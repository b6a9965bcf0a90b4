"""Follows the items that a program with its own loop has taken, from any queue, until they end."""

import shutil
from collections import defaultdict
from contextlib import suppress

import msgspec

from worktray import Item, ItemNotFound, NotHolder, QueueNotFound, Status, Tray, WrongStatus
from worktray.client.supervised import Supervision, Taken
from worktray.runner.robots import evidence_folders

_IDS_IN_A_CALL = 1000
_WENT_WRONG = (Status.IN_PROGRESS, Status.ABANDONED, Status.FAILED_APPLICATION, Status.FAILED_BUSINESS)


class TakenItems:
    """It learns of them from the file in which the program notes each take."""

    def __init__(self, supervision: Supervision, tray: Tray) -> None:
        self._folder, self._file, self._tray = supervision.folder, supervision.takes_file, tray
        self._read_up_to = 0
        self._claims: set[str] = set()
        self._held: dict[str, Taken] = {}
        self._evidence_owner: tuple[Item, str] | None = None
        """The item, with its claim, that gets the program's files: the last that went wrong, or else the last one."""
        self.count = 0

    @property
    def holds_any(self) -> bool:
        return bool(self._held)

    def newly_ended(self) -> list[Item]:
        """The items that have ended since the last call, in the order of their endings."""
        items = self._look_up()
        ended = [item for item in items if item.status != Status.IN_PROGRESS]
        for item in ended:
            self._note_evidence(item)
        self._held = {item.id: self._held[item.id] for item in items if item.status == Status.IN_PROGRESS}
        return ended

    def wind_up(self, reason: str) -> list[Item]:
        """After the program's end: stores its evidence, and abandons and returns what it still held."""
        items, abandoned = self._look_up(), list[Item]()
        for item in items:
            self._note_evidence(item)
        for folder in evidence_folders.left_behind(self._folder, evidence_folders.OF_ALL_ITEMS):
            if self._evidence_owner:
                evidence_folders.keep(folder, *self._evidence_owner)
            shutil.rmtree(folder, ignore_errors=True)
        for item in items:
            if item.status == Status.IN_PROGRESS:
                with suppress(NotHolder, ItemNotFound, WrongStatus):  # it was put back, and another robot has it now
                    abandoned.append(self._tray.item(item.id, self._held[item.id].claim).abandon(reason))
        return abandoned

    def _note_evidence(self, item: Item) -> None:
        claim = self._held[item.id].claim
        if item.status in (Status.IN_PROGRESS, Status.ABANDONED):
            evidence_folders.rescue(self._folder, item, claim)
        if item.status in _WENT_WRONG or not (self._evidence_owner and self._evidence_owner[0].status in _WENT_WRONG):
            self._evidence_owner = item, claim

    def forget_all(self) -> None:
        self._file.unlink(missing_ok=True)
        self._read_up_to, self._claims, self._held, self._evidence_owner = 0, set(), {}, None

    def _look_up(self) -> list[Item]:
        """In the order of their endings, with those that are still held last."""
        self._read_new_lines()
        found: list[Item] = []
        by_queue = defaultdict(list)
        for taken in self._held.values():
            by_queue[taken.queue].append(taken.id)
        for name, ids in by_queue.items():
            with suppress(QueueNotFound):  # the program also uses another tray
                queue = self._tray.queue(name)
                for start in range(0, len(ids), _IDS_IN_A_CALL):
                    found += queue.scan(id=ids[start : start + _IDS_IN_A_CALL], all_attempts=True)
        return sorted(found, key=lambda item: (item.status == Status.IN_PROGRESS, item.finished_at or item.created_at))

    def _read_new_lines(self) -> None:
        with suppress(FileNotFoundError), self._file.open("rb") as file:
            file.seek(self._read_up_to)
            for line in file:
                if not line.endswith(b"\n"):  # it is still being written
                    break
                self._read_up_to += len(line)
                with suppress(msgspec.DecodeError):  # on Windows, two processes' lines can overwrite each other
                    self._add(msgspec.json.decode(line, type=Taken))

    def _add(self, taken: Taken) -> None:
        if taken.claim not in self._claims:  # each command that is given the claim notes it again
            self._claims.add(taken.claim)
            self._held[taken.id] = taken
            self.count += 1
