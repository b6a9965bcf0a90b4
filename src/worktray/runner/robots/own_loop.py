"""A program that takes its own items, such as a Robot Framework suite. It is started whenever there is work.

worktray's client inside the program notes each item that it takes: see `client/supervised.py`.
"""

import logging
import math
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress

from worktray import Item, Status, TooManyFailures, Tray, Unavailable
from worktray.client.supervised import Supervision
from worktray.model.durations import span
from worktray.runner.robots import evidence_folders, processes
from worktray.runner.robots.board import Board
from worktray.runner.robots.plan import Plan
from worktray.runner.robots.program import Launcher, ProgramFails
from worktray.runner.robots.taken_items import TakenItems

_WATCH_SECONDS = 0.1
_POLL_SECONDS = 0.5
_OUR_STREAMS = (subprocess.DEVNULL, 1, 2)

_log = logging.getLogger("worktray")


class OwnLoop:
    def __init__(self, plan: Plan, board: Board, launcher: Launcher, tray: Tray, supervision: Supervision) -> None:
        self._plan, self._board, self._launcher, self._tray = plan, board, launcher, tray
        self._queue = tray.queue(plan.queue)
        self._supervision = supervision
        self._taken = TakenItems(self._supervision, tray)

    def run(self, before_start: Callable[[], None]) -> None:
        while first := self._wait_for_work():
            before_start()
            ended_before = self._board.good + self._board.bad
            ending = self._run_program(first)
            if self._has_failed_too_often():
                raise TooManyFailures(f"Stopped after {self._board.state.failures_in_row} failures in a row.")
            # If that item is gone, another robot was quicker, and the program is not at fault.
            if self._board.good + self._board.bad == ended_before and not self._must_stop() and self._is_ready(first):
                raise ProgramFails(f"The program {ending}, and worked on no item though one is ready.")

    def _must_stop(self) -> bool:
        limit = self._plan.loop.get("limit") or math.inf  # only a trial after a pause has one
        has_done_enough = self._plan.is_past_its_time or self._taken.count >= limit
        return self._board.heartbeat() or has_done_enough or self._has_failed_too_often()

    def _has_failed_too_often(self) -> bool:
        return bool(self._board.state.failures_in_row >= (self._plan.max_failures or math.inf))

    def _wait_for_work(self) -> Item | None:
        """Returns the item that is next in line, or None when the robot is done."""
        wait = self._plan.loop.get("wait", 0)
        deadline = math.inf if wait is None else time.monotonic() + wait
        while not self._must_stop():
            if first := self._first_ready():
                return first
            if time.monotonic() >= deadline and not self._plan.waits_for_its_rate(self._queue):
                return self._first_ready()  # the rate may have let one go just now
            time.sleep(_POLL_SECONDS)
        return None

    def _first_ready(self) -> Item | None:
        found = self._queue.find(limit=1, count_up_to=1, **self._plan.waiting_filters)
        return found[0] if found and self._is_ready(found[0]) else None

    def _is_ready(self, item: Item) -> bool:
        return bool(self._tray.workload(self._queue.name, parked=self._plan.parked, count_up_to=1, id=item.id))

    def _run_program(self, first: Item) -> str:
        """Returns how it ended, such as "exited with status 1"."""
        place, ending = self._board.first_place(), "was stopped"
        evidence = evidence_folders.make(self._supervision.folder, evidence_folders.OF_ALL_ITEMS)
        try:
            with self._launcher.running(
                place, self._supervision, _OUR_STREAMS, evidence, WORKTRAY_INPUT_QUEUE=self._queue.name
            ) as process:
                ending = self._watch(process, first)
        finally:
            for item in self._taken.wind_up(f"Its program {ending}, and did not say how the item ended."):
                _log.warning("The program %s. Item %s is abandoned.", ending, item.name or item.number)
            self._count_endings()
            self._taken.forget_all()
        return ending

    def _watch(self, process: subprocess.Popen[bytes], first: Item | None) -> str:
        """Waits for the program's end. Returns early if it hangs, which has it killed."""
        limit, busy_at = self._tray.queue(self._queue.id).settings.time_limit, time.monotonic()
        killed = f"was killed at the queue's time limit of {span(limit)}"
        while True:
            with suppress(subprocess.TimeoutExpired):
                return processes.describe_exit(process.wait(_WATCH_SECONDS))
            with suppress(Unavailable):  # the program waits an outage out by itself
                ended = self._count_endings()
                if any(_was_held_too_long(item, limit) for item in ended):
                    return killed
                if ended or self._taken.holds_any:
                    busy_at = time.monotonic()
                elif time.monotonic() > busy_at + limit:  # it hangs, as in its login, or merely waits for work
                    if first and self._is_ready(first):
                        return killed
                    first, busy_at = self._first_ready(), time.monotonic()
            if self._must_stop():
                self._supervision.stop_file.touch()

    def _count_endings(self) -> list[Item]:
        ended = [item for item in self._taken.newly_ended() if item.queue == self._queue.name]
        for item in ended:
            self._board.add_ending(item)
        return ended


def _was_held_too_long(item: Item, limit: float) -> bool:
    if item.status != Status.ABANDONED or not (item.started_at and item.finished_at):
        return False
    return round((item.finished_at - item.started_at).total_seconds(), 3) >= limit
