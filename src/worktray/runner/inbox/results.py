"""Writes an imported file back with its rows' outcomes, and again when those change."""

import time
from collections.abc import Callable
from datetime import datetime
from functools import cache, partial
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from worktray.client.queue import Queue
from worktray.files.options import ImportOptions
from worktray.files.results import results_suffix, write_results
from worktray.files.target import ImportedTo
from worktray.model.enums import FINISHED, Status
from worktray.model.errors import InvalidInput
from worktray.runner.backoff import Backoff
from worktray.runner.inbox.tickets import Ticket, publish

PAUSE_PER_SECOND_OF_POLLING = 50  # so that polling huge batches takes at most a fiftieth of the time
_ACTIVE = [Status.NEW, Status.IN_PROGRESS]


class _Written(Struct):
    """What a file's results have said so far. It is stored in the file's ticket."""

    queue_id: str
    batch: str | None
    """The batch that the file's import made, if it added any row."""
    marks: list[tuple[str | None, str]] = []
    """Each batch that holds a row of the file, with its `_mark` from just before the last export."""
    has_partial: bool = False
    complete: int = 0
    """How many complete results there have been."""
    last_finished: datetime | None = None
    """The latest ending that they show."""
    options: dict[str, Any] = {}
    """Only for a file that worktray 0.2 imported. The queue remembers the options of any other."""


def begin(ticket: Ticket, queue: Queue, batch: str | None, options: dict[str, Any]) -> None:
    if ticket.read("results") is None:
        _store(ticket, _Written(queue.id, batch, options=options))


class ResultsFolder:
    """One look at a queue. It asks about each batch once, however many files have rows in it."""

    def __init__(self, folder: Path, queue: Queue, options: dict[str, Any], log: Callable[[str], None]) -> None:
        self._folder, self._queue, self._options, self._log = folder, queue, options, log
        self._mark = cache(partial(_mark, queue))

    def update(self, ticket: Ticket, pause: Backoff) -> None:
        """Writes partial results once no item is new or in progress, and complete ones once all have finished."""
        began, written = time.monotonic(), self._read(ticket)
        if written.queue_id != self._queue.id:  # the results would call every row "Not imported"
            self._log(f"There will be no more results of {ticket.file.name}, because its queue was deleted.")
            ticket.close()
        elif self._is_due(written):
            self._export(ticket, written)
            pause.grow()
        else:
            pause.wait((time.monotonic() - began) * PAUSE_PER_SECOND_OF_POLLING)

    def _read(self, ticket: Ticket) -> _Written:
        if note := ticket.read("results"):
            return msgspec.json.decode(note, type=_Written)
        batch, has_partial = ticket.read("imported") or None, ticket.read("partial") is not None
        return _Written(self._queue.id, batch, has_partial=has_partial, options=self._options)

    def _is_due(self, written: _Written) -> bool:
        if written.marks and all(self._mark(batch) == mark for batch, mark in written.marks):
            return False
        if written.has_partial or not written.batch:
            return True
        return not self._queue.find(limit=0, count_up_to=1, batch=written.batch, status=_ACTIVE).total

    def _export(self, ticket: Ticket, written: _Written) -> None:
        # Marks are read first, so that a change during the export shows next time.
        known = [batch for batch, _ in written.marks] or filter(None, [written.batch])
        marks = {batch: self._mark(batch) for batch in known}
        draft, stem = ticket.draft(results_suffix(ticket.file)), Path(ticket.stamped_name).stem
        partial_file = self._folder / f"{stem}-partial{draft.suffix}"
        try:
            options = ImportOptions.parse(written.options | {"batch": written.batch})
            outcomes = write_results(ticket.file, draft, options, ImportedTo(self._queue.name, self._queue._link.call))
            items = [item for item in outcomes.items if item.status]
            statuses = {item.status for item in items}
            if statuses <= FINISHED:
                last_finished = max((item.finished_at for item in items if item.finished_at), default=None)
                if _has_new_ending(last_finished, written):
                    written.complete, written.last_finished = written.complete + 1, last_finished
                    number = f"-{written.complete}" if written.complete > 1 else ""
                    self._publish(ticket, draft, self._folder / f"{stem}{number}{draft.suffix}")
                partial_file.unlink(missing_ok=True)
                written.has_partial = False
            elif written.has_partial or statuses.isdisjoint(_ACTIVE):
                self._publish(ticket, draft, partial_file)
                written.has_partial = True
        finally:
            draft.unlink(missing_ok=True)
        # Rows that the queue already had are in older batches, which only the export reveals.
        written.marks = [(batch, marks.get(batch, "")) for batch in {item.batch for item in items}]
        if not statuses:  # all its items have been removed
            ticket.close()
        elif statuses <= FINISHED and not ticket.is_finished:
            if (finished := ticket.finished()).file.exists():
                finished.folder.mkdir(parents=True, exist_ok=True)
                _store(finished, written)
            ticket.close()
        else:
            _store(ticket, written)

    def _publish(self, ticket: Ticket, draft: Path, target: Path) -> None:
        publish(draft, target, replace=True)
        self._log(f"Wrote the results of {ticket.file.name} to {target.parent.name}/{target.name}.")


def _has_new_ending(last_finished: datetime | None, written: _Written) -> bool:
    """Whether a row has ended since the last complete results. Removed items do not count."""
    if not written.complete:
        return True
    return last_finished is not None and (written.last_finished is None or last_finished > written.last_finished)


def _mark(queue: Queue, batch: str | None) -> str:
    """A text that changes when an outcome in the batch does. For items with no batch, it is about the whole queue."""
    try:
        counts = list(queue.batch(batch).counts.values()) if batch else []
    except InvalidInput:
        return "removed"
    latest = queue.find(batch=batch, order="-changed", limit=1, count_up_to=1)
    return " ".join(map(str, [*counts, *(f"{item.number} {item.status} {item.finished_at}" for item in latest)]))


def _store(ticket: Ticket, written: _Written) -> None:
    ticket.write("results", msgspec.json.encode(written).decode())
