"""Commands that edit, retry, settle or delete one item, or with filters every match in a queue."""

from typing import Any, cast

import click

from worktray import Item, Status, WrongStatus
from worktray.cli import output
from worktray.cli.connection import open_queue, open_tray
from worktray.cli.declaring import command, json_option
from worktray.cli.options import FILTERS, REDO, changes_option, claim_option, done_option, note_option, redo_argument
from worktray.cli.targets import item_id_of, refuse_with_filters, report_count, report_status, target_argument
from worktray.model.enums import FINISHED, RETRYABLE
from worktray.model.keyword_arguments import ChangeArguments
from worktray.support.plurals import counted

_force_option = click.option("--force", is_flag=True, help="Do it although the item is held. Its holder loses it.")


def _one_item(target: str, claim: str | None = None) -> Item:
    item_id = item_id_of(target)  # first, so that wrong usage is reported as such
    return open_tray().item(item_id, claim)


def _statuses(filters: dict[str, Any]) -> list[str]:
    if "status" not in filters:
        raise click.UsageError(f"Say which items with --status: {', '.join(sorted(RETRYABLE))}.")
    return list(filters.pop("status"))


@command(
    "worktray update 17 --set priority=high --set deadline=2h",
    "worktray update invoices --status new --tags eu --set priority=low",
    sets=[REDO, FILTERS],
)
@target_argument
@changes_option
@claim_option
@_force_option
@note_option
@json_option
def update(
    target: str,
    changes: dict[str, Any],
    claim: str | None,
    force: bool,
    note: str | None,
    steps: dict[str, Any],
    filters: dict[str, Any],
    as_json: bool,
) -> None:
    """Change an item, or with filters every match that nobody holds."""
    changes |= redo_argument(steps)
    if not changes:
        raise click.UsageError("Say what to change with --set, such as --set priority=high. Filters only choose items.")
    if filters:
        refuse_with_filters(claim=claim, force=force)
        report_count(
            as_json, "updated", open_queue(target).update_all(cast(ChangeArguments, changes), note=note, **filters)
        )
    else:
        item = _one_item(target, claim).update(force=force, note=note, **changes)
        output.report(as_json, item.to_dict(), f"Updated item {item.number}.")


@command(
    """worktray retry 17 --set 'payload={"amount": 210}' --note 'a typing error'""",
    "worktray retry 17 --done pay=R-77",
    "worktray retry invoices --status failed_application",
    sets=[REDO, FILTERS],
)
@target_argument
@changes_option
@done_option
@note_option
@json_option
def retry(
    target: str,
    changes: dict[str, Any],
    done: dict[str, Any],
    note: str | None,
    steps: dict[str, Any],
    filters: dict[str, Any],
    as_json: bool,
) -> None:
    """Retry a failed or abandoned item, or with filters every match."""
    if filters:
        refuse_with_filters(set=changes, redo=steps, done=done)
        statuses = _statuses(filters)
        report_count(as_json, "retried", open_queue(target).retry_all(statuses, note=note, **filters))
    else:
        again = _one_item(target).retry(note=note, done=done, **changes, **redo_argument(steps))
        output.report(as_json, again.to_dict(), f"Added attempt {again.attempt} as item {again.number}.")


@command(
    "worktray settle 17 --as success --note 'it was paid after all'",
    "worktray settle invoices --status abandoned --as failed_business --note 'paid by hand'",
    sets=[FILTERS],
)
@target_argument
@click.option(
    "--as",
    "outcome",
    required=True,
    type=click.Choice([str(status) for status in Status if status in FINISHED], case_sensitive=False),
    metavar="STATUS",
    help=f"Its real outcome: {', '.join(sorted(FINISHED))}.",
)
@note_option
@json_option
def settle(target: str, outcome: str, note: str | None, filters: dict[str, Any], as_json: bool) -> None:
    """Record how a failed or abandoned item really ended.

    With filters, it does so for every match.
    """
    if filters:
        statuses = _statuses(filters)
        report_count(as_json, "settled", open_queue(target).settle_all(statuses, outcome, note=note, **filters))
        return
    item = _one_item(target)
    # Unlike a forced ending, this cannot take the item from a robot that has just got it back.
    is_settled = open_queue(item.queue).settle_all(RETRYABLE, outcome, note=note, id=item.id)
    item.refresh()
    if not is_settled:
        state = f"was retried as {item.retried_as}" if item.retried_as else f"is {item.status}"
        raise WrongStatus(f"Item {item.number} {state}. Only a failed or abandoned last attempt can be settled.")
    report_status(as_json, item)


@command("worktray cancel 17 --note 'the order was withdrawn'")
@click.argument("item_id", metavar="ID")
@click.option("--note", required=True, help="Why it is cancelled.")
@json_option
def cancel(item_id: str, note: str, as_json: bool) -> None:
    """Withdraw an item that still waits.

    It ends as a settled business failure. An item whose work may have been done is refused.
    """
    item = open_tray().item(item_id).cancel(note)
    output.report(as_json, item.to_dict(), f"Cancelled item {item.number}.")


@command("worktray delete 17", "worktray delete invoices --status success --finished-to 90d", sets=[FILTERS])
@target_argument
@_force_option
@note_option
@json_option
def delete(target: str, force: bool, note: str | None, filters: dict[str, Any], as_json: bool) -> None:
    """Delete an item, or with filters every match that nobody holds."""
    if filters:
        refuse_with_filters(force=force)
        report_count(as_json, "deleted", open_queue(target).delete_all(note=note, **filters))
    else:
        _one_item(target).delete(force=force, note=note)
        report_count(as_json, "deleted", 1)


@command("worktray forget invoices INV-1 INV-2")
@click.argument("queue")
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@json_option
def forget(queue: str, names: tuple[str, ...], as_json: bool) -> None:
    """Free the names of deleted items for reuse."""
    count = open_queue(queue).forget(names)
    output.report(as_json, {"forgotten": count}, f"Freed {counted(count, 'name')}.")
