"""What the supervisor and a robot's process tell each other."""

import ctypes
import sys
import time
from typing import Any, NamedTuple

from worktray import InvalidInput, Queue, Status
from worktray.cli.connection import Connection
from worktray.cli.running.functions import Function
from worktray.client.robot import Limits
from worktray.model.operations.work import Take
from worktray.model.parsing.times import to_datetime

if sys.platform == "win32":
    from multiprocessing.connection import PipeConnection as Pipe
else:
    from multiprocessing.connection import Connection as Pipe

__all__ = ["GRACE_SECONDS", "Board", "Notice", "Pipe", "Plan"]

GRACE_SECONDS = 3
"""How long a robot that is told to abandon its item has to do so, before it is killed."""


class Plan(NamedTuple):
    connection: Connection
    queue: str
    work: Function | list[str]
    """A handler, or a program with its arguments."""
    session: Function | None
    loop: dict[str, Any]
    """Arguments of `process`."""
    filters: dict[str, Any]
    keeps_off_stdout: bool = False

    @classmethod
    def checked(
        cls,
        connection: Connection,
        queue: str,
        work: Function | list[str],
        session: Function | None,
        loop: dict[str, Any],
        filters: dict[str, Any],
    ) -> "Plan":
        """Refuses now what each robot would refuse only after the file is loaded."""
        if connection.url == ":memory:":
            raise InvalidInput("Robots are separate processes, so they cannot share :memory:. Give a file.")
        for_take = {name: value for name, value in loop.items() if name in Take.__struct_fields__}
        Take.parse({"queue": queue, **filters, **for_take})
        limits = Limits.parse({name: value for name, value in loop.items() if name not in for_take})
        if limits.until:  # the same moment for a robot that starts later
            loop = loop | {"until": to_datetime(limits.until.at(time.time()))}
        return cls(connection, queue, work, session, loop, filters)

    def expected(self, queue: Queue) -> int:
        takeable: dict[str, Any] = {"postponed": "parked"} if self.loop.get("parked") else {"status": "new"}
        waiting = queue.count(**self.filters | takeable)
        return min(waiting, int(self.loop.get("limit", waiting)))


class Board(ctypes.Structure):
    """Memory that a robot shares with the supervisor. It costs no message, and outlives the robot."""

    _fields_ = (
        ("is_stopping", ctypes.c_bool),  # either may set it
        ("counts", ctypes.c_int64 * len(Status)),
        ("item", ctypes.c_int64),  # the number of the one in hand, or 0
        ("claim", ctypes.c_char * 129),
        ("program", ctypes.c_int64),  # the process id of the one that runs, or 0
    )

    def note_ended(self, status: Status) -> None:
        self.item = 0
        self.counts[_PLACES[status]] += 1

    def count(self, status: Status) -> int:
        return int(self.counts[_PLACES[status]])


_PLACES = {status: place for place, status in enumerate(Status)}


class Notice(NamedTuple):
    text: str
    is_error: bool = False
    """The robot ends because of it."""
    stops_all: bool = False
