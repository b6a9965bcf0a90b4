"""What the commands print."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from worktray.model.durations import span
from worktray.protocol.wire import ascii_json, spaced_json
from worktray.support.terminal import complain, one_line, remark, say, tolerate_any_encoding

__all__ = ["ascii_json", "complain", "one_line", "remark", "say", "span", "tolerate_any_encoding"]

NOTHING_CAME = 3
"""The exit status when a wait ends with nothing."""


def say_json(data: object) -> None:
    print(ascii_json(data), flush=True)


def report(as_json: bool, data: object, sentence: str) -> None:
    if as_json:
        say_json(data)
    else:
        say(sentence)


def say_fields(fields: Mapping[str, object]) -> None:
    """A line for each field that has a value."""
    texts = {name: text for name, value in fields.items() if (text := readable(value))}
    width = max(map(len, texts)) + 2
    for name, text in texts.items():
        say(name.ljust(width) + text.strip("\n").replace("\n", "\n" + " " * width))


def readable(value: object) -> str:
    """A value as a person reads it. Times are local."""
    match value:
        case None | []:
            return ""
        case bool():
            return "yes" if value else "no"
        case str():
            return str(value)
        case datetime():
            # Local time is not defined for every year on every system.
            return (value.astimezone() if 1970 < value.year < 3000 else value).strftime("%Y-%m-%d %H:%M:%S")
    return spaced_json(value)


@contextmanager
def progress_bar(title: str, total: Callable[[], int | None] = lambda: None) -> Iterator[Callable[[int], object]]:
    """Yields a function that takes the count done so far. The bar is shown, and `total` called, only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich import progress  # slow to import
    from rich.console import Console

    columns: list[Any] = [title, progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn()]
    with progress.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        expected = total() or None
        task = bar.add_task(title, total=expected)
        yield lambda done: bar.update(task, completed=done, total=expected and max(expected, done))
