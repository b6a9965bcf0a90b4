"""Reading items without claiming them."""

from contextlib import suppress

import click

from worktray import Event, Item, NotAllowed
from worktray.cli import output
from worktray.cli.connection import open_queue, open_tray
from worktray.cli.declaring import command, json_option
from worktray.cli.options import FILTERS, item_argument
from worktray.cli.tables import brief, say_items, say_list
from worktray.cli.values import NUMBER, WAIT
from worktray.model.filters import FilterArguments
from worktray.model.progress import Progress
from worktray.protocol.changed_values import changed_values


@command("worktray list invoices --status failed_business,abandoned --created-from 24h", sets=[FILTERS])
@click.argument("queue")
@click.option("--limit", type=NUMBER, default=100, help="The most items to show. Default: 100.")
@click.option("--offset", type=NUMBER, default=0, help="Skip this many.")
@click.option(
    "--order",
    default="queue",
    help="queue, newest, oldest; or name, status, deadline, error, changed, payload.KEY, with - for the reverse. "
    "Default: queue.",
)
@click.option("--cause", metavar="KEY", help="Only those with this cause, from worktray failures.")
@click.option("--at-risk", is_flag=True, help="Only those that are past their deadline, or will miss it.")
@json_option
def list_items(
    queue: str,
    limit: int,
    offset: int,
    order: str,
    cause: str | None,
    at_risk: bool,
    filters: FilterArguments,
    as_json: bool,
) -> None:
    """List a queue's items."""
    opened = open_queue(queue)
    if cause or at_risk:
        filters["id"] = opened.numbers(cause=cause, at_risk=at_risk, **filters)
    page = opened.find(limit=limit, offset=offset, order=order, **filters)
    say_items(page, as_json)
    if offset + len(page) < page.total:
        output.remark(
            f"Showing {len(page):,} of {page.total:,}. For more, use --limit or --offset {offset + len(page)}."
        )


@command("worktray count invoices --status new", sets=[FILTERS])
@click.argument("queue")
@json_option
def count(queue: str, filters: FilterArguments, as_json: bool) -> None:
    """Print how many items match."""
    matches = open_queue(queue).count(**filters)
    output.report(as_json, matches, str(matches))


@command("worktray show 17")
@item_argument
@json_option
def show(item_id: str, as_json: bool) -> None:
    """Show an item, by its GUID or number, with its history."""
    item = open_tray().item(item_id)
    _say_item(item, as_json)
    if not as_json:
        with suppress(NotAllowed):  # an approver may read the item, but not its history
            events = item.history()
            output.say()
            say_list(events, _event_row, as_json, "")


def _say_item(item: Item, as_json: bool) -> None:
    if as_json:
        output.say_json(item.to_dict())
    else:
        lists = {"tags": "; ".join(item.tags), "files": ", ".join(item.files())}
        progress = {name: getattr(item, name) or None for name in Progress.__struct_fields__}
        only_if_so = {"blocked": item.blocked or None, "draft": item.draft or None}
        output.say_fields(item.to_dict() | lists | progress | only_if_so)


def _event_row(event: Event) -> dict[str, object]:
    return {
        "at": event.at,
        "attempt": event.attempt,
        "action": event.action,
        "who": event.who,
        "note": (event.note or "").partition("\n")[0],  # an error's traceback follows, and is in the JSON
        "changes": brief(", ".join(map(str, changed_values(event.before, event.after)))),
        "forced": event.forced or None,
    }


@command("worktray history 17")
@item_argument
@json_option
def history(item_id: str, as_json: bool) -> None:
    """Show who did what to an item, across all its attempts."""
    say_list(open_tray().item(item_id).history(), _event_row, as_json, "")


@command("worktray inputs 17 --json")
@item_argument
@json_option
def inputs(item_id: str, as_json: bool) -> None:
    """List the items that an item waited for."""
    say_items(open_tray().item(item_id).inputs(), as_json)


@command("worktray wait 17 --wait 10m --json")
@item_argument
@click.option("--wait", "max_wait", type=WAIT, help="How long to wait. Default: forever.")
@json_option
def wait(item_id: str, max_wait: float | None, as_json: bool) -> int:
    """Wait until an item has ended, and show its last attempt.

    It may have succeeded or failed for good. If the time runs out first, the exit status is 3.
    """
    last = open_tray().item(item_id).wait(max_wait)
    if last is None:
        return output.NOTHING_CAME
    _say_item(last, as_json)
    return 0
