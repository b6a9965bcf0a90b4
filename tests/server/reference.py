"""The HTTP reference, with its tables of routes as the operations give them."""

import re
from pathlib import Path

from worktray.model.filters import Filters
from worktray.model.items import Changes, NewItem
from worktray.model.settings import SettingChanges
from worktray.protocol.http_format import path_fields
from worktray.protocol.operations import all_operations
from worktray.protocol.operations.work import Ending, Taking
from worktray.server.api.openapi import summary

PAGE = Path(__file__).parents[2] / "docs/reference/http.md"
START = "<!-- The rest is written by: python -m tests.reference -->\n"
# A set of arguments stands before the sets that it includes.
GROUPS = {
    Taking: "*take*",
    Ending: "*ending*",
    Filters: "*filters*",
    NewItem: "*new item*",
    Changes: "*changes*",
    SettingChanges: "*settings*",
}
IN_PYTHON = {Filters: "python.md#filters", SettingChanges: "python.md#settings"}
# The routes that serve worktray's own client, console and `up`, by the ends of their paths.
INTERNAL = re.compile(
    r"GET .*/(turn|trend|versions|expired|last-changes|awaited|login-refused|past-imports|ready|work|workload|owners)$"
    r"|.*/(unreceive|robots/start|robots/end|undo-move|apply)$|.*/moves/|PUT /v1/machines/"
)
TITLES = {
    "queues": "Queues",
    "items": "Items",
    "bulk": "Changing many items",
    "attachments": "Attached files",
    "work": "Taking and ending",
    "insights": "Trends and failures",
    "workflows": "Workflows",
    "tokens": "Tokens, grants and people",
}


def arguments(operation, in_path):
    covered, groups = set(in_path), []
    for group, name in GROUPS.items():
        if group is not operation and issubclass(operation, group) and not covered >= set(group.__struct_fields__):
            covered |= set(group.__struct_fields__)
            groups.append(name)
    return ", ".join([*(f"`{name}`" for name in operation.__struct_fields__ if name not in covered), *groups])


def members(group):
    if group in IN_PYTHON:
        return f"[as in Python]({IN_PYTHON[group]})"
    return arguments(group, ["id", "queue"])


def current():
    lines = [f"- {name}: {members(group)}" for group, name in GROUPS.items()]
    sections, internal = {module: [] for module in TITLES}, []
    for each in all_operations():
        route = f"{each.method} {each.path}"
        if INTERNAL.match(route):
            internal.append(f"`{route}`")
            continue
        roles = each.lowest_role + ", or dispatcher" * each.for_dispatchers
        details = ": ".join(filter(None, [roles, arguments(each, path_fields(each.path))]))
        entry = f"- **`{route}`** ({details})<br>\n  {summary(each)}"
        sections.setdefault(each.__module__.rpartition(".")[2], []).append(entry)
    for module, entries in sections.items():
        lines += ["", f"### {TITLES.get(module, module.capitalize())}", "", *entries]
    lines += ["", "### For worktray's own client", "", f"`/openapi.json` describes these: {', '.join(internal)}."]
    return PAGE.read_text(encoding="utf-8").partition(START)[0] + START + "\n" + "\n".join(lines) + "\n"
