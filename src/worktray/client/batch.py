"""A batch: the items of a queue that share a label."""

from worktray.client.link import Link
from worktray.model.enums import Status
from worktray.model.parsing.times import DurationLike
from worktray.protocol.operations.items import Find
from worktray.protocol.operations.queues import GetBatch, IsBatchDone


class Batch:
    """The items of a queue that share a label. `counts` and `done` are read afresh on each access."""

    def __init__(self, link: Link, queue: str, label: str) -> None:
        self._link = link
        self.queue = queue
        # Resolve a bare file name now, so that a later import does not change which batch this object means.
        first = link.call(Find.parse({"queue": queue, "batch": label, "order": "oldest", "limit": 1, "count_up_to": 1}))
        self.label = next((item.batch for item in first.items if item.batch), label)
        self.wait(0)  # raises now if the label is unknown

    def __repr__(self) -> str:
        return f"<Batch {self.label!r} in {self.queue!r}>"

    @property
    def counts(self) -> dict[Status, int]:
        """Every status, with the number of items whose last attempt has it."""
        return self._link.call(GetBatch.parse({"queue": self.queue, "label": self.label})).counts

    @property
    def done(self) -> bool:
        """Whether every item has succeeded or failed for good. An abandoned item has not."""
        return self.wait(0) is not None

    def wait(self, wait: DurationLike | None = None) -> "Batch | None":
        """Waits until the batch is done, and returns it. Returns None if `wait` runs out."""
        is_done = self._link.call(IsBatchDone.parse({"queue": self.queue, "label": self.label, "wait": wait}))
        return self if is_done else None
