"""Detects when a file in an inbox is completely written."""

import glob
import os
import stat
import sys
import time
from contextlib import suppress
from pathlib import Path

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


class Arrivals:
    """Times changes by the local clock, because a copied file keeps its old mtime and a share has its own clock."""

    def __init__(self, quiet_for: float) -> None:
        self._quiet_for = quiet_for
        self._seen: dict[Path, tuple[Fingerprint, float]] = {}

    def __contains__(self, path: Path) -> bool:
        return path in self._seen

    def __bool__(self) -> bool:
        return bool(self._seen)

    def quiet(self, paths: list[Path]) -> list[tuple[Path, Fingerprint]]:
        """The files that have been unchanged for long enough, oldest first."""
        before, self._seen, now = self._seen, {}, time.monotonic()
        for path in paths:
            with suppress(FileNotFoundError):
                found = fingerprint(path)
                self._seen[path] = before[path] if path in before and before[path][0] == found else (found, now)
        in_order = sorted(
            (found, path) for path, (found, since) in self._seen.items() if now - since >= self._quiet_for
        )
        return [(path, found) for found, path in in_order]

    def wait_again(self, path: Path) -> None:
        self._seen[path] = self._seen[path][0], time.monotonic()
