"""An inbox's `expect`: an alert when no file has come between two times of a cron line."""

import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from worktray import Queue
from worktray.model.calendar.cron import Timetable
from worktray.model.calendar.zones import zone_named
from worktray.model.parsing.error_texts import error_text
from worktray.runner.inbox.arrivals import files_in
from worktray.runner.inbox.tickets import FOLDER, Ticket


class Expected(NamedTuple):
    cron: str
    time_zone: str


class _Watch(Struct):
    """It is stored in the inbox, so that it outlasts a restart and holds for all machines."""

    since: float
    """When the last file came, or else when the inbox began to expect one."""
    has_had_a_file: bool
    alerted_for: float | None = None


class Expectation:
    def __init__(self, inbox: Path, expected: Expected, log: Callable[[str], None]) -> None:
        self._inbox, self._expected, self._log = inbox, expected, log
        self._notes = Ticket(inbox, inbox / FOLDER)
        self._subject = error_text(inbox.name or str(inbox))

    def check(self, queue: Queue, last_arrival: float | None) -> bool:
        """Raises or ends the alert, and returns whether a file is missing."""
        watch, now = self._read(), time.time()
        if last_arrival is not None and (last_arrival > watch.since or not watch.has_had_a_file):
            if watch.alerted_for is not None:
                queue.dismiss("file_missing", self._subject)
            self._store(watch := _Watch(min(last_arrival, now), True))
        times = Timetable(*self._expected, queue.settings.holidays)
        # A file counts for the first expected time after its arrival, so skip that one.
        first_missed = next(islice(times.times_after(watch.since), int(watch.has_had_a_file), None), None)
        if first_missed is None or first_missed > now:
            return False
        (missed,) = times.latest(1, first_missed, now)
        if missed != watch.alerted_for:
            text = (
                f"A file was expected by {self._in_words(missed)}. None has come since {self._in_words(watch.since)}."
            )
            queue.alert("file_missing", self._subject, text)
            self._log(f"Needs a person: {text}")
            watch.alerted_for = missed
            self._store(watch)
        return True

    def _in_words(self, moment: float) -> str:
        return f"{datetime.fromtimestamp(moment, zone_named(self._expected.time_zone)):%a %Y-%m-%d %H:%M %Z}"

    def _read(self) -> _Watch:
        if note := self._notes.read("expected"):
            return msgspec.json.decode(note, type=_Watch)
        watch = _Watch(time.time(), False)
        with suppress(FileNotFoundError, ValueError):  # no file has been imported yet
            last_import = max(path.stat().st_mtime for path in files_in(self._inbox / "done"))
            watch = _Watch(min(last_import, watch.since), True)
        self._store(watch)
        return watch

    def _store(self, watch: _Watch) -> None:
        self._notes.folder.mkdir(exist_ok=True)
        self._notes.write("expected", msgspec.json.encode(watch).decode())
