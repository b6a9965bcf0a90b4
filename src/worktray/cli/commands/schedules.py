"""Schedules, which add items by the clock."""

from datetime import datetime
from typing import Any

import click

from worktray import Schedule
from worktray.cli import output
from worktray.cli.connection import open_queue, open_tray
from worktray.cli.declaring import Group, command, json_option
from worktray.cli.options import ITEM_FIELDS
from worktray.cli.tables import say_list
from worktray.cli.values import NUMBER, VALUE
from worktray.model.keyword_arguments import ScheduleArguments
from worktray.model.schedules import no_such_schedule
from worktray.runner.options import SCHEDULE

schedule = Group(
    "schedule",
    help="Add items by the clock.",
    epilog="worktray schedule set reports morning '0 7 * * MON-FRI' --time-zone Europe/Berlin",
)


@command(
    "worktray schedule set reports morning '0 7 * * MON-FRI' --time-zone Europe/Berlin --holidays DE-BY",
    """worktray schedule set reports closing '0 18 LW * *' '{"ledger": "main"}' --time-zone UTC --deadline 4h""",
    options=SCHEDULE,
    sets=[ITEM_FIELDS.without("name", "not_before")],
    under=schedule,
)
@click.argument("queue")
@click.argument("name")
@click.argument("cron")
@click.argument("payload", type=VALUE, required=False)
@json_option
def set_schedule(queue: str, name: str, cron: str, fields: ScheduleArguments, as_json: bool, **options: Any) -> None:
    """Make or replace a schedule."""
    if options["time_zone"] is None:
        raise click.UsageError("Give --time-zone, such as Europe/Berlin.")
    made = open_queue(queue).schedule(name, cron, **options, **fields)
    output.report(as_json, made, f"{made.description}. The next time is {_written(made.next_at)}.")


@command("worktray schedule list", "worktray schedule list reports", under=schedule)
@click.argument("queue", required=False)
@json_option
def list_schedules(queue: str | None, as_json: bool) -> None:
    """List the schedules of one queue or of all."""
    queues = [open_queue(queue)] if queue else open_tray().queues()
    say_list([found for each in queues for found in each.schedules()], _row, as_json, "No schedules.")


def _row(found: Schedule) -> dict[str, object]:
    skipped = found.skipped_at and f"{_written(found.skipped_at)}: {found.skipped_because}"
    return {
        "queue": found.queue,
        "name": found.name,
        "when": found.description,
        "next": _written(found.next_at),
        "last skipped": skipped,
    }


@command("worktray schedule times reports morning -n 10", under=schedule)
@click.argument("queue")
@click.argument("name")
@click.option("-n", "count", type=NUMBER, default=5, help="How many. Default: 5.")
@json_option
def times(queue: str, name: str, count: int, as_json: bool) -> None:
    """Print a schedule's next times."""
    schedules = {each.name: each for each in open_queue(queue).schedules()}
    if name not in schedules:
        raise no_such_schedule(queue, name, schedules)
    upcoming = schedules[name].upcoming(count)
    output.report(as_json, upcoming, "\n".join(map(_written, upcoming)))


@command("worktray schedule delete reports morning", under=schedule)
@click.argument("queue")
@click.argument("name")
def delete(queue: str, name: str) -> None:
    """Remove a schedule. The items that it has added stay."""
    open_queue(queue).unschedule(name)
    output.say(f"Removed the schedule {name!r}.")


def _written(time: datetime | None) -> str:
    """Formats a time in the schedule's own zone, which may not be this machine's."""
    return f"{time:%a} {time.isoformat(' ')}" if time else "never"
