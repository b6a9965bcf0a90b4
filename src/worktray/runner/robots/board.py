"""Shared memory between a robot and the supervisor. Writing costs no message, and the data outlives the robot."""

import ctypes
import time
from enum import IntEnum
from multiprocessing.sharedctypes import RawArray, RawValue

from worktray import HeldItem, Item, Status

_INDEXES = {status: index for index, status in enumerate(Status)}
_FAILURES = (Status.FAILED_APPLICATION, Status.ABANDONED)
_GOOD_ENDINGS = (Status.SUCCESS, Status.FAILED_BUSINESS, Status.POSTPONED)
_FAILURE_BYTES = 500
LONGEST_VERSION = 100


class Phase(IntEnum):
    FREE = 0
    TAKEN = 1
    """The handler has not been called yet. The robot may be logging in."""
    WORKING = 2
    RETURNED = 3
    """The handler has returned, and the outcome is on its way to the tray."""


class Place(ctypes.Structure):
    """The state of one item that the robot holds."""

    _fields_ = (
        ("phase", ctypes.c_int8),
        ("item", ctypes.c_int64),  # its number
        ("claim", ctypes.c_char * 129),
        ("taken_at", ctypes.c_double),  # by time.monotonic(), which all processes share
        ("program", ctypes.c_int64),  # the process id of the program that works on it, or 0
    )


class State(ctypes.Structure):
    _fields_ = (
        ("is_stopping", ctypes.c_bool),  # the robot or the supervisor may set it
        ("has_left_loop", ctypes.c_bool),  # true after a return or an error, but not after exit() or a signal
        ("has_had_secret", ctypes.c_bool),  # it has worked on an item with a secret, which it may print
        ("code_version", ctypes.c_char * (4 * LONGEST_VERSION)),  # empty until the tray knows it
        ("reported_at", ctypes.c_double),  # the last heartbeat of its loop
        ("failures_in_row", ctypes.c_int64),
        ("last_failure", ctypes.c_char * _FAILURE_BYTES),
        ("counts", ctypes.c_int64 * len(Status)),
    )


class Board:
    def __init__(self, slots: int) -> None:
        self.state: State = RawValue(State)
        self.state.reported_at = time.monotonic()
        self._places = RawArray(Place, slots)
        # Not shared: only the robot uses these two.
        self._free = list(range(slots))
        self._taken: dict[str, tuple[int, HeldItem]] = {}

    def detach(self) -> None:
        """For a forked child of the robot, whose writes must not reach the supervisor."""
        self.state = State.from_buffer_copy(self.state)
        self._places = type(self._places).from_buffer_copy(self._places)

    @property
    def done(self) -> int:
        return sum(self.state.counts)

    @property
    def good(self) -> int:
        """How many items have ended in a way that shows that the robot works."""
        return sum(map(self.count, _GOOD_ENDINGS))

    @property
    def bad(self) -> int:
        """How many items count towards `max_failures`."""
        return sum(map(self.count, _FAILURES))

    @property
    def has_begun_work(self) -> bool:
        """Whether its login has succeeded."""
        return self.done > 0 or any(place.phase > Phase.TAKEN for place in self._places)

    @property
    def code_version(self) -> str | None:
        return self.state.code_version.decode(errors="ignore") or None

    def count(self, status: Status) -> int:
        return int(self.state.counts[_INDEXES[status]])

    def held(self) -> list[Place]:
        return [place for place in self._places if place.phase]

    def programs(self) -> list[int]:
        return [place.program for place in self._places if place.program]

    def first_place(self) -> Place:
        """For a program that takes its own items. Only its process id is noted there."""
        place: Place = self._places[0]
        return place

    def place_of(self, item: HeldItem) -> Place:
        place: Place = self._places[self._taken[item.claim][0]]
        return place

    def heartbeat(self) -> bool:
        """Records a heartbeat, and returns whether the robot must stop."""
        self.state.reported_at = time.monotonic()
        return bool(self.state.is_stopping)

    def note_taken(self, item: HeldItem) -> None:
        self._taken[item.claim] = self._free.pop(), item
        place = self.place_of(item)
        place.item, place.claim, place.taken_at = item.number, item.claim.encode(), time.monotonic()
        place.phase = Phase.TAKEN

    def move(self, item: HeldItem, phase: Phase) -> None:
        self.place_of(item).phase = phase

    def note_ended(self, item: HeldItem) -> None:
        self.heartbeat()
        self._forget(item)
        self.add_ending(item)

    def forget_those_put_back(self) -> None:
        """Frees the places of the unstarted items that the loop put back as it ended."""
        self.heartbeat()
        for _, item in list(self._taken.values()):
            if item.status in (Status.NEW, Status.POSTPONED):
                self._forget(item)

    def _forget(self, item: HeldItem) -> None:
        self.move(item, Phase.FREE)
        self._free.append(self._taken.pop(item.claim)[0])

    def add_ending(self, item: Item) -> None:
        if item.status in _FAILURES:
            cause = (item.error or "").strip().partition("\n")[0]  # the tray has hidden any secret in it
            self.state.last_failure = f"item {item.name or item.number}: {cause}".encode()[:_FAILURE_BYTES]
            self.state.failures_in_row += 1
        elif item.status in _GOOD_ENDINGS:
            self.state.failures_in_row = 0
        self.add_to_counts(item.status)

    def add_to_counts(self, status: Status) -> None:
        self.state.counts[_INDEXES[status]] += 1
