"""Prepares a method's arguments for an operation: reads attached files, and merges keyword arguments."""

from collections.abc import Iterable, Mapping
from typing import Any

from worktray.client.blocking import off_loop
from worktray.model.attachments import NewFile, read_attachment
from worktray.model.errors import InvalidInput
from worktray.model.parsing.checked import one_or_several


def with_files(arguments: Any) -> Any:
    """A new item's arguments, with its `files` read. A file may also be a dictionary of `name` and `content`."""
    if not isinstance(arguments, Mapping) or arguments.get("files") is None:
        return arguments
    return {**arguments, "files": one_or_several(_file)(arguments["files"])}


def _file(file: object) -> object:
    return file if isinstance(file, Mapping | NewFile) else off_loop(read_attachment)(file)


def each_with_files(items: Any) -> Any:
    """Anything that is not a list of items is returned unchanged, for the parser to refuse."""
    if isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable):
        return items
    return (item if type(item) is dict and "files" not in item else with_files(item) for item in items)


def merged(given: Mapping[str, object], **own: object) -> dict[str, object]:
    """Merges the caller's keyword arguments with the method's own, which the caller must not override."""
    if clash := given.keys() & own.keys():
        raise InvalidInput(f"{min(clash)!r} is not a known argument here.")
    return {**given, **own}
