"""The keys of each table of the file, and the JSON Schema with which an editor completes and explains them."""

import json
from typing import Any

from worktray.runner import options
from worktray.runner.file import FILE_NAME
from worktray.runner.options import Option, one
from worktray.runner.values import DURATION, SWITCH, TEXT, Value

Keys = dict[str, Option]

AS_WRITTEN = Value("VALUE", str, is_json=True)
"""For a key whose TOML value is used as it is, rather than read as text."""


def _keys(*listed: Option) -> Keys:
    return {option.name: option for option in listed}


TOP = _keys(
    one("--name", TEXT, "The owner's name on this file's settings and schedules. Default: FOLDER/FILE."),
    one("--machine", TEXT, "This machine's name. Default: the host's name, a dash, and the file's name."),
    one("--url", TEXT, "A file, postgresql://... or https://... Default: WORKTRAY_URL, then worktray.db."),
    one("--token", TEXT, "A server's token. Default: WORKTRAY_TOKEN."),
    one("--ca-file", TEXT, "CA certificates to trust beside the system's. Default: WORKTRAY_CA_FILE."),
    one("--time-zone", TEXT, "The default for hours and schedules, such as Europe/Berlin."),
)
QUEUE = _keys(*options.SETTINGS)
INBOX = _keys(
    one("--folder", TEXT, "Where files arrive."),
    one("--results", TEXT, "The folder that gets each file back, with its rows' outcomes."),
    one("--quiet-for", DURATION, "How long a file must stay unchanged before it is imported. Default: 15s."),
    one("--expect", TEXT, "Raise an alert at these times if no file has come since the last, as '0 9 * * MON-FRI'."),
    *options.IMPORTING,
)
ROBOT = _keys(
    one("--function", TEXT, "A Python robot, as FILE.py:FUNCTION."),
    one("--program", AS_WRITTEN, "A program, as a list of words."),
    one("--env", AS_WRITTEN, "Environment variables for these robots alone, as {NAME = '${NAME}'}."),
    *options.ROBOTS,
    *options.LOOP,
    *(option for option in options.FILTERS if option.name != "code_version"),
)
SCHEDULES = _keys(
    one("--cron", TEXT, "When it adds an item, such as '0 7 * * MON-FRI'."),
    *options.SCHEDULE,
    *(option for option in options.ITEM_FIELDS if option.name not in ("name", "not_before")),
    one("--payload", AS_WRITTEN, "The items' payload."),
    one(
        "--after-batch",
        AS_WRITTEN,
        "Hold the items back until this batch is done: its label, or {queue = ..., label = ...}.",
    ),
    one("--secret", AS_WRITTEN, "What only an item's holder may see."),
)
SUBSCRIPTIONS = _keys(
    one("--to", TEXT, "queue:NAME, a webhook's URL or an Apprise URL."),
    one("--secret", TEXT, "A webhook's signing secret: whsec_ and then 24 to 64 random bytes in Base64."),
    *options.EVENTS,
)
SERVE = _keys(*options.SERVE, one("--oidc-secret", TEXT, "The client's secret. Default: WORKTRAY_OIDC_SECRET."))


def is_comma_separated(option: Option) -> bool:
    """Whether it is one text with commas, such as the holidays. The file may give that as a list."""
    return not option.is_list and (option.metavar or option.value.name).partition("|")[0].endswith(",...")


def schema_text() -> str:
    queue = _table(
        QUEUE,
        inbox=_table(INBOX) | {"required": ["folder"]},
        robot=_table(ROBOT),
        schedules=_each(_table(SCHEDULES) | {"required": ["cron"]}),
    )
    subscription = _table(SUBSCRIPTIONS) | {"required": ["to"]}
    top = _table(TOP, queues=_each(queue), subscriptions=_each(subscription), serve=_table(SERVE))
    whole = {"$schema": "http://json-schema.org/draft-07/schema#", "title": FILE_NAME} | top
    return json.dumps(whole, indent=1) + "\n"


def _table(keys: Keys, **tables: dict[str, Any]) -> dict[str, Any]:
    properties = {name: {"description": option.help} | _types(option) for name, option in keys.items()}
    return {"type": "object", "properties": properties | tables, "additionalProperties": False}


def _each(table: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "additionalProperties": table}


def _types(option: Option) -> dict[str, Any]:
    """Any key takes text, which may hold a ${NAME}."""
    if option.value.is_json:
        return {}
    if option.is_list or is_comma_separated(option):
        return {"type": ["array", "string", "number"]}
    if option.value is SWITCH:
        return {"type": ["boolean", "string"]}
    return {"type": "string" if option.value is TEXT else ["string", "number", "boolean"]}
