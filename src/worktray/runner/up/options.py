"""The keys of each table of the file. Most are the options of a command, so a new option is a new key."""

from collections.abc import Iterable

import click

from worktray.cli.commands.run import run
from worktray.cli.commands.schedules import set_schedule
from worktray.cli.commands.serve import serve
from worktray.cli.commands.subscriptions import set_subscription
from worktray.cli.declaring import one
from worktray.cli.options import FILTERS, IMPORTING, SETTINGS
from worktray.cli.values import DURATION

Keys = dict[str, click.Option]

AS_WRITTEN = click.UNPROCESSED
"""The type of a key whose TOML value is used as it is, rather than parsed as a command-line argument."""


def _keys(*options: Iterable[click.Parameter]) -> Keys:
    return {each.name or "": each for group in options for each in group if isinstance(each, click.Option)}


def _whole(name: str, help: str) -> click.Option:
    return click.Option([f"--{name}"], type=AS_WRITTEN, help=help)


TOP = _keys(
    [
        one("--name", str, "The owner's name on this file's settings and schedules. Default: FOLDER/FILE."),
        one("--url", str, "A file, postgresql://... or https://... Default: WORKTRAY_URL, then worktray.db."),
        one("--token", str, "A server's token. Default: WORKTRAY_TOKEN."),
        one("--ca-file", str, "The CA certificates to check a server against. Default: WORKTRAY_CA_FILE."),
        one("--time-zone", str, "The default for hours and schedules, such as Europe/Berlin."),
    ]
)
QUEUE = _keys(SETTINGS.options)
INBOX = _keys(
    [
        one("--folder", str, "Where files arrive."),
        one("--results", str, "The folder that gets each file back, with its rows' outcomes."),
        one("--quiet-for", DURATION, "How long a file must stay unchanged before it is imported. Default: 15s."),
    ],
    IMPORTING.options,
)
LOOP = _keys(*(each.options for each in run.option_sets if each.argument == "loop"))
ROBOT = _keys(
    [
        one("--function", str, "A Python robot, as FILE.py:FUNCTION."),
        _whole("program", "A program that is started for each item, as a list of words."),
    ],
    (option for option in run.own_options() if option.name in ("robots", "session")),
    LOOP.values(),
    FILTERS.options,
)
SCHEDULES = _keys(
    (option for option in set_schedule.params if option.name != "as_json"),
    [
        one("--cron", str, "When it adds an item, such as '0 7 * * MON-FRI'."),
        _whole("payload", "The items' payload."),
        _whole(
            "after-batch", "Hold the items back until this batch is done: its label, or {queue = ..., label = ...}."
        ),
        _whole("secret", "What only an item's holder may see."),
    ],
)
SUBSCRIPTIONS = _keys(
    [
        one("--to", str, "queue:NAME, a webhook's URL or an Apprise URL."),
        one("--secret", str, "A webhook's signing secret: whsec_ and then 24 to 64 random bytes in Base64."),
    ],
    *(each.options for each in set_subscription.option_sets),
)
SERVE = _keys(serve.params)
