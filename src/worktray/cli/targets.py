"""For commands that act on one item, or with filters on every match in a queue."""

import click

from worktray import InvalidInput
from worktray.cli import output
from worktray.client.item import Item
from worktray.model.errors import shown
from worktray.model.parsing.fields import parse_item_id
from worktray.support.plurals import counted

target_argument = click.argument("target", metavar="ID|QUEUE")


def item_id_of(target: str) -> str:
    try:
        return parse_item_id(target)
    except InvalidInput:
        raise click.UsageError(
            f"{shown(target)} is not an item's GUID or number. For the items of a queue, add a filter such as --status."
        ) from None


def refuse_with_filters(**options: object) -> None:
    if given := [name for name, value in options.items() if value]:
        raise click.UsageError(f"--{given[0]} is for one item, so it does not go with filters.")


def report_count(as_json: bool, done: str, count: int) -> None:
    output.report(as_json, {done: count}, f"{done.capitalize()} {counted(count)}.")


def report_status(as_json: bool, item: Item) -> None:
    output.report(as_json, item.to_dict(), f"Item {item.number} is {item.status}.")
