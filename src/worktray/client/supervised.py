"""What worktray does differently inside a program that `worktray run` or `worktray up` has started.

The robot that started the program shares a folder with it. Through files in that folder it learns what the program
has taken, and tells it when to stop taking.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from worktray.model import hiding
from worktray.model.errors import NotAllowed
from worktray.model.items import HeldData

VARIABLE = "WORKTRAY_SUPERVISION"
ADVICE = (
    "For a program that takes its own items, set `takes_items = true` in its robot's table, "
    "or give `worktray run` the option --takes-items."
)


class Taken(msgspec.Struct):
    queue: str
    id: str
    claim: str


class Supervision(msgspec.Struct):
    folder: str
    queue_id: str = ""
    robot: str | None = None
    secrets: tuple[str, ...] = ()
    """The `${…}` values of the robot's table, which the program hides in what it logs."""
    handed_item: str | None = None
    """The id of the item that the program was handed. None if it takes its own."""

    @property
    def takes_file(self) -> Path:
        """The program appends a line of JSON, a `Taken`, for each item that it holds."""
        return Path(self.folder, "takes")

    @property
    def stop_file(self) -> Path:
        """While this exists, the program's takes from its queue find nothing."""
        return Path(self.folder, "stop")

    @property
    def refusal_file(self) -> Path:
        """Shows that a take was refused, even if the program hides the error and exits with 0."""
        return Path(self.folder, f"refused-{self.handed_item}")

    @property
    def secret_file(self) -> Path:
        """Shows that the program has read a secret asset or taken an item with a secret, which it may then print."""
        return Path(self.folder, "has-secret")


current = msgspec.json.decode(os.environ[VARIABLE], type=Supervision) if os.environ.get(VARIABLE) else None
if current and current.secrets:
    hiding.remember(list(current.secrets))

secret_listeners: list[Callable[[object], None]] = []
"""Each is told the secret of every item that this process takes, from whichever queue."""


def robot_name() -> str | None:
    """The program acts under its robot's name."""
    return current.robot if current else None


def may_take(queue_id: str) -> bool:
    """False once the program should stop. Raises `NotAllowed` in a program that was handed an item of this queue."""
    if current is None or current.queue_id != queue_id:
        return True
    if current.handed_item:
        with suppress(OSError):
            current.refusal_file.touch()
        raise NotAllowed(f"This program was handed an item of this queue, so it may not take another. {ADVICE}")
    return not current.stop_file.exists()


def stop_check(queue_id: str, stop: Callable[[], bool] | None) -> Callable[[], bool] | None:
    """The `stop` function for `Queue.process`: the user's own, joined with `may_take`."""
    if current is None:
        return stop
    return lambda: not may_take(queue_id) or bool(stop and stop())


def note_secret_read() -> None:
    if current:
        with suppress(OSError):
            current.secret_file.touch()


def note_held(item: HeldData) -> None:
    if current and not current.handed_item:
        line = msgspec.json.encode(Taken(item.queue, item.id, item.claim)) + b"\n"
        with suppress(OSError), current.takes_file.open("ab", buffering=0) as file:  # else its lease ends the item
            file.write(line)
    if item.secret is not None:
        note_secret_read()
        for listener in secret_listeners:
            listener(item.secret)
