"""Running robots on a queue."""

import time
from typing import Any

import click
from msgspec import structs

from worktray import Added, Counts, Queue, Status
from worktray.cli import output
from worktray.cli.connection import current_connection, open_tray
from worktray.cli.declaring import AFTER_DASHES, OptionSet, command, json_option
from worktray.cli.loading import describe_added, describe_results, load_file, queue_to_fill, write_results
from worktray.cli.options import FILTERS, IMPORTING, SETTINGS
from worktray.cli.output import progress_bar
from worktray.cli.tables import say_counts
from worktray.model.setting_arguments import SettingArguments
from worktray.runner import options
from worktray.runner.robots.fixed import FixedRobots
from worktray.runner.robots.functions import Function
from worktray.runner.robots.plan import Plan
from worktray.runner.robots.program_io import with_program_path
from worktray.support.plurals import counted

_LOOP = OptionSet("loop", "The robots' loop", options.LOOP)
_ALSO_FILTERS = ("name", "batch", "sequence")


@command(
    "worktray run invoices robot.py:pay --load march.xlsx --robots 4",
    "worktray run invoices --wait forever -- node robot.js",
    options=options.ROBOTS,
    sets=[_LOOP, FILTERS.without(*_ALSO_FILTERS, "code_version"), IMPORTING, SETTINGS],
)
@click.argument("queue")
@click.argument("robot", metavar="FILE.py:FUNCTION | -- PROGRAM [ARGS]...", nargs=-1, required=True)
@click.option("--load", metavar="FILE", help="First make the queue, apply the queue settings and import this file.")
@click.option("--results", metavar="FILE", help="At the end, write the loaded file again, with each row's outcome.")
@json_option
def run(
    queue: str,
    robot: tuple[str, ...],
    robots: int,
    load: str | None,
    results: str | None,
    session: str | None,
    takes_items: bool,
    code_version: str | None,
    loop: dict[str, Any],
    filters: dict[str, Any],
    importing: dict[str, Any],
    settings: SettingArguments,
    as_json: bool,
) -> int:
    """Run robots on a queue, each in its own process.

    A robot is a Python function that takes the item, or a program in any language. The first Ctrl-C or SIGTERM lets
    each finish its item, and a second Ctrl-C abandons the items. Without --load, --name, --batch and --sequence
    are filters.
    """
    if not robots:
        raise click.UsageError("--robots must be 1 or more.")
    if load is None:
        filters |= {name: importing.pop(name) for name in _ALSO_FILTERS if name in importing}
        if importing or settings:
            raise click.UsageError("Import options and queue settings need --load.")
    if results is not None:
        if load is None:
            raise click.UsageError("--results needs --load.")
        from worktray.files.results import check_paths

        check_paths(load, results)  # fail before the work rather than after it
    work, login = _read_robot(robot, session), Function.parse(session) if session else None
    plan = Plan.checked(current_connection(), queue, work, login, loop, filters, takes_items, code_version)
    tray, added = open_tray(create=load is not None), None
    if load is not None:
        with queue_to_fill(tray, queue, settings) as target:
            added = load_file(target, load, importing)
        if not as_json:
            output.say(describe_added(added, load))

    target, began = tray.queue(queue), time.monotonic()
    fixed = FixedRobots(plan._replace(keeps_off_stdout=as_json), robots)
    with progress_bar("Working", lambda: plan.expected(target)) as progress:
        counts = fixed.run(progress)
    seconds = time.monotonic() - began
    if as_json:
        _say_json(target, added, counts, seconds)
    elif counts.total:
        _say_summary(target, counts, robots, seconds)
    elif fixed.went_well:
        output.say(f"Nothing was done. {target.explain(**filters)}")
    if load is not None and results is not None:
        by_status = write_results(target, load, results, importing)
        if not as_json:
            output.say("\n" + describe_results(by_status, results))
    return 0 if fixed.went_well else 1


def _read_robot(words: tuple[str, ...], session: str | None) -> Function | list[str]:
    if Function.is_named_by(words[0]):
        if len(words) > 1:
            raise click.UsageError(f"A Python robot takes no arguments, and got {words[1]!r}.")
        return Function.parse(words[0])
    # Require `--`: run as a program, a Python file that only defines a function would succeed with every item.
    if click.get_current_context().meta[AFTER_DASHES][-len(words) :] != words:
        raise click.UsageError("Name a Python robot as FILE.py:FUNCTION, or put -- before a program.")
    if session:
        raise click.UsageError("--session is for a Python robot.")
    return with_program_path(words)


def _say_json(queue: Queue, added: Added | None, counts: Counts, seconds: float) -> None:
    loaded = added and structs.asdict(added) | {"duplicates": len(added.duplicates)}
    output.say_json({"loaded": loaded, "counts": counts, "seconds": round(seconds, 3), "stats": queue.stats()})


def _say_summary(queue: Queue, counts: Counts, robots: int, seconds: float) -> None:
    output.say(f"{counted(robots, 'robot')} made {counted(counts.total, 'attempt')} in {output.span(seconds)}.\n")
    now = queue.stats().counts
    say_counts({"this run": {status: getattr(counts, status) for status in Status}, "queue now": now})
    if now[Status.ABANDONED]:
        output.say(
            "\nAn abandoned item's outcome is unknown. Find it out, then use 'worktray settle' or 'worktray retry'."
        )
