"""Applying the file to the tray, and saying what that changes."""

from collections.abc import Iterator
from textwrap import shorten
from typing import Any

from worktray import Change, NotAllowed, Tray
from worktray.model.durations import span
from worktray.model.settings import SETTINGS
from worktray.protocol.wire import spaced_json
from worktray.runner.file.reading import ProcessFile
from worktray.runner.reporting import Log

_SPANS = {setting.name for setting in SETTINGS if setting.kind.entered_as == "duration"}
_LONGEST_VALUE = 80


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
    if value in (None, "", []):
        return "none"
    text = span(value) if setting in _SPANS else value if isinstance(value, str) else spaced_json(value)
    return shorten(text, _LONGEST_VALUE, placeholder="...")
