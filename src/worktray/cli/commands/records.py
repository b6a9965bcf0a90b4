"""The audit trail, and reports."""

from typing import Any

import click

from worktray.cli import output
from worktray.cli.connection import open_tray
from worktray.cli.declaring import OptionSet, command, json_option
from worktray.cli.tables import brief, say_list
from worktray.cli.values import PAST_TIME
from worktray.model.parsing.times import TimeLike
from worktray.model.records import AuditEntry, ReportRow
from worktray.protocol.changed_values import of_entry
from worktray.runner import values
from worktray.runner.options import one, repeated, several
from worktray.support.plurals import counted
from worktray.support.ranges import numbers_in_words

_SPAN = [one("--since", values.PAST_TIME, "From this time on."), one("--until", values.PAST_TIME, "Up to this time.")]
_AUDIT = OptionSet(
    "filters",
    "Audit filters",
    [
        *_SPAN,
        one("--who", values.TEXT, "The name of a token, a worker or a system user.", "NAME"),
        one("--queue", values.TEXT, "A queue, also a deleted one.", "QUEUE"),
        one("--item", values.TEXT, "An item's number or GUID, also a deleted one's.", "ID"),
        one("--name", values.TEXT, "An item's name, also a deleted one's.", "NAME"),
        several("--action", ",", "Such as updated, retried, settled, deleted or configured.", "ACTION"),
    ],
)
_REPORT = OptionSet(
    "choices",
    "Report options",
    [
        *_SPAN,
        one("--by", values.one_of("day", "week", "month"), "The period of a row. Default: week."),
        one("--time-zone", values.TEXT, "The zone of the periods, --since and --until. Default: UTC.", "ZONE"),
        repeated("--queue", "queues", "Only this queue. It may be repeated.", "QUEUE"),
    ],
)
_out_option = click.option("--out", metavar="FILE", help="Write a CSV, Excel, JSON or JSON Lines file instead.")
_note_option = click.option("--note", help="Why, for the audit trail.")


@command("worktray audit --since 30d --queue invoices", "worktray audit --name INV-7 --out audit.xlsx", sets=[_AUDIT])
@_out_option
@json_option
def audit(filters: dict[str, Any], out: str | None, as_json: bool) -> None:
    """Show who changed what, oldest first."""
    entries = open_tray().audit(**filters)
    if out is None:
        say_list(list(entries), _entry_row, as_json, "No entries.")
    else:
        from worktray.files.exporting.records import write_audit

        _say_written(write_audit(out, entries), out, as_json)


def _entry_row(entry: AuditEntry) -> dict[str, object]:
    return {
        "at": entry.at,
        "who": entry.who,
        "action": f"{entry.action} (forced)" if entry.forced else entry.action,
        "queue": entry.queue,
        "items": brief(numbers_in_words(entry.items)),
        "names": brief(", ".join(entry.names.values())),
        "changes": brief(", ".join(map(str, of_entry(entry)))),
        "note": brief(entry.note),
    }


@command("worktray audit-prune 2020-01-01 --note 'kept for seven years'", name="audit-prune")
@click.argument("before", type=PAST_TIME)
@_note_option
@json_option
def prune(before: TimeLike, note: str | None, as_json: bool) -> None:
    """Remove the audit trail's entries from before a time."""
    count = open_tray().prune_audit(before, note=note)
    output.report(as_json, {"removed": count}, f"Removed {count:,} of the audit trail's entries.")


@command("worktray audit-blank 17 --note 'a request to erase'", name="audit-blank")
@click.argument("item", metavar="ID")
@_note_option
@json_option
def blank(item: str, note: str | None, as_json: bool) -> None:
    """Remove an item's old and new values from the audit trail and its history."""
    count = open_tray().blank_audit(item, note=note)
    output.report(as_json, {"blanked": count}, f"Blanked the item's values in {count:,} of the audit trail's entries.")


@command(
    "worktray report --by month --time-zone Europe/Berlin", "worktray report --since 90d --out q1.xlsx", sets=[_REPORT]
)
@_out_option
@json_option
def report(choices: dict[str, Any], out: str | None, as_json: bool) -> None:
    """Show each queue's volume, outcomes, success rate and hours saved, by day, week or month."""
    rows = open_tray().report(**choices)
    if out is None:
        say_list(rows, _report_row, as_json, "No item ended in this time.")
    else:
        from worktray.files.exporting.records import write_report

        _say_written(write_report(out, rows), out, as_json)


def _report_row(row: ReportRow) -> dict[str, object]:
    counts = ("total", "success", "failed_business", "failed_application", "abandoned", "late")
    return {
        "queue": row.queue,
        "from": str(row.first_day),
        "to": str(row.last_day),
        **{name: getattr(row, name) for name in counts},
        "success rate": f"{row.success_rate:.1%}",
        "handling time": output.span(row.mean_handling_time),
        "hours saved": f"{row.hours_saved:,.1f}",
    }


def _say_written(count: int, path: str, as_json: bool) -> None:
    output.report(as_json, {"exported": count}, f"Wrote {counted(count, 'row')} to {path}.")
