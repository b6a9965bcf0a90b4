"""Imports one file of an inbox, and moves it to done/ or refused/."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from worktray import Added, InvalidInput, NotAllowed, Queue, Tray
from worktray.files.target import ImportedTo
from worktray.model.parsing.error_texts import error_text
from worktray.runner.inbox import refusals, results
from worktray.runner.inbox.expecting import Expected
from worktray.runner.inbox.tickets import Ticket, original_name, publish
from worktray.runner.reporting import Log
from worktray.support.plurals import counted

_ROWS_NAMED = 50


class InboxPlan(NamedTuple):
    queue: str
    folder: Path
    results: Path | None
    quiet_for: float
    expect: Expected | None
    options: dict[str, Any]
    """Arguments of `import_file`."""


class Importer:
    def __init__(self, plan: InboxPlan, tray: Tray, log: Log) -> None:
        self._plan, self._tray, self._log = plan, tray, log
        self.has_raised_an_alert = False

    def import_file(
        self, path: Path, ticket: Ticket, claim: Callable[[], None], progress: Callable[[int], None]
    ) -> None:
        """`claim` moves the file from `path` into its ticket. Each later step can be repeated after a crash."""
        queue, options = self._tray.queue(self._plan.queue), self._plan.options
        target = ImportedTo(queue.name, queue._link.call)
        try:
            refusals.check_row_numbers(path, target, options)
            added = queue.import_file(path, key=ticket.key, before_commit=claim, progress=progress, **options)
        except InvalidInput as error:
            if isinstance(error.__cause__ or error.__context__, OSError):  # the file is not at fault
                raise
            if not ticket.file.exists():
                claim()
            reason = refusals.full_reason(error).replace(str(path), path.name)
            self._refuse(queue, ticket, reason, refusals.without_cells(error))
            return
        self._log(f"Imported {path.name}: {_describe(added)}.", queue.name)
        if added.why_left:
            self._report_uncorrected(queue, ticket, added.why_left)
        publish(ticket.file, self._plan.folder / "done" / ticket.stamped_name)
        self._dismiss_refusals(queue, ticket, is_imported=True)
        # This call may only have repeated an import by worktray 0.2, which recorded no options.
        is_on_record = added.added or target.past_imports(file=error_text(path.name)).reading
        results.begin(ticket, queue, added.batch, {} if is_on_record else options)
        ticket.write("imported", added.batch or "")
        if self._plan.results is None:
            ticket.close()

    def _refuse(self, queue: Queue, ticket: Ticket, reason: str, summary: str) -> None:
        name = ticket.stamped_name
        refused, text = self._plan.folder / "refused" / name, error_text(f"{summary} See refused/{name}.txt for why.")
        ticket.write("reason", f"{error_text(self._log.hide(reason))}\n")
        publish(ticket.folder / ".reason", refused.with_name(f"{name}.txt"))
        publish(ticket.file, refused)
        queue.alert("file_refused", error_text(name), text)
        self._dismiss_refusals(queue, ticket, is_imported=False)
        ticket.close()
        self.has_raised_an_alert = True
        self._log(f"Needs a person: {ticket.file.name} is refused. {text}", queue.name)

    def _report_uncorrected(self, queue: Queue, ticket: Ticket, why_left: dict[str, str]) -> None:
        """The sender believes that these rows are corrected, but one may have been paid with its old values."""
        summary = f"{counted(len(why_left), 'changed row')} could not be corrected"
        rows = [f"{name} ({why})" for name, why in list(why_left.items())[:_ROWS_NAMED]]
        more = [f"and {len(why_left) - _ROWS_NAMED:,} more"] if len(why_left) > _ROWS_NAMED else []
        text = error_text(f"{summary}: {', '.join(rows + more)}.")
        queue.alert("rows_not_corrected", error_text(ticket.stamped_name), text)
        self.has_raised_an_alert = True
        self._log(f"Needs a person: in {ticket.file.name}, {text}", queue.name)

    def _dismiss_refusals(self, queue: Queue, ticket: Ticket, is_imported: bool) -> None:
        """Dismisses the alerts of the refused files that this one replaces."""
        with suppress(NotAllowed):  # a robot's token may not dismiss, so the alert stays for an operator
            if ticket.has_come_back:
                queue.dismiss("file_refused", error_text(ticket.file.name))
            if not is_imported:
                return
            wanted = queue.name, "file_refused", original_name(ticket.file.name)
            for alert in self._tray.alerts():
                has_same_name = (alert.queue, alert.kind, original_name(alert.subject)) == wanted
                if has_same_name and self._is_replaced_by(alert.subject, ticket):
                    queue.dismiss("file_refused", alert.subject)

    def _is_replaced_by(self, refused: str, ticket: Ticket) -> bool:
        """Not if the name comes regularly, as daily.csv does: the next file is then new work, and no correction."""
        if not (self._plan.folder / "refused" / refused).exists():
            return True
        imported = (path.name for path in (self._plan.folder / "done").iterdir() if path.name != ticket.stamped_name)
        return original_name(refused) not in map(original_name, imported)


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
