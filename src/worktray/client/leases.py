"""Renews the leases of a tray's held items and workflow instances, from one background thread."""

import math
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

from msgspec import Struct

from worktray.client.evidence.held_logs import HeldLog
from worktray.model.errors import Error
from worktray.protocol.operations.work import Proof, Renew
from worktray.support.log import log
from worktray.support.this_process import ResetByFork

_RENEWALS_IN_A_LEASE = 3
_LOG_DELAY_SECONDS = 2


class Lease(Struct, gc=False):
    id: str
    seconds: float
    is_workflow: bool


class Leases(ResetByFork):
    def __init__(self, call: Callable[[Renew], list[str]]) -> None:
        self._call = call
        super().__init__()

    def _reset(self) -> None:
        self._held: dict[str, Lease] = {}
        self.logs: dict[str, HeldLog] = {}
        """By claim, for the held items that have logged something."""
        self._ending: set[str] = set()
        self._lock = threading.RLock()  # a signal handler may log, and so call `renew_soon`
        self._changed = threading.Condition(self._lock)
        self._next_renewal = math.inf
        self._is_running = False

    def keep(self, claim: str, lease: Lease) -> None:
        if claim in self._held:
            return
        with self._lock:
            self._held[claim] = lease
            due = time.monotonic() + lease.seconds / _RENEWALS_IN_A_LEASE
            if due < self._next_renewal:
                self._next_renewal = due
                self._changed.notify()
            if not self._is_running:
                threading.Thread(target=self._run, name="worktray-leases", daemon=True).start()
                self._is_running = True

    def let_go(self, claim: str) -> None:
        self._held.pop(claim, None)
        if self.logs and (held_log := self.logs.pop(claim, None)):
            held_log.close()

    def renew_soon(self) -> None:
        """Brings the next renewal forward, because it takes the logs' new lines along."""
        due = time.monotonic() + _LOG_DELAY_SECONDS
        if due < self._next_renewal < math.inf:
            with self._lock:
                self._next_renewal = min(due, self._next_renewal)
                self._changed.notify()

    @contextmanager
    def ending(self, claims: Collection[str]) -> Iterator[None]:
        """Wraps a call that ends these items, and the `let_go` after it.

        A renewal may run after the ending and yet be answered first. It must not report these items as lost.
        """
        self._ending.update(claims)
        try:
            yield
        finally:
            self._ending.difference_update(claims)

    def close(self) -> None:
        with self._lock:
            self._held.clear()
            self._next_renewal = 0
            self._changed.notify()

    def _run(self) -> None:
        while held := self._wait_for_turn():
            items, workflows = (
                [Proof(id=lease.id, claim=claim) for claim, lease in held.items() if lease.is_workflow is kind]
                for kind in (False, True)
            )
            try:
                lost = self._call(Renew(items=items, workflows=workflows))
            except Exception as error:  # this thread must survive any error, to try again
                if self._held:
                    log().warning("Could not renew the leases: %s", error, exc_info=not isinstance(error, Error))
                continue
            self._report(lost)

    def _wait_for_turn(self) -> dict[str, Lease]:
        """Waits until a renewal is due, and returns the leases. An empty result ends the thread."""
        with self._lock:
            while (left := self._next_renewal - time.monotonic()) > 0:
                self._changed.wait(min(left, threading.TIMEOUT_MAX))
            held = self._held.copy()
            shortest = min((lease.seconds for lease in held.values()), default=math.inf)
            self._next_renewal = time.monotonic() + shortest / _RENEWALS_IN_A_LEASE
            self._is_running = bool(held)
            return held

    def _report(self, lost: list[str]) -> None:
        for claim in lost:
            if claim not in self._ending and (lease := self._held.pop(claim, None)):
                kind = "workflow instance" if lease.is_workflow else "item"
                log().warning("Lost the %s %s: its time ran out, or somebody else has dealt with it.", kind, lease.id)
