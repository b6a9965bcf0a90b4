"""Checks a user's path, explains file errors, and replaces files atomically."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex
from typing import BinaryIO

from worktray.model.errors import InvalidInput, shown


def parse_path(value: object, suffixes: tuple[str, ...]) -> Path:
    if not isinstance(value, str | os.PathLike) or "\0" in os.fsdecode(value):
        raise InvalidInput(f"{shown(value)} is not the path of a file.")
    path = Path(os.fsdecode(value))
    if path.suffix.lower() not in suffixes:
        raise InvalidInput(f"{shown(path.name)} is not a supported file type. Use one of {', '.join(suffixes)}.")
    return path


@contextmanager
def file_errors(verb: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        hint = " If it is open in Excel, close it." if isinstance(error, PermissionError) else ""
        raise InvalidInput(f"Cannot {verb} {path}: {error.strerror or error}.{hint}") from error


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yields a temporary file, which atomically replaces `path` once it is complete."""
    target = Path(os.path.realpath(path))
    unfinished = target.with_name(f".{token_hex(8)}.part")
    try:
        with unfinished.open("xb") as file:
            if target.is_file():
                shutil.copymode(target, unfinished)
            yield file
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(target)
    finally:
        unfinished.unlink(missing_ok=True)
    sync_folder(target.parent)


def sync_folder(folder: Path) -> None:
    """Makes a rename in this folder survive a power cut. Windows and some network shares cannot."""
    if sys.platform != "win32":
        with suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
