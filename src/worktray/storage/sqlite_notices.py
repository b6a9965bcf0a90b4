"""SQLite's stand-in for NOTIFY.

A commit writes its notices to a table, which listeners poll. To skip the wait for the next poll, each listener
registers a doorbell: a loopback UDP port, to which writers send an empty datagram.
"""

import time
from contextlib import suppress
from typing import TYPE_CHECKING

from worktray.model.errors import Error
from worktray.storage.base import Mode, Storage, Transaction
from worktray.storage.wakeups import Wakeups

if TYPE_CHECKING:
    from socket import socket

READ_EVERY_SECONDS = 0.05
"""The fallback for writers whose datagrams do not arrive, such as those in another container."""
_DOORBELL_SECONDS = 60
_NOTICES_KEPT = 1000
_LOOPBACK = "127.0.0.1"


def leave(db: Transaction, wakeups: Wakeups) -> list[int]:
    """Stores the transaction's notices, and returns the doorbells to ring after its commit."""
    for topic in db.topics:
        number = db.value("INSERT INTO wakeups (notice) VALUES (:text) RETURNING number", text=wakeups.notice(topic))
        if number % 100 == 0:
            db.run("DELETE FROM wakeups WHERE number < :old", old=number - _NOTICES_KEPT)
    others = "SELECT port FROM doorbells WHERE until > :now AND listener <> :me"
    return db.column(others, me=wakeups.notice(""))


def ring(doorbells: list[int]) -> None:
    if doorbells:
        with suppress(OSError), _datagram_socket() as sender:
            for port in doorbells:
                sender.sendto(b"", (_LOOPBACK, port))


def listen(storage: Storage) -> None:
    listener = _Listener(storage)
    try:
        while storage.wakeups.is_wanted():
            with suppress(Error):  # the waiters' own calls report it
                listener.hear()
                listener.announce()
            listener.sleep()
    finally:
        listener.close()


class _Listener:
    def __init__(self, storage: Storage) -> None:
        self._storage, self._wakeups = storage, storage.wakeups
        self._heard: int | None = None
        self._next_announcement = 0.0
        self._doorbell: socket | None = None
        with suppress(OSError):  # without a network, polling alone must do
            doorbell = _datagram_socket()
            doorbell.bind((_LOOPBACK, 0))
            doorbell.settimeout(READ_EVERY_SECONDS)
            self._doorbell = doorbell

    def hear(self) -> None:
        if self._heard is None:
            self._heard = self._storage.run(Mode.READ, lambda db: db.value("SELECT max(number) FROM wakeups")) or 0
            self._wakeups.ring()  # notices may have been sent before this listener started
        unheard = "SELECT number, notice FROM wakeups WHERE number > :heard"
        for number, notice in self._storage.run(Mode.READ, lambda db: db.rows(unheard, heard=self._heard)):
            self._heard = number
            self._wakeups.hear(notice)

    def announce(self) -> None:
        if self._doorbell is None or time.monotonic() < self._next_announcement:
            return
        self._next_announcement = time.monotonic() + _DOORBELL_SECONDS / 2
        doorbell = {"port": self._doorbell.getsockname()[1], "me": self._wakeups.notice(""), "kept": _DOORBELL_SECONDS}

        def store(db: Transaction) -> None:
            db.run("DELETE FROM doorbells WHERE until <= :now OR port = :port OR listener = :me", **doorbell)
            db.run("INSERT INTO doorbells VALUES (:port, :me, :now + :kept)", **doorbell)

        self._storage.run(Mode.WRITE, store)
        self.hear()  # a commit just before this one did not know of the doorbell

    def sleep(self) -> None:
        if self._doorbell is None:
            time.sleep(READ_EVERY_SECONDS)
            return
        with suppress(OSError):
            self._doorbell.recv(1)

    def close(self) -> None:
        if self._doorbell:
            self._doorbell.close()


def _datagram_socket() -> "socket":
    import socket  # slow to load, and most processes never wait

    return socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
