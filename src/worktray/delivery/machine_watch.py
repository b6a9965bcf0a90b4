"""Watching for machines that go silent, without blaming them for an outage of the tray or the server."""

import time

from worktray.engine.core.context import Context
from worktray.engine.machines import silence
from worktray.model.access import Caller
from worktray.storage.base import Mode, Storage, Transaction

_CALLER = Caller("deliverer")
_OUTAGE_SECONDS = 30  # a shorter one cannot make a machine miss two minutes of check-ins


class MachineWatch:
    """Call `look` every few seconds. A long gap between two looks that succeeded shows an outage."""

    def __init__(self, storage: Storage) -> None:
        self._storage, self._looked_at = storage, time.monotonic()

    def look(self, after_outage: bool = False) -> None:
        # The gap is measured inside each transaction, because the outage may be waited out in this very call.
        def had_outage() -> bool:
            return after_outage or time.monotonic() - self._looked_at > _OUTAGE_SECONDS

        def is_needed(db: Transaction) -> bool:
            return silence.needs_watch(Context(db, _CALLER), had_outage())

        if self._storage.run(Mode.READ, is_needed):
            self._storage.run(Mode.WRITE, lambda db: silence.watch(Context(db, _CALLER), had_outage()))
        self._looked_at = time.monotonic()
