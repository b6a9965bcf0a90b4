"""The HTTP reference, with its tables of routes as the operations give them."""

from pathlib import Path

from worktray.model.filters import Filters
from worktray.model.items import Changes, NewItem
from worktray.model.settings import SettingChanges
from worktray.protocol.http_format import path_fields
from worktray.protocol.operations import all_operations
from worktray.server.api.openapi import summary

PAGE = Path(__file__).parents[2] / "docs/reference/http.md"
START = "<!-- The rest is written by: python -m tests.reference -->\n"
GROUPS = {Filters: "*filters*", NewItem: "*new item*", Changes: "*changes*", SettingChanges: "*settings*"}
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


def arguments(operation):
    groups = [group for group in GROUPS if issubclass(operation, group)]
    covered = {*path_fields(operation.path), *(name for group in groups for name in group.__struct_fields__)}
    own = [f"`{name}`" for name in operation.__struct_fields__ if name not in covered]
    return ", ".join([*own, *map(GROUPS.get, groups)])


def current():
    lines = [f"- {name}: `{'`, `'.join(group.__struct_fields__)}`" for group, name in GROUPS.items()]
    tables = {module: [] for module in TITLES}
    for each in all_operations():
        roles = f"{each.lowest_role}, or dispatcher" if each.for_dispatchers else each.lowest_role
        row = f"| `{each.method} {each.path}` | {roles} | {arguments(each)} | {summary(each)} |"
        tables.setdefault(each.__module__.rpartition(".")[2], []).append(row)
    for module, rows in tables.items():
        lines += [
            "",
            f"### {TITLES.get(module, module.capitalize())}",
            "",
            "| Route | Least role | Arguments | Does |",
            "|---|---|---|---|",
            *rows,
        ]
    return PAGE.read_text(encoding="utf-8").partition(START)[0] + START + "\n" + "\n".join(lines) + "\n"
