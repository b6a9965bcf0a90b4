"""Optimistic locking for forms: the state that a person saw when they asked for a change."""

from typing import Self

from msgspec import Struct, structs

from worktray.model.enums import Status
from worktray.model.errors import WrongStatus
from worktray.model.schedules import Schedule
from worktray.model.settings import QueueData
from worktray.protocol import wire


class Stale(WrongStatus):
    """The call was refused, because what its sender saw has changed."""


class Seen(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A call that carries this acts only on what has not changed since. A field that is None is not checked."""

    items: dict[str, list[int]] | None = None
    """Item numbers by version. A version is a status, a space, and the number of events in the attempt's history."""
    settings: str | None = None
    """A hash of the queue's settings."""
    pause: str | None = None
    """A hash of what Pause and Resume change."""
    schedule: str | None = None
    """A hash of the schedule that the operation names, or of None if it does not exist."""
    newest_item: int | None = None
    """The highest item number in the queue, or 0 if it was empty."""

    @classmethod
    def settings_of(cls, queue: QueueData) -> Self:
        return cls(settings=_hash([queue.id, queue.settings]))

    @classmethod
    def pause_of(cls, queue: QueueData) -> Self:
        # Each failed probe moves an open breaker's time. That must not make a Resume stale.
        state = {"settings": None, "breaker_open_until": queue.breaker_open_until is not None}
        return cls(pause=_hash(structs.asdict(queue) | state))

    @classmethod
    def schedule_of(cls, schedule: Schedule | None) -> Self:
        times = dict.fromkeys(("next_at", "last_at", "skipped_at", "skipped_because"))  # these change without an edit
        return cls(schedule=_hash(schedule and structs.asdict(schedule) | times))

    def numbers(self) -> list[int]:
        return sorted(number for numbers in (self.items or {}).values() for number in numbers)

    def counts(self) -> dict[Status, int]:
        """How many of the items had each status."""
        counts: dict[Status, int] = {}
        for version, numbers in (self.items or {}).items():
            status = _status(version)
            counts[status] = counts.get(status, 0) + len(numbers)
        return counts


def _status(version: str) -> Status:
    return Status.parse(version.partition(" ")[0])


def _hash(value: object) -> str:
    import hashlib  # slow to load, and only a server needs it

    return hashlib.sha256(wire.encode(value)).hexdigest()[:24]
