"""Polls a folder, imports its files, and moves them to done/ or refused/."""

import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from worktray import Added, Error, InvalidInput, NotAllowed, Queue, Tray
from worktray.files.options import reword
from worktray.model.parsing.error_texts import error_text
from worktray.runner.backoff import Backoff
from worktray.runner.inbox.arrivals import Arrivals, Fingerprint, files_in, fingerprint, is_being_written
from worktray.runner.inbox.results import ResultsFolder
from worktray.runner.inbox.tickets import Ticket, publish
from worktray.runner.reporting import Log, MachineAlerts
from worktray.support.plurals import counted

_LONGEST_PAUSE = 30


class InboxPlan(NamedTuple):
    queue: str
    folder: Path
    results: Path | None
    quiet_for: float
    options: dict[str, Any]
    """Arguments of `import_file`."""


_OPEN_ELSEWHERE = 32
"""Windows' ERROR_SHARING_VIOLATION."""


class _TryLater(Exception):
    """The file has changed, or `up` is stopping. Nothing was imported."""


class Inbox:
    def __init__(self, plan: InboxPlan, tray: Tray, alerts: MachineAlerts, log: Log) -> None:
        self.plan, self._tray, self._alerts = plan, tray, alerts
        self._hide, self._log = log.hide, partial(log, who=plan.queue)
        self._results = plan.results and ResultsFolder(plan.results, plan.options, self._log)
        self._arrivals = Arrivals(plan.quiet_for)
        self._pauses: defaultdict[Path, Backoff] = defaultdict(lambda: Backoff(_LONGEST_PAUSE))
        self._failed_once: set[Path] = set()
        self._problems: dict[Path, str] = {}
        self.stopping = threading.Event()
        self.needs_a_person = False

    @property
    def is_waiting_for_a_file(self) -> bool:
        return bool(self._arrivals)

    def poll_until_stopped(self) -> None:
        """Polls until stopped. It runs in its own thread, so that a hung share or a long import blocks nothing else."""
        self.poll()
        while not self.stopping.wait(min(max(self.plan.quiet_for / 5, 0.1), 2)):
            self.poll()

    def poll_without_backoff(self) -> None:
        """For `--once`: it skips the pauses, and tries a failed step a second time at once."""
        for _ in range(2):
            self._pauses.clear()
            self.poll()
            if not self._failed_once:
                break

    def poll(self) -> None:
        self._attempt(self.plan.folder, "Cannot read the inbox", self._poll)
        if self._problems:
            self._alerts.report(self.plan.queue, "inbox_stuck", "\n".join(self._problems.values()))
        else:
            self._alerts.clear(self.plan.queue, "inbox_stuck")

    def _poll(self) -> None:
        arrived = files_in(self.plan.folder)
        tickets = {ticket.file: ticket for ticket in Ticket.all_in(self.plan.folder)}
        batches = {path: ticket.read("imported") for path, ticket in tickets.items()}
        for path in arrived:
            if path not in self._arrivals:
                self._log(f"Found {path.name}.")
        # A ticket that is not imported yet may be another machine's, or still changing, so wait for it to be quiet too.
        for path, seen in self._arrivals.quiet([*arrived, *(path for path in batches if batches[path] is None)]):
            step = partial(self._import, path, seen, tickets.get(path))
            self._attempt(path, f"Cannot import {path.name} yet", step)
        for path, batch in batches.items():
            if batch is not None:
                step = partial(self._give_results, tickets[path], batch)
                self._attempt(path, f"Cannot write the results of {path.name} yet", step)
        for gone in self._pauses.keys() - {self.plan.folder, *arrived, *tickets}:
            del self._pauses[gone]
            self._forget_failures(gone)

    def _attempt(self, path: Path, failure: str, step: Callable[[], None]) -> None:
        """Runs a step. If it fails, it is retried with backoff, and other files are processed meanwhile."""
        if self.stopping.is_set() or not self._pauses[path].is_over:
            return
        try:
            with suppress(_TryLater):
                step()
        except Exception as error:  # whatever it is, the other files must still be processed
            if path != self.plan.folder and _is_gone(path):  # another machine, or a person, has dealt with it
                return
            self._pauses[path].grow()
            if path not in self._failed_once:  # on Windows, another machine or a virus scanner has it open for a moment
                self._failed_once.add(path)
                return
            problem = f"{failure}: {error if isinstance(error, Error | OSError) else repr(error)}"
            if self._problems.get(path) != problem:
                self._log(f"Needs a person: {problem}")
            self._problems[path] = problem
        else:
            self._forget_failures(path)

    def _forget_failures(self, path: Path) -> None:
        self._failed_once.discard(path)
        self._problems.pop(path, None)

    def _import(self, path: Path, seen: Fingerprint, ticket: Ticket | None) -> None:
        self._require_complete(path, seen)
        queue, ticket = self._tray.queue(self.plan.queue), ticket or Ticket.new(path)
        claim = partial(self._claim, path, seen, ticket)
        try:
            added = queue.import_file(
                path, key=ticket.key, before_commit=claim, progress=self._abort_if_stopping, **self.plan.options
            )
        except InvalidInput as error:
            if isinstance(error.__cause__ or error.__context__, OSError):  # the file is not at fault
                raise
            if not ticket.file.exists():
                claim()
            self._refuse(queue, ticket, reword(str(error), _as_key).replace(str(path), path.name))
            return
        self._log(f"Imported {path.name}: {_describe(added)}.")
        if added.changed and self.plan.options.get("changed") == "update":
            self._report_uncorrected(queue, ticket, added.changed)
        publish(ticket.file, self.plan.folder / "done" / ticket.stamped_name())
        _dismiss_earlier_alert(queue, ticket)
        ticket.write("imported", added.batch or "")
        if self.plan.results is None:
            ticket.close()

    def _require_complete(self, path: Path, seen: Fingerprint) -> None:
        if is_being_written(path) or fingerprint(path) != seen:
            self._arrivals.wait_again(path)
            raise _TryLater

    def _claim(self, path: Path, seen: Fingerprint, ticket: Ticket) -> None:
        self._require_complete(path, seen)
        if path != ticket.file:
            try:
                ticket.claim(path)
            except PermissionError as error:
                # Another machine opened it after the check above.
                if getattr(error, "winerror", None) == _OPEN_ELSEWHERE:
                    raise _TryLater from None
                raise
            # The file changed just before the move. It stays in the ticket, and is imported once it stops changing.
            if fingerprint(ticket.file) != seen:
                raise _TryLater

    def _abort_if_stopping(self, _: int) -> None:
        if self.stopping.is_set():
            raise _TryLater

    def _refuse(self, queue: Queue, ticket: Ticket, reason: str) -> None:
        name, reason = ticket.stamped_name(), error_text(self._hide(reason))
        refused = self.plan.folder / "refused" / name
        ticket.write("reason", f"{reason}\n")
        publish(ticket.folder / ".reason", refused.with_name(f"{name}.txt"))
        publish(ticket.file, refused)
        queue.alert("file_refused", error_text(name), reason)
        _dismiss_earlier_alert(queue, ticket)
        ticket.close()
        self.needs_a_person = True
        self._log(
            f"Needs a person: {ticket.file.name} is refused, and is now refused/{name}. {' '.join(reason.split())}"
        )

    def _report_uncorrected(self, queue: Queue, ticket: Ticket, names: list[str]) -> None:
        """The sender believes that these rows are corrected, but one may have been paid with its old values."""
        text = error_text(f"{counted(len(names), 'changed row')} could not be corrected: {', '.join(names)}")
        queue.alert("rows_not_corrected", error_text(ticket.stamped_name()), text)
        self.needs_a_person = True
        self._log(f"Needs a person: {ticket.file.name} has changed rows that could not be corrected.")

    def _give_results(self, ticket: Ticket, batch: str) -> None:
        if self._results:
            self._results.write_if_due(self._tray.queue(self.plan.queue), ticket, batch, self._pauses[ticket.file])
        else:
            ticket.close()


def _dismiss_earlier_alert(queue: Queue, ticket: Ticket) -> None:
    """Dismisses a refused file's alert, once a person has put that file back into the inbox."""
    if ticket.has_come_back:
        with suppress(NotAllowed):  # a robot's token may not, so the alert stays for an operator
            queue.dismiss("file_refused", error_text(ticket.file.name))


def _as_key(option: str, value: str | None) -> str:
    """Spells an import option as it is written in worktray.toml."""
    if value is None:
        return f"`{option}`"
    spelt = value.lower() if value in ("True", "False") else f"[{value}]" if option in ("skip", "keep") else value
    return f"`{option} = {spelt}`"


def _is_gone(path: Path) -> bool:
    try:
        path.lstat()
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return False


def _describe(added: Added) -> str:
    others: dict[str, list[Any]] = {
        "known already": added.duplicates,
        "corrected": added.updated,
        "changed but not corrected": added.changed,
        "skipped as no data": added.skipped,
    }
    return ", ".join(
        [f"added {counted(added.added)}", *(f"{len(rows):,} {what}" for what, rows in others.items() if rows)]
    )
