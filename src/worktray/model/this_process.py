"""Which process this is, and what a forked child must not take over from its parent."""

import os
import sys
from weakref import WeakSet

pid = os.getpid()
"""Asking the system each time would cost a robot several calls an item."""


class ResetByFork:
    """Holds locks, threads or sockets. `_reset` makes them at first, and again in a forked child."""

    def __init__(self) -> None:
        self._reset()
        _to_reset.add(self)

    def _reset(self) -> None:
        raise NotImplementedError


_to_reset: WeakSet[ResetByFork] = WeakSet()


def _after_fork() -> None:
    global pid
    pid = os.getpid()
    for each in list(_to_reset):
        each._reset()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_after_fork)
