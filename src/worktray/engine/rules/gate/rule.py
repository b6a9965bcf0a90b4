"""What every rule of the gate can say and do."""

from abc import ABC, abstractmethod
from typing import ClassVar

from worktray.engine.context import Context
from worktray.engine.sql.queue_rows import QueueRow
from worktray.model.reports import Reason


class Rule(ABC):
    is_open: ClassVar[str] = "TRUE"
    """SQL on `queues`, for the shortcut of a take. A rule whose setting turns that shortcut off needs none."""

    @abstractmethod
    def room(self, ctx: Context, queue: QueueRow, wanted: int) -> int | Reason:
        """How many of the wanted items may go out now, or why none may."""

    def counts_takes(self, queue: QueueRow) -> bool:
        """Whether one take changes the room for the next, so that takes must go one at a time."""
        return False

    def note_take(self, ctx: Context, queue: QueueRow, numbers: list[int]) -> None:  # noqa: B027
        """These items have just gone out."""
