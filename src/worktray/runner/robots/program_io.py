"""What a program gets and gives. `take` and `once` use this too, so it imports little."""

from collections.abc import Sequence
from typing import Any

from worktray import HeldItem, InvalidInput
from worktray.runner.values import READ_LIMIT, json_or_text

BUSINESS_FAILURE = 65
ERROR_BYTES = 16_384


def with_program_path(words: Sequence[str]) -> list[str]:
    """A command line, with its first word replaced by the path at which that program is found."""
    import shutil

    name, *arguments = words
    path = shutil.which(name)
    if path is None:
        raise InvalidInput(f"Cannot start {name}: there is no such program, or it is not executable.")
    return [path, *arguments]


def held_fields(item: HeldItem) -> dict[str, Any]:
    """The item as a robot in another language gets it."""
    return item.to_dict() | {"claim": item.claim, "secret": item.secret}


def read_result(printed: bytearray) -> Any:
    if len(printed) > READ_LIMIT:
        raise InvalidInput("The output is over the limit of 4 MiB.")
    try:
        text = printed.decode("utf-8-sig").rstrip("\r\n")
    except UnicodeDecodeError:
        # Programs on one Windows machine print in different code pages, and a wrong guess would store wrong letters.
        start = as_text(printed if len(printed) <= ERROR_BYTES else printed[:ERROR_BYTES].rpartition(b"\n")[0])
        raise InvalidInput(f"The output is not UTF-8. Have the program print UTF-8 or ASCII.\n\n{start}") from None
    return json_or_text(text) if text else None


def last_lines(printed: bytearray) -> str:
    """Whole lines only, because a piece of a secret would not be recognized and hidden."""
    return as_text(printed if len(printed) <= ERROR_BYTES else printed[-ERROR_BYTES:].partition(b"\n")[2])


def as_text(content: bytearray) -> str:
    return content.decode("utf-8-sig", "backslashreplace").rstrip("\r\n")
