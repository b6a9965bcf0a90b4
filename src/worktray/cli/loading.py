"""Importing a file and writing its results, for `import`, `results` and `run --load`."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from worktray import Added, Error, InvalidInput, Queue, QueueNotFound, Status, Tray, WrongStatus
from worktray.cli.output import progress_bar
from worktray.model.setting_arguments import SettingArguments
from worktray.support.plurals import counted

_SHOWN = 10
_OWN_SPELLINGS = {("day_first", "False"): "--month-first", ("header", "False"): "--header no"}


@contextmanager
def queue_to_fill(tray: Tray, name: str, settings: SettingArguments) -> Iterator[Queue]:
    """The queue, created if it is missing. If the file is then refused, a queue created for it is deleted again."""
    made = _make_if_missing(tray, name, settings)
    queue = made or tray.queue(name)
    # Configure only if something differs, because a robot's token may not change settings.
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
    with _naming_flags(), progress_bar("Importing") as progress:
        return queue.import_file(path, progress=progress, **options)


def write_results(queue: Queue, source: str, path: str, options: dict[str, Any]) -> dict[Status, int]:
    with _naming_flags(), progress_bar("Writing the results"):
        return queue.export_results(source, path, **options)


@contextmanager
def _naming_flags() -> Iterator[None]:
    from worktray.files.options import reword

    try:
        yield
    except InvalidInput as error:
        raise InvalidInput(reword(str(error), _as_flag)) from None


def _as_flag(option: str, value: str | None) -> str:
    flag = option.replace("_", "-")
    if value in (None, "True"):
        return f"--{flag}"
    if value == "False":
        return _OWN_SPELLINGS.get((option, value), f"--no-{flag}")
    word = str(value).strip("'")
    return f"--{flag} {word if word.isalnum() else value}"


def describe_added(added: Added, path: str, dry_run: bool = False) -> str:
    known = len(added.duplicates)
    if known and not (added.added or added.updated or added.changed):
        lines = [
            f"Nothing to add: the queue already has every row of {path} ({known:,}).",
            "If they are new work, such as another month's, give them new names with --name.",
        ]
    else:
        skipped = f", skipping {known:,} that the queue already has" if known else ""
        lines = [f"{'Would add' if dry_run else 'Added'} {counted(added.added)} from {path}{skipped}."]
    if added.batch:
        lines.append(f"Their batch is {added.batch!r}.")
    if added.updated:
        lines.append(f"{'Would correct' if dry_run else 'Corrected'} {_listed(added.updated)}")
    if added.changed:
        lines.append(f"Although their rows differ, {'would leave' if dry_run else 'left'} {_listed(added.changed)}")
    lines += [f"{name}: {why}." for name, why in list(added.why_left.items())[:_SHOWN]]
    lines += [f"Passed over row {each.row}: {each.reason}." for each in added.skipped[:_SHOWN]]
    if len(added.skipped) > _SHOWN:
        lines.append(f"... and {len(added.skipped) - _SHOWN:,} more, which --json lists.")
    return "\n".join(lines)


def describe_results(counts: dict[Status, int], path: str) -> str:
    found = ", ".join(f"{count:,} {status}" for status, count in counts.items() if count)
    return f"Wrote the results to {path}: {found or 'no row has an item. Was the file imported into this queue?'}"


def _listed(names: list[str]) -> str:
    return f"{counted(len(names))}: {', '.join(names[:_SHOWN])}{', ...' if len(names) > _SHOWN else '.'}"
