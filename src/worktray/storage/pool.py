"""A connection pool that threads share. No connection is kept open across a fork.

A child that inherits an open SQLite connection shares its record of file locks without holding the locks, so even a new
connection in that child can lose commits.
"""

import os
import sys
import threading
import weakref
from collections import deque
from collections.abc import Callable
from typing import Any, Generic, Protocol, TypeVar

from worktray.model.errors import tray_is_closed
from worktray.storage.call_timeout import Locked, limited


class Closable(Protocol):
    def close(self) -> None: ...


Connection = TypeVar("Connection", bound=Closable)
Result = TypeVar("Result")

_lock = threading.Lock()
_changed = threading.Condition(_lock)
_pools: "weakref.WeakSet[Pool[Any]]" = weakref.WeakSet()
_forks = 0


class Pool(Generic[Connection]):
    def __init__(
        self,
        connect: Callable[[], Connection],
        reset: Callable[[Connection], bool],
        size: int,
        timeout: float,
        keep: bool = False,
    ) -> None:
        """`reset` undoes an open transaction, and says whether the connection can be used again.

        With `keep`, connections stay open across a fork. That is for in-memory databases, which the child copies.
        """
        self._connect, self._reset, self._size, self._timeout, self._keep = connect, reset, size, timeout, keep
        self._idle: list[Connection] = []
        self._lent: dict[object, Connection | None] = {}
        self._line: deque[object] = deque()
        """The waiting borrowers, in FIFO order.

        Without it, a thread that borrows again at once would starve the others.
        """
        self._closed = False
        with _lock:
            _pools.add(self)

    def lend(self, use: Callable[[Connection], Result]) -> Result:
        loan = object()
        try:
            result = use(self._borrow(loan))
            self._end(loan)
        except BaseException:
            self._end(loan)  # Ctrl-C may also interrupt `_borrow`, or the `_end` above
            raise
        return result

    def _borrow(self, loan: object) -> Connection:
        with _lock:
            if _forks or self._line or len(self._lent) >= self._size:
                self._wait_for_turn(loan)
            if self._closed:
                raise tray_is_closed()
            self._lent[loan] = connection = self._idle.pop() if self._idle else None
        if connection is None:
            self._lent[loan] = connection = self._connect()
        return connection

    def _end(self, loan: object) -> None:
        connection = self._lent.get(loan)
        is_usable = connection is not None and self._reset(connection)
        with _lock:
            if self._lent.pop(loan, None) is not None and connection is not None and is_usable:
                self._idle.append(connection)
            if self._closed:
                self._close_idle()
            if self._line or _forks:
                _changed.notify_all()

    def discard_idle(self) -> None:
        with _lock:
            self._close_idle()

    def close(self) -> None:
        with _lock:
            self._closed = True
            self._close_idle()

    def _wait_for_turn(self, loan: object) -> None:
        def is_first_and_has_room() -> bool:
            return self._line[0] is loan and len(self._lent) < self._size

        # Wait only briefly for a fork: it may itself be waiting for another connection that this thread holds.
        _changed.wait_for(lambda: not _forks, 1)
        timeout = limited(self._timeout)
        try:
            self._line.append(loan)
            if not _changed.wait_for(is_first_and_has_room, min(timeout, threading.TIMEOUT_MAX)):
                raise Locked(f"Other threads kept the database busy for {timeout:g} seconds.")
        finally:
            if loan in self._line:  # Ctrl-C may have come before it joined
                self._line.remove(loan)
            if self._line and len(self._lent) < self._size:
                _changed.notify_all()

    def _close_idle(self) -> None:
        while self._idle:
            self._idle.pop().close()


def _before_fork() -> None:
    global _forks
    _lock.acquire()
    _forks += 1
    _changed.wait_for(lambda: not any(pool._lent for pool in _pools))
    for pool in _pools:
        if not pool._keep:
            pool._close_idle()


def _after_fork(in_child: bool) -> None:
    global _forks
    _forks = 0 if in_child else _forks - 1
    for pool in _pools if in_child else ():
        pool._line.clear()  # the threads that waited do not exist in the child
    _changed.notify_all()
    _lock.release()


if sys.platform != "win32":
    os.register_at_fork(
        before=_before_fork,
        after_in_parent=lambda: _after_fork(in_child=False),
        after_in_child=lambda: _after_fork(in_child=True),
    )
