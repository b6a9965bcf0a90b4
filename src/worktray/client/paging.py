"""Reading a long list page by page."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from msgspec import structs

from worktray.protocol.operations.base import Operation

Entry = TypeVar("Entry")


def walk(call: Callable[[Any], list[Any]], first_page: Operation[list[Entry]]) -> Iterator[Entry]:
    """Every entry of every page. Each page is asked for `after` the last `number` of the page before."""
    operation: Any = first_page
    while page := call(operation):
        operation = structs.replace(operation, after=page[-1].number)
        yield from page
