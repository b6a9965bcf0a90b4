"""Making, reading and changing queues."""

from typing import Any

import click
from msgspec import structs

from worktray import Queue
from worktray.cli import output
from worktray.cli.connection import open_queue, open_tray
from worktray.cli.declaring import Group, command, json_option
from worktray.cli.options import SETTINGS
from worktray.cli.tables import brief, say_table
from worktray.cli.values import TIME
from worktray.model.parsing.times import TimeLike
from worktray.model.setting_arguments import SettingArguments
from worktray.model.settings import SETTINGS as DECLARED

queue = Group("queue", help="Make, change, pause and delete queues.", epilog="worktray queue create invoices")
_name_argument = click.argument("name", metavar="QUEUE")
_DURATIONS = [each.name for each in DECLARED if each.kind.entered_as == "duration"]


def _fields(shown: Queue) -> dict[str, Any]:
    return {
        name: getattr(shown, name)
        for name in ("id", "name", "paused", "paused_until", "breaker_open_until", "settings")
    }


@command("worktray queue create invoices --max-retries 2 --retry-delay 5m", sets=[SETTINGS], under=queue)
@_name_argument
@json_option
def create(name: str, settings: SettingArguments, as_json: bool) -> None:
    """Make a queue if it is missing, and apply the given settings."""
    made = open_tray(create=True).create_queue(name, **settings)
    output.report(as_json, _fields(made), f"The queue {made.name!r} is ready.")


@command("worktray queue list", under=queue)
@json_option
def list_queues(as_json: bool) -> None:
    """List the queues."""
    queues = open_tray().queues()
    if as_json:
        output.say_json([*map(_fields, queues)])
        return
    rows = [{"name": q.name, "state": _state(q), "description": brief(q.settings.description)} for q in queues]
    say_table(rows, "No queues.")


def _state(shown: Queue) -> str:
    return "paused" if shown.paused else "breaker open" if shown.breaker_open_until else "active"


@command("worktray queue show invoices", under=queue)
@_name_argument
@json_option
def show(name: str, as_json: bool) -> None:
    """Show a queue and its settings."""
    fields = _fields(open_queue(name))
    if as_json:
        output.say_json(fields)
        return
    fields |= structs.asdict(fields.pop("settings"))
    output.say_fields(fields | {setting: output.span(fields[setting]) for setting in _DURATIONS})


@command("worktray queue set invoices --max-in-progress 4 --sla none", sets=[SETTINGS], under=queue)
@_name_argument
@json_option
def set_queue(name: str, settings: SettingArguments, as_json: bool) -> None:
    """Change the settings that are given."""
    if not settings:
        raise click.UsageError("Give a setting to change, such as --max-retries 2.")
    changed = open_queue(name).configure(**settings)
    output.report(as_json, _fields(changed), f"Changed {', '.join(settings)} of {changed.name!r}.")


@command("worktray queue pause invoices", "worktray queue pause invoices --until 2h", under=queue)
@_name_argument
@click.option("--until", type=TIME, help="When it resumes by itself.")
def pause(name: str, until: TimeLike | None) -> None:
    """Stop handing items out. Items can still be added."""
    paused = open_queue(name).pause(until)
    output.say(f"Paused {paused.name!r}{f' until {output.readable(paused.paused_until)}' if until else ''}.")


@command("worktray queue resume invoices", under=queue)
@_name_argument
def resume(name: str) -> None:
    """Hand items out again. This also closes an open breaker."""
    output.say(f"Resumed {open_queue(name).resume().name!r}.")


@command("worktray queue delete invoices --force", under=queue)
@_name_argument
@click.option("--force", is_flag=True, help="Delete its items with it.")
def delete(name: str, force: bool) -> None:
    """Delete a queue."""
    doomed = open_queue(name)
    doomed.delete(force)
    output.say(f"Deleted the queue {doomed.name!r}.")
