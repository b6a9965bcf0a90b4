"""Naming the version of a robot's code."""

import hashlib
import os
import shutil
import subprocess
from functools import lru_cache
from pathlib import Path

from worktray.runner.robots import processes
from worktray.runner.robots.functions import Function

_SCRIPTS = {".py", ".robot", ".ps1", ".sh", ".bat", ".cmd", ".vbs", ".js", ".mjs", ".ts", ".rb", ".pl", ".jar", ".dll"}
_DIGITS = 7
_GIT_SECONDS = 10


def version_of(work: Function | list[str]) -> str:
    """The git commit of the robot's folder, marked if files there are changed. Otherwise a hash of its file."""
    if isinstance(work, Function):
        return _commit_of(work.path) or _hash_of(work.path)
    # Unlike Path.is_file, this does not raise for an argument that is too long to be a file's name.
    files = map(Path, filter(os.path.isfile, work))
    script = next((path for path in files if path.suffix.lower() in _SCRIPTS), None)
    return _commit_of(script or Path()) or _hash_of(script or Path(work[0]))


def _commit_of(path: Path) -> str | None:
    """None if git does not track this file, or any file in this folder."""
    path = path.absolute()
    folder = path if path.is_dir() else path.parent
    if not any((each / ".git").exists() for each in (folder, *folder.parents)):
        return None
    try:
        _git(folder, "ls-files", "--error-unmatch", "--", str(path))
        commit = _git(folder, "rev-parse", "HEAD").decode()[:_DIGITS]
        # Unlike `git diff` and `git status`, this never locks the index, which would fail a `git pull`.
        changes = _git(folder, "diff-index", "--patch", "HEAD", "--", ".")
    except (OSError, subprocess.SubprocessError):
        return None
    return f"{commit}-changed-{hashlib.sha256(changes).hexdigest()[:4]}" if changes else commit


def _git(folder: Path, *arguments: str) -> bytes:
    return subprocess.run(
        [shutil.which("git") or "git", "--literal-pathspecs", *arguments],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=True,
        timeout=_GIT_SECONDS,
        start_new_session=True,
        creationflags=processes.AWAY_FROM_TERMINAL,
    ).stdout


def _hash_of(path: Path) -> str:
    try:
        status = path.stat()
        return f"file-{_digest(path, status.st_mtime_ns, status.st_size)[:_DIGITS]}"
    except OSError:
        return "unknown"


@lru_cache(maxsize=64)
def _digest(path: Path, *_version: int) -> str:
    """Cached by the file's time and size, because a program may be large."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
