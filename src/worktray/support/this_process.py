"""The process id, and state that a forked child must not inherit."""

import os
import sys
from weakref import WeakSet

pid = os.getpid()
"""Cached, because a robot would otherwise make several system calls for each item."""


class ResetByFork:
    """A base for objects with locks, threads or sockets. `_reset` creates them, and runs again in a forked child."""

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
