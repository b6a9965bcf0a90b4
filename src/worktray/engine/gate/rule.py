"""The interface of a gate rule."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from msgspec import Struct

from worktray.engine.core.context import Context
from worktray.engine.core.queue_rows import QueueRow
from worktray.model.calendar.hours import Span
from worktray.model.calendar.rates import Rate
from worktray.model.reports import Reason


class Outlook(Struct):
    """What the rules will allow from now on, for the forecast."""

    stopped: str | None = None
    """Why no item is handed out, if that has no known end."""
    resumes_at: float = 0
    open_spans: Iterator[Span] | None = None
    capacity: int | None = None
    rate: Rate | None = None
    starts_left: int = 0
    """How many starts the rate allows right now."""


class Rule(ABC):
    @abstractmethod
    def room(self, ctx: Context, queue: QueueRow, wanted: int) -> int | Reason:
        """How many of the wanted items may go out now, or why none may."""

    def counts_takes(self, queue: QueueRow) -> bool:
        """Whether one take affects what the next may get, so that takes must be serialized."""
        return False

    @abstractmethod
    def add_to_outlook(self, ctx: Context, queue: QueueRow, outlook: Outlook) -> None:
        """Adds this rule's part to the outlook."""

    def follows_clock(self, queue: QueueRow) -> bool:
        """Whether the rule can open just because time passes."""
        return False

    def note_take(self, ctx: Context, queue: QueueRow, numbers: list[int]) -> None:  # noqa: B027
        """Called after these items have been taken, if a rule counts takes."""
