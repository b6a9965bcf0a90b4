"""Importing a file, for `import` and for `run --load`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from worktray import Added, Error, InvalidInput, Queue, QueueNotFound, Tray, WrongStatus
from worktray.cli.progress import progress_bar
from worktray.model.plurals import counted
from worktray.model.settings import SettingArguments

# The library's errors name the way out as a Python argument.
_AS_OPTIONS = {
    "day_first=True": "--day-first",
    "day_first=False": "--month-first",
    "again=True": "--again",
    "again=False": "--no-again",
    "plain=True": "--plain",
    "header=True": "--header yes",
    "header=False": "--header no",
    "unique_names=False": "--no-unique-names",
    "header=": "--header ",
    "sheet=": "--sheet ",
    "`sheet`": "--sheet",
    "`encoding`": "--encoding",
    "`name`": "--name",
    "Give name": "Give --name",
}


@contextmanager
def queue_to_fill(tray: Tray, name: str, settings: SettingArguments) -> Iterator[Queue]:
    """The queue, made if it is missing. One that was made for a file that is then refused goes again."""
    made = _make_if_missing(tray, name, settings)
    queue = made or tray.queue(name)
    # A robot's token may not change settings, and need not where they are as wanted.
    if not made and any(queue.settings[setting] != value for setting, value in settings.items()):
        queue.configure(**settings)
    try:
        yield queue
    except InvalidInput:
        if made:
            with suppress(Error):
                made.delete()
        raise


def _make_if_missing(tray: Tray, name: str, settings: SettingArguments) -> Queue | None:
    try:
        tray.queue(name)
    except QueueNotFound:
        with suppress(WrongStatus):  # another process has just made it
            return tray.create_queue(name, exist_ok=False, **settings)
    return None


def load_file(queue: Queue, path: str, options: dict[str, Any]) -> Added:
    try:
        with progress_bar("Importing") as progress:
            return queue.import_file(path, progress=progress, **options)
    except InvalidInput as error:
        pattern = "|".join(map(re.escape, _AS_OPTIONS))
        raise InvalidInput(re.sub(f"(?<= )(?:{pattern})", lambda found: _AS_OPTIONS[found[0]], str(error))) from None


def describe_added(added: Added, path: str, dry_run: bool = False) -> str:
    known = len(added.duplicates)
    if known and not added.added:
        return (
            f"Nothing to add: the queue already has every row of {path} ({known:,}).\n"
            "If they are new work, such as another month's, give them new names with --name."
        )
    skipped = f", skipping {known:,} that the queue already has" if known else ""
    return f"{'Would add' if dry_run else 'Added'} {counted(added.added)} from {path}{skipped}."
