"""Tracks a file from its inbox to its results. All its state is on disk, so that any `up` can continue.

    inbox/march.xlsx                       It has arrived.
    inbox/.worktray/STAMP/march.xlsx       It was moved here just before its import's commit. Only one machine can do
                                           that. The import has the ticket as its key, so a repeat adds nothing.
    inbox/.worktray/STAMP/.imported        It is imported, and a copy is in done/. This holds its batch.
    inbox/.worktray/STAMP/.results         What its results have said so far.
    inbox/done/.worktray/NAME/.results     All its rows have finished. This is kept in case one is retried later.

The first ticket goes once all rows have finished, and the second with the copy in done/.
Every step can be repeated, also by two machines at once.
"""

import glob
import os
import re
import shutil
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from worktray.files.paths import sync_folder
from worktray.model.ids import new_id

FOLDER = ".worktray"
_LONGEST_STEM_BYTES = 160  # a name may have 255, and the stamp and a temporary suffix are added
_STAMP = re.compile(r"(?<=.)_\d{4}(-\d\d){2}_(\d\d-){3}\d{3}(-partial|-\d+)?$")


class Ticket:
    """One file, and the folder of notes about it. A note is a small hidden file, such as `.imported`."""

    def __init__(self, file: Path, folder: Path | None = None) -> None:
        self.file, self.folder = file, folder or file.parent

    @classmethod
    def new(cls, arrived: Path) -> "Ticket":
        """A ticket for a newly arrived file. Nothing is written until `claim`."""
        stamp = f"{datetime.now().astimezone():%Y-%m-%d_%H-%M-%S-%f}"[:-3]
        return cls(arrived.parent / FOLDER / f"{stamp}.{os.urandom(4).hex()}" / arrived.name)

    @classmethod
    def all_in(cls, inbox: Path) -> list["Ticket"]:
        tickets = []
        for folder in sorted((inbox / FOLDER).glob("[!.]*")):
            if files := list(folder.glob("[!.]*")):
                tickets.append(cls(files[0]))
            else:  # left by a crash; a machine that has only just made it will retry
                _remove_empty_ticket(folder)
        return tickets

    @classmethod
    def all_finished(cls, inbox: Path) -> list["Ticket"]:
        """The tickets of the files in done/. Removes those whose file has gone."""
        tickets = []
        for folder in sorted((inbox / "done" / FOLDER).glob("*")):
            if not (file := inbox / "done" / folder.name).exists():
                _remove_empty_ticket(folder)
            elif (folder / ".results").exists():
                tickets.append(cls(file, folder))
        return tickets

    @property
    def key(self) -> str:
        return f"inbox/{self.folder.name}"

    @property
    def has_come_back(self) -> bool:
        """Whether the name has an inbox's timestamp: the file was put back from refused/, done/ or the results."""
        return bool(_STAMP.search(self.file.stem))

    @property
    def is_finished(self) -> bool:
        return self.folder != self.file.parent

    @property
    def stamped_name(self) -> str:
        """Its name in done/ or refused/."""
        if self.is_finished:
            return self.file.name
        original = Path(original_name(self.file.name))
        return f"{original.stem}_{self.folder.stem}{original.suffix}"

    def finished(self) -> "Ticket":
        """The ticket that follows this one, for the copy in done/."""
        done = self.folder.parents[1] / "done"
        return Ticket(done / self.stamped_name, done / FOLDER / self.stamped_name)

    def claim(self, arrived: Path) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        arrived.rename(self.file)
        sync_folder(self.folder)

    def read(self, note: str) -> str | None:
        try:
            return (self.folder / f".{note}").read_text(encoding="utf-8")
        except FileNotFoundError:
            return None

    def write(self, note: str, text: str = "") -> None:
        draft = self.draft()
        draft.write_text(text, encoding="utf-8")
        try:
            publish(draft, self.folder / f".{note}", replace=True)
        finally:
            draft.unlink(missing_ok=True)

    def draft(self, suffix: str = "") -> Path:
        """A path for a temporary file, which is deleted with the ticket."""
        return self.folder / f".{new_id()}{suffix}"

    def close(self) -> None:
        if not self.is_finished:
            self.file.unlink(missing_ok=True)  # first, because a file without its notes would be imported again
        _remove_empty_ticket(self.folder)


def original_name(name: str) -> str:
    """A file's name without an inbox's timestamp, and short enough to take one."""
    path = Path(name)
    return os.fsencode(_STAMP.sub("", path.stem))[:_LONGEST_STEM_BYTES].decode(errors="ignore") + path.suffix


def _remove_empty_ticket(folder: Path) -> None:
    with suppress(OSError):
        for note in folder.glob(".*"):
            note.unlink()
        folder.rmdir()


def publish(source: Path, target: Path, replace: bool = False) -> None:
    """Copies a file so that it appears whole or not at all."""
    was_there = target.exists()
    if was_there and not replace:
        return
    target.parent.mkdir(exist_ok=True)
    part = target.with_name(f".{target.name}.{new_id()}.part")
    try:
        with source.open("rb") as reading, part.open("wb") as writing:
            shutil.copyfileobj(reading, writing)
            writing.flush()
            os.fsync(writing.fileno())
        part.replace(target)
    except OSError:
        part.unlink(missing_ok=True)
        if target.exists() and not was_there:  # another machine was quicker
            return
        raise
    sync_folder(target.parent)
    for left_by_a_crash in target.parent.glob(f".{glob.escape(target.name)}.*.part"):
        with suppress(OSError):
            left_by_a_crash.unlink()
