"""Progress bars. rich takes long to import, so it is loaded only for a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def progress_bar(title: str, total: Callable[[], int | None] = lambda: None) -> Iterator[Callable[[int], object]]:
    """Yields a function that takes the count done so far. The bar is shown, and `total` called, only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich import progress
    from rich.console import Console

    columns: list[Any] = [title, progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn()]
    with progress.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        expected = total() or None
        task = bar.add_task(title, total=expected)
        yield lambda done: bar.update(task, completed=done, total=expected and max(expected, done))
