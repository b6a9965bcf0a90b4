"""An operator who gives orders to the two machines while the faults go on, and checks that they are obeyed."""

import threading
import time
from collections import Counter
from contextlib import suppress

import worktray
from faults.processes import PATIENCE
from tests.support.databases import query
from tests.support.needs import eventually

NAMES = ["up-0", "up-1"]
_DRAIN_SECONDS = 5
_TIMEOUT = 60


class Operator:
    def __init__(self, site, token):
        self._database, self._urls, self._token = site.database, site.urls, token
        self._one_drain_at_a_time = threading.Lock()
        self._restarts = Counter()
        """By machine: how many were tried, and how many are known to have been given."""
        self.drained = []
        """Each time that a machine was seen to be drained: its name, from when, and until when."""

    def _connect(self, dice):
        return worktray.connect(dice.choice(self._urls), token=self._token, timeout=_TIMEOUT)

    def restart(self, dice):
        name = dice.choice(NAMES)
        with suppress(worktray.Unavailable, worktray.MachineNotFound), self._connect(dice) as tray:
            machine = tray.machine(name)
            self._restarts[name, "tried"] += 1
            machine.restart()
            self._restarts[name, "given"] += 1

    def drain_for_a_while(self, dice):
        name = dice.choice(NAMES)
        with (
            self._one_drain_at_a_time,
            suppress(worktray.Unavailable, worktray.MachineNotFound),
            self._connect(dice) as tray,
        ):
            machine = tray.machine(name).drain()
            with suppress(AssertionError):  # it may be dead, or cut off
                eventually(lambda: machine.refresh().state == "drained", _DRAIN_SECONDS)
                since = time.time()
                time.sleep(dice.uniform(0.5, 2))
                self.drained.append((name, since, time.time()))
            machine.resume()

    def resume_all(self):
        """An outage may have cut a drain's last call off."""
        with worktray.connect(self._database) as tray:
            for machine in tray.machines():
                machine.resume()

    def complaints(self):
        unobeyed = "SELECT name FROM machines WHERE obeyed_restarts <> restarts OR obeyed_drain <> drain"
        with suppress(AssertionError):
            eventually(lambda: not query(self._database, unobeyed), PATIENCE)
        yield from (f"Stuck: an order to {name}" for (name,) in query(self._database, unobeyed))
        for name, restarts in query(self._database, "SELECT name, restarts FROM machines"):
            if restarts < self._restarts[name, "given"]:
                yield f"Lost: a restart of {name}"
            if restarts > self._restarts[name, "tried"]:
                yield f"Done twice: a restart of {name}"
        worked = """
            SELECT id, worker, started_at, EXISTS (
                SELECT 1 FROM robot_runs AS run
                WHERE run.queue_number = items.queue_number AND run.worker = items.worker
                    AND items.started_at BETWEEN run.started_at AND coalesce(run.ended_at, items.started_at)
            )
            FROM items WHERE status = 'success' AND substr(worker, 1, 3) = 'up-'
        """
        for id, worker, at, has_version in query(self._database, worked):
            if any(worker.startswith(f"{name}/") and since < at < until for name, since, until in self.drained):
                yield f"Disobeyed: {worker} took {id} while its machine was drained"
            if not has_version:
                yield f"Lost: the code version of {id}"
