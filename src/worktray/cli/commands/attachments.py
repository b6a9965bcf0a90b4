"""The files that are attached to an item."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from worktray.cli import output
from worktray.cli.connection import open_tray
from worktray.cli.declaring import Group, command, json_option
from worktray.cli.options import REDO, claim_option, item_argument, redo_argument

file = Group("file", help="Attach files to an item, and read them.", epilog="worktray file list 17")


@command("worktray file list 17", under=file)
@item_argument
@json_option
def list_files(item_id: str, as_json: bool) -> None:
    """Print the names of an item's files."""
    names = open_tray().item(item_id).files()
    if names or as_json:
        output.report(as_json, names, "\n".join(names))


@command("worktray file attach 17 receipt.pdf --claim CLAIM", sets=[REDO], under=file)
@item_argument
@click.argument("path", metavar="FILE")
@claim_option
def attach(item_id: str, path: str, claim: str | None, steps: dict[str, Any]) -> None:
    """Attach a file, or replace one with the same name."""
    item = open_tray().item(item_id, claim)
    output.say(f"Attached {item.attach(path, **redo_argument(steps)).name} to item {item.number}.")


@command("worktray file get 17 invoice.pdf --output copy.pdf", under=file)
@item_argument
@click.argument("name")
@click.option("--output", "-o", "path", metavar="FILE", help="Write it here, not to standard output.")
def get(item_id: str, name: str, path: str | None) -> None:
    """Write out an attached file."""
    write_out(lambda: open_tray().item(item_id).read_file(name), path)


def write_out(read: Callable[[], bytes], path: str | None) -> None:
    if path is None and sys.stdout.isatty():
        raise click.UsageError("A file is not written to a terminal. Give --output, or use a pipe.")
    content = read()
    if path is None:
        click.echo(content, nl=False)
    else:
        Path(path).write_bytes(content)


@command("worktray file detach 17 receipt.pdf", sets=[REDO], under=file)
@item_argument
@click.argument("name")
@claim_option
def detach(item_id: str, name: str, claim: str | None, steps: dict[str, Any]) -> None:
    """Remove an attached file."""
    item = open_tray().item(item_id, claim)
    item.detach(name, **redo_argument(steps))
    output.say(f"Removed {name} from item {item.number}.")
