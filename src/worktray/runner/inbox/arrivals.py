"""The order in which an inbox's files have arrived, and whether each is completely written."""

import glob
import os
import stat
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_UNFINISHED_SUFFIXES = (".tmp", ".part", ".partial", ".filepart", ".crdownload", ".lock", "~")
_SYSTEM_FILES = ("thumbs.db", "desktop.ini")

Fingerprint = tuple[int, int]


def fingerprint(path: Path) -> Fingerprint:
    found = path.stat()
    return found.st_mtime_ns, found.st_size


def files_in(folder: Path) -> list[Path]:
    """The files to import. Skips hidden, lock and unfinished files, and symlinks, which could point at any file."""
    with os.scandir(folder) as entries:
        return [Path(entry.path) for entry in entries if _is_for_import(entry)]


def _is_for_import(entry: os.DirEntry[str]) -> bool:
    name = entry.name.lower()
    if name.startswith((".", "~$")) or name.endswith(_UNFINISHED_SUFFIXES) or name in _SYSTEM_FILES:
        return False
    if sys.platform == "win32" and entry.stat(follow_symlinks=False).st_file_attributes & stat.FILE_ATTRIBUTE_HIDDEN:
        return False
    return entry.is_file(follow_symlinks=False)


def is_being_written(path: Path) -> bool:
    """Whether a program has the file open for writing. Linux only sees the processes that this user may inspect."""
    if sys.platform == "win32":
        try:
            path.rename(path)  # this fails while the file is open
        except PermissionError:
            return True
        return False
    # Linux lists each open file as a link, which is writable if the file was opened so. psutil is slower.
    real_path = str(path.resolve())
    for link in glob.iglob("/proc/[0-9]*/fd/*"):  # noqa: PTH207
        with suppress(OSError):
            if os.readlink(link) == real_path and os.lstat(link).st_mode & stat.S_IWUSR:  # noqa: PTH115
                return True
    return False


class Arrival(NamedTuple):
    seen_at: float
    """When it was first seen as it is now. By the local clock, because a share has its own."""
    came_at: float
    """When it came into the folder or last changed, by the file system's clock."""
    fingerprint: Fingerprint
    path: Path

    @classmethod
    def of(cls, path: Path, now: float) -> "Arrival":
        found = path.stat()
        # A copy keeps its old mtime. The ctime is that of the copy or move, but on Windows only of the file's creation.
        came_at = max(found.st_ctime, found.st_mtime) if sys.platform == "win32" else found.st_ctime
        return cls(now, came_at, (found.st_mtime_ns, found.st_size), path)


class Arrivals:
    def __init__(self, quiet_for: float) -> None:
        self._quiet_for = quiet_for
        self._seen: dict[Path, Arrival] = {}

    def __contains__(self, path: Path) -> bool:
        return path in self._seen

    def __bool__(self) -> bool:
        return bool(self._seen)

    def in_order(self, paths: list[Path]) -> list[Arrival]:
        """In order of arrival. Files that came together, as in one copy, go by their modification time.

        Raises `FileNotFoundError` if one has gone meanwhile.
        """
        now = time.monotonic()
        found = [Arrival.of(path, now) for path in paths]
        before, self._seen = self._seen, {}
        for each in found:
            earlier = before.get(each.path, each)
            self._seen[each.path] = earlier if earlier.fingerprint == each.fingerprint else each
        groups: list[list[Arrival]] = []
        for each in sorted(self._seen.values()):
            if groups and self._came_together(groups[-1][0], each):
                groups[-1].append(each)
            else:
                groups.append([each])
        return [each for group in groups for each in sorted(group, key=lambda each: each.fingerprint[0])]

    def is_quiet(self, arrival: Arrival) -> bool:
        return time.monotonic() - arrival.seen_at >= self._quiet_for

    def note_move(self, arrival: Arrival, path: Path) -> None:
        """So that the file need not be quiet all over again in its new place."""
        self._seen[path] = arrival._replace(path=path)

    def _came_together(self, first: Arrival, other: Arrival) -> bool:
        return max(other.seen_at - first.seen_at, abs(other.came_at - first.came_at)) <= self._quiet_for
