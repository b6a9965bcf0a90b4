"""Polls an inbox: decides which file is imported or gets results next, and tries again what fails."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from worktray import Error, Tray
from worktray.model.bad_rows import BadRows
from worktray.runner.backoff import Backoff
from worktray.runner.inbox.arrivals import Arrival, Arrivals, files_in, fingerprint, is_being_written
from worktray.runner.inbox.expecting import Expectation
from worktray.runner.inbox.importing import Importer, InboxPlan
from worktray.runner.inbox.refusals import without_cells
from worktray.runner.inbox.results import PAUSE_PER_SECOND_OF_POLLING, ResultsFolder
from worktray.runner.inbox.tickets import Ticket
from worktray.runner.reporting import Log, MachineAlerts
from worktray.support.plurals import counted

_LONGEST_PAUSE = 30
_SECONDS_BETWEEN_REVIEWS = 5
_OPEN_ELSEWHERE = 32
"""Windows' ERROR_SHARING_VIOLATION."""

_Job = Path | str
"""What is tried, and tried again: a file, or a name such as "importing"."""


class _TryLater(Exception):
    """The file has changed, or `up` is stopping. Nothing was imported."""


class Inbox:
    def __init__(self, plan: InboxPlan, tray: Tray, alerts: MachineAlerts, log: Log) -> None:
        self.plan, self._tray, self._alerts, self._log = plan, tray, alerts, partial(log, who=plan.queue)
        self._arrivals, self._importer = Arrivals(plan.quiet_for), Importer(plan, tray, log)
        self._expectation = plan.expect and Expectation(plan.folder, plan.expect, self._log)
        self._last_arrival: float | None = None
        """When the latest file came that `expect` has not been told of."""
        self._has_polled = self._misses_a_file = False
        self._finished: list[Ticket] = []
        self._next_review = 0.0
        self._pauses: defaultdict[_Job, Backoff] = defaultdict(lambda: Backoff(_LONGEST_PAUSE))
        self._failed_once: set[_Job] = set()
        self._problems: dict[_Job, str] = {}
        self.stopping = threading.Event()

    @property
    def is_waiting_for_a_file(self) -> bool:
        return bool(self._arrivals)

    @property
    def needs_a_person(self) -> bool:
        return self._importer.has_raised_an_alert or self._misses_a_file or bool(self._failed_once)

    def poll_until_stopped(self) -> None:
        """Polls until stopped. It runs in its own thread, so that a hung share or a long import blocks nothing else."""
        self.poll()
        while not self.stopping.wait(min(max(self.plan.quiet_for / 5, 0.1), 2)):
            self.poll()

    def poll_without_backoff(self) -> None:
        """For `--once`: it skips the pauses, and tries a failed step a second time at once."""
        for _ in range(2):
            for pause in self._pauses.values():
                pause.reset()
            self._next_review = 0
            self.poll()
            if not self._failed_once:
                break

    def poll(self) -> None:
        self._attempt("reading", "Cannot read the inbox", self._poll)
        if self._problems:
            self._alerts.report(self.plan.queue, "inbox_stuck", "\n".join(self._problems.values()))
        else:
            self._alerts.clear(self.plan.queue, "inbox_stuck")

    def _poll(self) -> None:
        arrived = files_in(self.plan.folder)
        tickets = {ticket.file: ticket for ticket in Ticket.all_in(self.plan.folder)}
        imported = [ticket for ticket in tickets.values() if ticket.read("imported") is not None]
        claimed = {path: ticket for path, ticket in tickets.items() if ticket not in imported}
        is_time_to_review = time.monotonic() >= self._next_review
        self._import_in_order(arrived, claimed)
        self._give_results(imported)
        if self._expectation and (is_time_to_review or self._last_arrival):
            self._attempt("expecting", "Cannot check for a missing file", partial(self._expect, self._expectation))
        if is_time_to_review:
            self._review()
        in_use = {ticket.file for ticket in imported + self._finished}
        for gone in [job for job in self._pauses if isinstance(job, Path) and job not in in_use]:
            del self._pauses[gone]
            self._forget_failures(gone)

    def _review(self) -> None:
        """Looks for changed outcomes in the files whose results were complete. There may be thousands."""
        began = time.monotonic()
        self._finished = Ticket.all_finished(self.plan.folder)
        self._give_results(self._finished)
        ended = time.monotonic()
        self._next_review = ended + max(_SECONDS_BETWEEN_REVIEWS, (ended - began) * PAUSE_PER_SECOND_OF_POLLING)

    def _expect(self, expectation: Expectation) -> None:
        self._misses_a_file = expectation.check(self._tray.queue(self.plan.queue), self._last_arrival)
        self._last_arrival = None

    def _attempt(self, job: _Job, failure: str, step: Callable[[], None]) -> bool:
        """Runs a step unless it is pausing after a failure. Returns whether it was done."""
        if self.stopping.is_set() or not self._pauses[job].is_over:
            return False
        try:
            step()
        except _TryLater:
            return False
        except Exception as error:  # whatever it is, the inbox must go on
            if not (isinstance(job, Path) and _is_gone(job)):  # or else another machine, or a person, has dealt with it
                self._note_failure(job, f"{failure}: {_in_words(error)}")
            return False
        self._forget_failures(job)
        return True

    def _note_failure(self, job: _Job, problem: str) -> None:
        self._pauses[job].grow()
        if job not in self._failed_once:  # on Windows, another machine or a virus scanner has a file open for a moment
            self._failed_once.add(job)
        elif self._problems.get(job) != problem:
            self._log(f"Needs a person: {problem}")
            self._problems[job] = problem

    def _forget_failures(self, job: _Job) -> None:
        self._failed_once.discard(job)
        self._problems.pop(job, None)

    def _import_in_order(self, arrived: list[Path], claimed: dict[Path, Ticket]) -> None:
        """No file overtakes an earlier one, whose later import would "correct" the rows back to their old values."""
        new = {path for path in arrived if path not in self._arrivals}
        try:
            in_order = self._arrivals.in_order([*claimed, *arrived])
        except FileNotFoundError:  # another machine has just claimed it, and the next poll finds its ticket
            return
        for arrival in (each for each in in_order if each.path in new):
            self._log(f"Found {arrival.path.name}.")
            came_at = time.time() if self._has_polled else arrival.came_at
            self._last_arrival = max(came_at, self._last_arrival or 0)
        self._has_polled = True
        # A claimed file may be another machine's, or still changing, so it must be quiet too.
        waiting = sorted(in_order, key=lambda each: each.path not in claimed)
        while waiting and self._arrivals.is_quiet(waiting[0]):
            arrival, *waiting = waiting
            later = f", and {counted(len(waiting), 'later file')} must wait for it" if waiting else ""
            step = partial(self._import, arrival, claimed.get(arrival.path), any(map(self._arrivals.is_quiet, waiting)))
            if not self._attempt("importing", f"Cannot import {arrival.path.name} yet{later}", step):
                return
        if not waiting:
            self._forget_failures("importing")
            self._pauses["importing"].reset()

    def _import(self, arrival: Arrival, ticket: Ticket | None, holds_others_up: bool) -> None:
        path, ticket = arrival.path, ticket or Ticket.new(arrival.path)
        try:
            if is_being_written(path):
                raise OSError("a program has it open for writing.") if holds_others_up else _TryLater
            self._importer.import_file(path, ticket, partial(self._claim, arrival, ticket), self._abort_if_stopping)
        except Exception:
            if _is_gone(path) and _is_gone(ticket.file):  # another machine, or a person, has dealt with it
                raise _TryLater from None
            raise

    def _claim(self, arrival: Arrival, ticket: Ticket) -> None:
        if is_being_written(arrival.path) or fingerprint(arrival.path) != arrival.fingerprint:
            raise _TryLater
        if arrival.path != ticket.file:
            try:
                ticket.claim(arrival.path)
            except PermissionError as error:
                # Another machine opened it after the check above.
                if getattr(error, "winerror", None) == _OPEN_ELSEWHERE:
                    raise _TryLater from None
                raise
            self._arrivals.note_move(arrival, ticket.file)
            # The file changed just before the move. It stays in the ticket, and is imported once it stops changing.
            if fingerprint(ticket.file) != arrival.fingerprint:
                raise _TryLater

    def _abort_if_stopping(self, _: int) -> None:
        if self.stopping.is_set():
            raise _TryLater

    def _give_results(self, tickets: list[Ticket]) -> None:
        @cache
        def outbox(folder: Path) -> ResultsFolder:
            return ResultsFolder(folder, self._tray.queue(self.plan.queue), self.plan.options, self._log)

        def give(ticket: Ticket) -> None:
            if self.plan.results:
                outbox(self.plan.results).update(ticket, self._pauses[ticket.file])
            else:
                ticket.close()

        for ticket in tickets:
            self._attempt(ticket.file, f"Cannot write the results of {ticket.file.name} yet", partial(give, ticket))


def _in_words(error: Exception) -> str:
    if isinstance(error, BadRows):
        return without_cells(error)
    return str(error) if isinstance(error, Error | OSError) else f"{type(error).__name__}: {error}"


def _is_gone(path: Path) -> bool:
    try:
        path.lstat()
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return False
