"""Commands that add items, import files and export a file's results."""

from contextlib import nullcontext
from typing import Any

import click

from worktray.cli import output
from worktray.cli.connection import open_queue, open_tray
from worktray.cli.declaring import command, json_option
from worktray.cli.loading import describe_added, describe_results, load_file, queue_to_fill, write_results
from worktray.cli.options import IMPORTING, ITEM_FIELDS, SETTINGS
from worktray.cli.values import VALUE
from worktray.model.keyword_arguments import AddArguments
from worktray.model.setting_arguments import SettingArguments


@command(
    """worktray add invoices '{"amount": 120}' --name INV-1 --priority high --deadline 24h""",
    "worktray add reports --after-batch march.xlsx --after-queue invoices",
    sets=[ITEM_FIELDS],
)
@click.argument("queue")
@click.argument("payload", type=VALUE, required=False)
@click.option("--after-queue", metavar="QUEUE", help="The queue of --after-batch, if it is another.")
@json_option
def add(queue: str, payload: Any, fields: AddArguments, after_queue: str | None, as_json: bool) -> None:
    """Add an item, and print its id.

    PAYLOAD is JSON or text, or - for standard input.
    """
    if after_queue is not None:
        if "after_batch" not in fields:
            raise click.UsageError("--after-queue needs --after-batch.")
        fields["after_batch"] = {"queue": after_queue, "label": fields["after_batch"]}
    item = open_queue(queue).add(payload, **fields)
    output.report(as_json, item.to_dict(), item.id)


@command("worktray import invoices march.xlsx --create --name '{Invoice No}'", sets=[IMPORTING, SETTINGS])
@click.argument("queue")
@click.argument("file")
@click.option("--create", is_flag=True, help="Make the queue if it is missing, and apply the queue settings.")
@click.option("--dry-run", is_flag=True, help="Check the file and count, but change nothing.")
@json_option
def import_file(
    queue: str,
    file: str,
    create: bool,
    dry_run: bool,
    importing: dict[str, Any],
    settings: SettingArguments,
    as_json: bool,
) -> None:
    """Add an item for each row of a CSV, Excel or JSON file.

    One bad row imports nothing. Rows that the queue already has are skipped.
    """
    if settings and not create:
        raise click.UsageError("Queue settings need --create.")
    if create and dry_run:
        raise click.UsageError("--dry-run changes nothing, so it cannot --create. Create the queue first.")
    tray = open_tray(create=create)
    with queue_to_fill(tray, queue, settings) if create else nullcontext(tray.queue(queue)) as target:
        added = load_file(target, file, importing | {"dry_run": dry_run})
    output.report(as_json, added, describe_added(added, file, dry_run))


@command("worktray results invoices march.xlsx march-results.xlsx", sets=[IMPORTING])
@click.argument("queue")
@click.argument("source")
@click.argument("out")
@json_option
def results(queue: str, source: str, out: str, importing: dict[str, Any], as_json: bool) -> None:
    """Write a copy of an imported file with each row's outcome beside it.

    It is read as its import read it, so it needs no options.
    """
    counts = write_results(open_queue(queue), source, out, importing)
    output.report(as_json, counts, describe_results(counts, out))
