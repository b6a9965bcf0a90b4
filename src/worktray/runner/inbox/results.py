"""Writes an imported file back with its rows' outcomes, once its items are done."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from worktray.client.queue import Queue
from worktray.files.results import results_suffix
from worktray.model.enums import FINISHED, Status
from worktray.model.errors import InvalidInput
from worktray.runner.backoff import Backoff
from worktray.runner.inbox.tickets import Ticket, publish

_PAUSE_PER_SECOND_OF_POLLING = 50  # so that polling a huge batch takes at most a fiftieth of the time
_ACTIVE = [Status.NEW, Status.IN_PROGRESS]


class ResultsFolder:
    def __init__(self, folder: Path, options: dict[str, Any], log: Callable[[str], None]) -> None:
        """`options` are those with which the files were imported."""
        self._folder, self._options, self._log = folder, options, log

    def write_if_due(self, queue: Queue, ticket: Ticket, batch: str, pause: Backoff) -> None:
        """Writes partial results once no item is new or in progress, and final ones once all have finished."""
        began = time.monotonic()
        has_partial = ticket.read("partial") is not None
        if batch and _must_wait_for(queue, batch, until_done=has_partial):
            pause.wait((time.monotonic() - began) * _PAUSE_PER_SECOND_OF_POLLING)
            return
        # Rows that the queue already had are in older batches, so only the export shows whether all rows are finished.
        draft = ticket.draft(results_suffix(ticket.file))
        try:
            options: dict[str, Any] = self._options | ({"batch": batch} if batch else {})
            counts = queue.export_results(ticket.file, draft, **options)
            statuses = {status for status, count in counts.items() if count}
            if statuses <= FINISHED:
                self._publish(ticket, draft, self._folder / ticket.stamped_name(draft.suffix))
                ticket.close()
            elif not has_partial and statuses.isdisjoint(_ACTIVE):
                self._publish(ticket, draft, self._folder / ticket.stamped_name(f"-partial{draft.suffix}"))
                ticket.write("partial")
            else:
                pause.grow()
        finally:
            draft.unlink(missing_ok=True)

    def _publish(self, ticket: Ticket, draft: Path, target: Path) -> None:
        if publish(draft, target):
            self._log(f"Wrote the results of {ticket.file.name} to {target.parent.name}/{target.name}.")


def _must_wait_for(queue: Queue, batch: str, until_done: bool) -> bool:
    if not until_done:
        return queue.find(limit=0, count_up_to=1, batch=batch, status=_ACTIVE).total > 0
    try:
        return not queue.batch(batch).done
    except InvalidInput:  # its items have been deleted
        return False
