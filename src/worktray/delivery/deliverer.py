"""Sends the waiting events, with a thread for each subscription, so that a target which hangs delays no other."""

import os
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Self, TypeVar

from worktray.delivery.machine_watch import MachineWatch
from worktray.engine.core import cipher
from worktray.engine.core.context import Context
from worktray.engine.dispatch import Engine
from worktray.engine.notifications import deliveries
from worktray.engine.notifications.deliveries import DeliveryBatch, Failure, Try
from worktray.model.access import Caller
from worktray.model.errors import Error, InvalidInput
from worktray.protocol.operations.items import CountItems
from worktray.storage.base import Mode
from worktray.support.log import log
from worktray.support.plurals import counted

Result = TypeVar("Result")

_CALLER = Caller("deliverer")
_POLL_SECONDS = 0.25  # polling costs robots nothing, while wake-ups would cost a NOTIFY for each event
_CATCH_UP_SECONDS = 2
_SENDING_SECONDS = 5
"""No send starts later than this after the lease began, so that it finishes before the lease ends."""
_CLOSING_SECONDS = 2


class Deliverer:
    """Delivers for as long as its `with` block lasts. Any number may work on one tray."""

    def __init__(
        self, engine: Engine, console_url: str | None = None, say: Callable[[str], None] | None = None
    ) -> None:
        """Messages link to WORKTRAY_CONSOLE_URL, or else to `console_url`. `say` gets a line for each try."""
        self._say = say or log().info
        self._engine, self._console_url = engine, os.environ.get("WORKTRAY_CONSOLE_URL") or console_url
        self._senders: dict[str, threading.Thread] = {}
        self._closed = threading.Event()
        self._watcher = threading.Thread(target=self._watch, name="worktray-deliverer", daemon=True)
        self._last_error: str | None = None

    def __enter__(self) -> Self:
        self._watcher.start()
        return self

    def __exit__(self, *_: object) -> None:
        """Waits briefly for running sends. One that takes longer is given up, and another deliverer will repeat it."""
        self._closed.set()
        deadline = time.monotonic() + _CLOSING_SECONDS
        for thread in (self._watcher, *self._senders.copy().values()):
            thread.join(max(deadline - time.monotonic(), 0))

    def deliver_all(self) -> None:
        """Sends what is waiting at once, without gathering more events, and returns. For a process about to end."""
        self._wait_for_senders()
        self._catch_up_queues()
        self._start_senders(hurry=True)
        self._wait_for_senders()

    def _wait_for_senders(self) -> None:
        for sender in self._senders.copy().values():
            sender.join()

    def _watch(self) -> None:
        machines, looked_at = MachineWatch(self._engine.storage), -float(_CATCH_UP_SECONDS)
        while not self._closed.wait(_POLL_SECONDS):
            if time.monotonic() >= looked_at + _CATCH_UP_SECONDS:
                if looked_at > 0:  # not at once: machines may be just coming back from an outage that we did not see
                    self._run_logging_errors(machines.look)
                looked_at = time.monotonic()
                self._run_logging_errors(self._catch_up_queues)
            self._run_logging_errors(self._start_senders)

    def _catch_up_queues(self) -> None:
        """Makes subscribed queues catch up. Without any other call, a dead robot's item would never be abandoned."""
        for name in self._run(Mode.READ, deliveries.queues_behind):
            self._engine.call(CountItems(queue=name, id=[]), _CALLER)

    def _start_senders(self, hurry: bool = False) -> None:
        for name in self._run(Mode.READ, partial(deliveries.due_subscriptions, hurry=hurry)):
            if not (name in self._senders and self._senders[name].is_alive()):
                work = partial(self._run_logging_errors, partial(self._send_all, name, hurry))
                sender = threading.Thread(target=work, name="worktray-sender", daemon=True)
                sender.start()
                self._senders[name] = sender

    def _send_all(self, name: str, hurry: bool) -> None:
        while not self._closed.is_set() and (
            batch := self._run(Mode.WRITE, lambda ctx: deliveries.lease(ctx, name, hurry))
        ):
            tries = self._send(batch)
            self._run(Mode.WRITE, partial(deliveries.report, name=name, tries=tries))
            if sent := sum(len(each.ids) for each in tries if not each.failure):
                self._say(f"Delivered {counted(sent, 'event')} to {name}.")
            if failure := deliveries.last_failure(tries):
                self._say(f"Could not deliver to {name}. {failure.reason}")
                return

    def _send(self, batch: DeliveryBatch) -> list[Try]:
        from worktray.delivery import messages, webhooks

        row, waiting = batch.subscription, batch.deliveries
        try:
            address, secret = (cipher.unseal(sealed).decode() if sealed else "" for sealed in (row.address, row.secret))
        except InvalidInput:
            failure = Failure("WORKTRAY_KEY of the process that delivers cannot decrypt the address.")
            return [Try([each.id for each in waiting], failure)]
        tries, stop_at = [], time.monotonic() + _SENDING_SECONDS
        is_webhook = row.kind == "webhook"
        for each in (
            webhooks.send(address, secret, waiting)
            if is_webhook
            else messages.send(address, waiting, self._console_url)
        ):
            tries.append(each)
            if self._closed.is_set() or time.monotonic() > stop_at:
                break
        return tries

    def _run(self, mode: Mode, work: Callable[[Context], Result]) -> Result:
        return self._engine.storage.run(mode, lambda db: work(Context(db, _CALLER)))

    def _run_logging_errors(self, step: Callable[[], None]) -> None:
        """Runs a step and never raises, because nothing supervises these threads. A repeated error is logged once."""
        try:
            step()
        except Exception as error:
            if str(error) != self._last_error and not self._closed.is_set():
                log().warning("Cannot deliver events for now: %s", error, exc_info=not isinstance(error, Error))
            self._last_error = str(error)
