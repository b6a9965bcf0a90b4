"""Tables. rich takes long to import, so it is loaded only for a terminal."""

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from worktray import Item, Status
from worktray.cli import output

Thing = TypeVar("Thing")

_CELL_LENGTH = 80
_COLOURS = {
    Status.IN_PROGRESS: "cyan",
    Status.SUCCESS: "green",
    Status.FAILED_APPLICATION: "red",
    Status.FAILED_BUSINESS: "yellow",
    Status.ABANDONED: "magenta",
}


def say_list(
    things: Sequence[Thing], row: Callable[[Thing], Mapping[str, object]], as_json: bool, if_empty: str
) -> None:
    """Prints the things in full as JSON, or as a table with one row each."""
    if as_json:
        output.say_json(things)
    else:
        say_table([row(thing) for thing in things], if_empty)


def say_table(rows: Sequence[Mapping[str, object]], if_empty: str = "") -> None:
    """The rows' keys are the headers. A column with nothing in it is left out."""
    if not rows:
        output.say(if_empty)
        return
    headers = [header for header in rows[0] if any(output.readable(row[header]) for row in rows)]
    is_number = [type(rows[0][header]) is int for header in headers]
    cells = [[row[header] for header in headers] for row in rows]
    (_draw if sys.stdout.isatty() else _align)(headers, is_number, cells)


def _draw(headers: list[str], is_number: list[bool], cells: list[list[object]]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    for header, is_right in zip(headers, is_number, strict=True):
        table.add_column(header, justify="right" if is_right else "left", overflow="fold")
    for row in cells:
        table.add_row(*(Text(_text(cell), _COLOURS.get(cell, "") if isinstance(cell, Status) else "") for cell in row))
    Console().print(table)


def _align(headers: list[str], is_number: list[bool], cells: list[list[object]]) -> None:
    """Plain aligned columns for a pipe: one line for each row, and fast for many rows."""
    lines = [headers, *([*map(_text, row)] for row in cells)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    layout = "  ".join(f"{{:{'>' if right else '<'}{width}}}" for right, width in zip(is_number, widths, strict=True))
    output.say("\n".join(layout.format(*line).rstrip() for line in lines))


def _text(cell: object) -> str:
    return output.one_line(output.readable(cell))


def brief(value: object) -> str:
    """The start of a long value, such as the first line of an error."""
    line = output.readable(value).strip().partition("\n")[0]
    return line if len(line) <= _CELL_LENGTH else f"{line[: _CELL_LENGTH - 3]}..."


def say_items(items: Sequence[Item], as_json: bool) -> None:
    if as_json:
        output.say_json([item.to_dict() for item in items])
    else:
        say_table([_item_row(item) for item in items], "No items.")


def _item_row(item: Item) -> dict[str, object]:
    return {
        "number": item.number,
        "name": item.name,
        "status": item.status,
        "waits for": item.question and (f"the approval of {item.question.of}" if item.question.of else "a message"),
        "priority": item.priority,
        "attempt": item.attempt,
        "stage": item.stage,
        "sequence": item.sequence,
        "deadline": item.deadline,
        "error": brief(item.error),
    }


def say_counts(columns: Mapping[str, Mapping[Status, int]]) -> None:
    """A row for each status that any of the columns has."""
    statuses = [status for status in Status if any(counts.get(status) for counts in columns.values())]
    rows = [{"status": s, **{title: counts.get(s, 0) for title, counts in columns.items()}} for s in statuses]
    say_table(rows, "No items.")
