"""Applying the file to the tray, and saying what that changes."""

import time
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
_SECONDS_BETWEEN_CHECKS = 3
_MADE_AGAIN = (
    "The queue was deleted while {file} still runs it, so it has been made again, paused. It no longer knows which "
    "rows were done before. Check its items and resume it, or take it out of {file} and restart 'worktray up'."
)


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


class DeletedQueues:
    """Makes a deleted queue again, as a restart would, but paused and with an alert, so that a person checks it."""

    def __init__(self, file: ProcessFile, log: Log) -> None:
        self._file, self._log = file, log
        self._next_check = time.monotonic() + _SECONDS_BETWEEN_CHECKS
        self._reported: set[str] = set()

    def check_if_due(self, tray: Tray) -> None:
        if self._file.has_only_robots or time.monotonic() < self._next_check:
            return
        self._next_check = time.monotonic() + _SECONDS_BETWEEN_CHECKS
        missing = self._file.queues.keys() - {queue.name for queue in tray.queues()}
        for name in missing - self._reported:
            text = _MADE_AGAIN.format(file=self._file.path.name)
            try:
                tray.create_queue(name).pause().alert("queue_deleted", name, text)
                apply_file(self._file, tray, self._log)
                missing.remove(name)
            except NotAllowed:
                text = "The queue was deleted, and this token may not make it again. Its files wait in the inbox."
            self._log(f"Needs a person: {text}", name)
        self._reported = missing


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
