"""Turning a file's queues, as dictionaries, into the operation that applies them."""

from collections.abc import Mapping
from typing import Any

from worktray.client.arguments import merged, with_files
from worktray.model.errors import InvalidInput, shown
from worktray.protocol.operations.applying import Apply

Declared = Mapping[str, Mapping[str, Any]]


def apply_operation(name: str, queues: Declared, subscriptions: Declared, dry_run: bool) -> Apply:
    settings, schedules = [], []
    for queue, declared in _tables(queues).items():
        settings.append(merged({key: declared[key] for key in declared if key != "schedules"}, queue=queue))
        for schedule, arguments in _tables(declared.get("schedules", {})).items():
            schedules.append(merged(with_files(arguments), queue=queue, schedule=schedule))
    told = [merged(arguments, name=key) for key, arguments in _tables(subscriptions).items()]
    return Apply.parse(
        {"name": name, "queues": settings, "schedules": schedules, "subscriptions": told, "dry_run": dry_run}
    )


def _tables(given: object) -> Declared:
    if not (isinstance(given, Mapping) and all(isinstance(each, Mapping) for each in given.values())):
        raise InvalidInput(f"{shown(given)} is not a dictionary of dictionaries, by name.")
    return given
