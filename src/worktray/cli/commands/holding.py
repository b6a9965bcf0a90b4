"""Taking an item and ending it, one command at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from worktray import Item
from worktray.cli import output
from worktray.cli.connection import open_queue, open_tray
from worktray.cli.declaring import OptionSet, command, json_option
from worktray.cli.options import CLAIM_HELP, FILTERS, changes_option, item_argument, parked_option
from worktray.cli.targets import item_id_of, refuse_with_filters, report_count, report_status, target_argument
from worktray.cli.values import NUMBER, TIME, VALUE, WAIT
from worktray.client.held_item import put_back
from worktray.model.filters import FilterArguments
from worktray.model.parsing.times import TimeLike
from worktray.runner import values
from worktray.runner.options import one, switch
from worktray.runner.robots.program_io import held_fields

_ENDING = OptionSet(
    "ending",
    "Ending options",
    [
        one("--claim", values.TEXT, CLAIM_HELP, "CLAIM"),
        switch("--force", "Do it without the claim. A holder loses the item."),
        one("--note", values.TEXT, "Why, for the history."),
    ],
)


@command("worktray take invoices --wait 30s --tags eu", sets=[FILTERS])
@click.argument("queue")
@click.option("--wait", type=WAIT, default=0, help="How long to wait for an item. Default: 0.")
@click.option("--offset", type=NUMBER, default=0, help="Skip this many matches.")
@parked_option
@click.option("--json", is_flag=True, expose_value=False, help="It prints JSON with or without this.")
def take(queue: str, wait: float | None, offset: int, parked: bool, filters: FilterArguments) -> int:
    """Claim the next item, and print it as JSON with its claim.

    There is no lease: the item is yours until you end it, or until the queue's time limit. If no item comes, the exit
    status is 3.
    """
    item = open_queue(queue).take(wait=wait, lease=None, offset=offset, parked=parked, **filters)
    if item is None:
        return output.NOTHING_CAME
    try:
        output.say_json(held_fields(item))
    except OSError:  # nobody received the claim
        put_back(item, parked)
        raise
    return 0


@contextmanager
def _ending(item_id: str, ending: dict[str, Any], as_json: bool) -> Iterator[Item]:
    item = open_tray().item(item_id, ending.pop("claim", None))
    yield item
    report_status(as_json, item)


@command(
    """worktray succeed 17 --claim CLAIM --result '{"receipt": "R-77"}'""",
    """worktray succeed 17 --claim CLAIM --then '{"payments": [{"payload": 120, "name": "PAY-17"}]}'""",
    sets=[_ENDING],
)
@item_argument
@click.option("--result", type=VALUE, help="What came of the work.")
@click.option("--then", type=VALUE, metavar="JSON", help="Queues, each with follow-on items that the same commit adds.")
@changes_option
@json_option
def succeed(
    item_id: str, result: Any, then: Any, changes: dict[str, Any], ending: dict[str, Any], as_json: bool
) -> None:
    """End an item as a success."""
    if result is not None:
        changes["result"] = result
    with _ending(item_id, ending, as_json) as item:
        item.succeed(then=then, **changes, **ending)


@command("worktray fail 17 --claim CLAIM --business --error 'no such vendor'", sets=[_ENDING])
@item_argument
@click.option("--error", required=True, help="What went wrong.")
@click.option("--business", is_flag=True, help="The item itself is at fault, so trying again would not help.")
@changes_option
@json_option
def fail(
    item_id: str, error: str, business: bool, changes: dict[str, Any], ending: dict[str, Any], as_json: bool
) -> None:
    """End an item as a failure, which the queue may retry."""
    with _ending(item_id, ending, as_json) as item:
        item.fail(error, business=business, **changes, **ending)


@command("worktray postpone 17 --claim CLAIM --not-before 2h", sets=[_ENDING])
@item_argument
@click.option("--not-before", type=TIME, help="When it comes due. Without this it is parked until it is released.")
@changes_option
@json_option
def postpone(
    item_id: str, not_before: TimeLike | None, changes: dict[str, Any], ending: dict[str, Any], as_json: bool
) -> None:
    """Put an item back until a time, or park it."""
    if not_before is not None:
        changes["not_before"] = not_before
    with _ending(item_id, ending, as_json) as item:
        item.postpone(**changes, **ending)


@command("worktray release 17 --claim CLAIM", "worktray release invoices --postponed parked", sets=[_ENDING, FILTERS])
@target_argument
@changes_option
@json_option
def release(
    target: str, changes: dict[str, Any], ending: dict[str, Any], filters: dict[str, Any], as_json: bool
) -> None:
    """Put an item back as new, or with filters every parked match.

    A parked item needs no claim.
    """
    if filters:
        refuse_with_filters(set=changes, claim=ending.get("claim"), force=ending.get("force"))
        report_count(as_json, "released", open_queue(target).release_all(note=ending.get("note"), **filters))
        return
    with _ending(item_id_of(target), ending, as_json) as item:
        item.release(**changes, **ending)


@command("worktray abandon 17 --claim CLAIM --error 'the bank did not answer'", sets=[_ENDING])
@item_argument
@click.option("--error", required=True, help="Why the outcome is unknown.")
@click.option("--no-retry", is_flag=True, help="Never retry it automatically.")
@changes_option
@json_option
def abandon(
    item_id: str, error: str, no_retry: bool, changes: dict[str, Any], ending: dict[str, Any], as_json: bool
) -> None:
    """End an item with its outcome unknown."""
    with _ending(item_id, ending, as_json) as item:
        item.abandon(error, retry=not no_retry, **changes, **ending)
