"""Memory that a robot shares with the supervisor. Writing to it costs no message, and it outlives the robot."""

import ctypes
import time
from enum import IntEnum
from multiprocessing.sharedctypes import RawArray, RawValue

from worktray import Status

_INDEXES = {status: index for index, status in enumerate(Status)}


class Stage(IntEnum):
    FREE = 0
    TAKEN = 1
    """The handler has not been called yet. The robot may be logging in."""
    WORKING = 2
    RETURNED = 3
    """The handler has returned, and the outcome is on its way to the tray."""


class Place(ctypes.Structure):
    """One item that the robot holds."""

    _fields_ = (
        ("stage", ctypes.c_int8),
        ("item", ctypes.c_int64),  # its number
        ("claim", ctypes.c_char * 129),
        ("taken_at", ctypes.c_double),  # by time.monotonic(), which all processes share
        ("program", ctypes.c_int64),  # the process id of the program that works on it, or 0
    )


class State(ctypes.Structure):
    _fields_ = (
        ("is_stopping", ctypes.c_bool),  # the robot or the supervisor may set it
        ("has_left_loop", ctypes.c_bool),  # by returning or with an error, and not by exit() or a signal
        ("chore_began_at", ctypes.c_double),  # when it began to import, log out or exit, or 0
        ("failures_in_row", ctypes.c_int64),
        ("counts", ctypes.c_int64 * len(Status)),
    )


class Board:
    def __init__(self, slots: int) -> None:
        self.state: State = RawValue(State)
        # A slot takes its next item before it hears that the last one has ended.
        self._places = RawArray(Place, 2 * slots)
        self._free = list(range(2 * slots))
        self._by_claim: dict[str, int] = {}

    def detach(self) -> None:
        """For a forked child of the robot, whose writes must not reach the supervisor."""
        self.state = State.from_buffer_copy(self.state)
        self._places = type(self._places).from_buffer_copy(self._places)

    @property
    def done(self) -> int:
        return sum(self.state.counts)

    def count(self, status: Status) -> int:
        return int(self.state.counts[_INDEXES[status]])

    def held(self) -> list[Place]:
        return [place for place in self._places if place.stage]

    def place_of(self, claim: str) -> Place:
        place: Place = self._places[self._by_claim[claim]]
        return place

    def note_taken(self, number: int, claim: str) -> None:
        self._by_claim[claim] = self._free.pop()
        place = self.place_of(claim)
        place.item, place.claim, place.taken_at = number, claim.encode(), time.monotonic()
        place.stage = Stage.TAKEN

    def note_ended(self, claim: str, status: Status) -> None:
        self.place_of(claim).stage = Stage.FREE
        self._free.append(self._by_claim.pop(claim))
        self.add_to_counts(status)

    def add_to_counts(self, status: Status) -> None:
        self.state.counts[_INDEXES[status]] += 1
        if status in (Status.FAILED_APPLICATION, Status.ABANDONED):
            self.state.failures_in_row += 1
        elif status not in (Status.NEW, Status.IN_PROGRESS):
            self.state.failures_in_row = 0
