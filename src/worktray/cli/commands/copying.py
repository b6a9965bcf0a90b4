"""Commands that export items, and that back up, copy or move the tray."""

import click

from worktray.cli import output
from worktray.cli.connection import open_queue, open_tray
from worktray.cli.declaring import command, json_option
from worktray.cli.options import FILTERS
from worktray.cli.output import progress_bar
from worktray.model.filters import FilterArguments
from worktray.support.plurals import counted


@command("worktray export invoices failed.xlsx --status failed_business", sets=[FILTERS])
@click.argument("queue")
@click.argument("file")
@json_option
def export(queue: str, file: str, filters: FilterArguments, as_json: bool) -> None:
    """Write items to a CSV, Excel, JSON or JSON Lines file."""
    source = open_queue(queue)
    with progress_bar("Exporting", lambda: source.count(**filters)) as progress:
        count = source.export_file(file, progress=progress, **filters)
    output.report(as_json, {"exported": count}, f"Wrote {counted(count)} to {file}.")


@command("worktray backup monday.db")
@click.argument("file")
def backup(file: str) -> None:
    """Copy the tray to a new SQLite file, while robots work."""
    with progress_bar("Backing up"):
        open_tray().backup(file)
    output.say(f"Backed up to {file}.")


@command("worktray --url work.db copy postgresql://db.example.com/work")
@click.argument("url")
def copy(url: str) -> None:
    """Copy the whole tray into an empty database, where its queues are paused."""
    with progress_bar("Copying"):
        open_tray().copy(url)
    output.say("Copied the tray. The copy's queues are paused.")  # the URL may hold a password


@command("worktray --url work.db move postgresql://db.example.com/work")
@click.argument("url", required=False)
@click.option("--undo", is_flag=True, help="Let the old tray accept changes again.")
def move(url: str | None, undo: bool) -> None:
    """Move the whole tray into an empty database. The old one then refuses changes."""
    if undo == (url is not None):
        raise click.UsageError("Give the new database's URL, or --undo.")
    if url is not None:
        with progress_bar("Moving"):
            open_tray().move(url)
        output.say("Moved the tray. Give the new URL to every robot and server. The old tray refuses changes.")
    elif open_tray().undo_move():
        output.say("This tray accepts changes again. Its queues are paused, and 'worktray explain' says what to check.")
    else:
        output.say("This tray accepts changes again. The move had not finished, so no work was done elsewhere.")
