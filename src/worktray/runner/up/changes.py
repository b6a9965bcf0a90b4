"""Applying the file to the tray, and saying what that changes."""

from collections.abc import Iterator
from typing import Any

from worktray import Change, NotAllowed, Tray
from worktray.cli import output
from worktray.cli.options import SETTINGS
from worktray.cli.tables import brief
from worktray.runner.up.file import ProcessFile
from worktray.runner.up.log import Log

_SPANS = {option.name for option in SETTINGS.options if option.type.name.startswith("DURATION")}


def planned_changes(file: ProcessFile, tray: Tray) -> list[Change]:
    return (
        []
        if file.has_only_robots
        else tray.apply(file.name, file.queues, subscriptions=file.subscriptions, dry_run=True)
    )


def apply_file(file: ProcessFile, tray: Tray, log: Log) -> None:
    """Applies only if something differs, so that on every machine but the first a robot's token is enough."""
    if planned := planned_changes(file, tray):
        try:
            made = tray.apply(file.name, file.queues, subscriptions=file.subscriptions)
        except NotAllowed as error:
            wanted = "\n  ".join(describe_changes(file, planned))
            raise NotAllowed(f"Nothing was applied. {error} The file asks to:\n  {wanted}") from None
        for line in describe_changes(file, made):
            log(f"Applied: {line}.")


def describe_changes(file: ProcessFile, changes: list[Change]) -> Iterator[str]:
    for change in changes:
        key = ".".join(["queues", change.queue, *(["schedules"] if change.kind == "schedule" else []), change.name])
        if change.kind == "queue":
            yield f"add the queue {change.queue}"
        elif change.kind == "subscription":
            yield f"{change.action} subscriptions.{change.name} ({change.after or change.before})"
        elif change.action in ("own", "release"):
            yield f"{'own' if change.action == 'own' else 'no longer own'} {key}, whose value stays"
        elif (change.queue, change.name) in file.from_environment:
            yield f"{change.action} {key}, from the environment"
        elif change.kind == "setting":
            yield f"set {key} to {_value(change.name, change.after)} (it was {_value(change.name, change.before)})"
        else:
            yield f"{change.action} {key} ({change.after or change.before})"


def _value(setting: str, value: Any) -> str:
    return (output.span(value) if setting in _SPANS else brief(value)) or "none"
