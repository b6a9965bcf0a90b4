"""The file's JSON Schema, with which an editor completes keys and explains them."""

import json
from typing import Any

import click

from worktray.runner.up import options
from worktray.runner.up.keys import takes_json, takes_list


def schema_text() -> str:
    queue = _table(
        options.QUEUE,
        inbox=_table(options.INBOX) | {"required": ["folder"]},
        robot=_table(options.ROBOT),
        schedules=_each(_table(options.SCHEDULES) | {"required": ["cron"]}),
    )
    subscription = _table(options.SUBSCRIPTIONS) | {"required": ["to"]}
    top = _table(options.TOP, queues=_each(queue), subscriptions=_each(subscription), serve=_table(options.SERVE))
    whole = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "worktray.toml"} | top
    return json.dumps(whole, indent=1) + "\n"


def _table(keys: options.Keys, **tables: dict[str, Any]) -> dict[str, Any]:
    properties = {name: {"description": option.help or ""} | _types(option) for name, option in keys.items()}
    return {"type": "object", "properties": properties | tables, "additionalProperties": False}


def _each(table: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "additionalProperties": table}


def _types(option: click.Option) -> dict[str, Any]:
    """Any key takes text, which may hold a ${NAME}."""
    if option.type is options.AS_WRITTEN or takes_json(option):
        return {}
    if takes_list(option):
        return {"type": ["array", "string", "number"]}
    if option.is_flag:
        return {"type": ["boolean", "string"]}
    return {"type": "string" if option.type is click.STRING else ["string", "number", "boolean"]}
