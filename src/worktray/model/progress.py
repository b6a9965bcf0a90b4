"""An item's progress: the question that it waits on, the answers that it got, and its steps."""

from datetime import datetime
from typing import Any

from msgspec import Struct


class ChangedValue(Struct):
    """One difference that an approver is shown."""

    field: str
    """Such as `name`, `payload.amount`, `files.invoice.pdf` or `steps.read`, or a file's column."""
    before: Any
    after: Any


class EarlierDecision(Struct):
    """What was decided when the item last asked for an approval of the same name."""

    approved: bool
    by: str
    at: datetime
    note: str | None
    text: str
    """What was asked then."""
    changes: list[ChangedValue] | None
    """What has changed since. None if worktray 0.2 stored the decision."""


class OtherValues(Struct):
    """An imported file whose row differs from the item, which the import left as it was."""

    file: str | None
    at: datetime
    changes: list[ChangedValue]
    """`before` is the item's value, and `after` the file's."""


class Question(Struct):
    """What a postponed item waits for: an approval, or a message."""

    name: str
    of: str | None
    """The group that may approve. None for a message."""
    text: str | None
    form: Any
    """A JSON Schema that the answer's value must fit, or None."""
    asked_at: datetime
    timeout_at: datetime | None
    changed_at: datetime | None
    """When the name, payload or files last changed while a message was awaited. That withdraws an approval."""
    version: int
    """Changes with each such change, with `other_values`, and with each new question of the item."""
    earlier: EarlierDecision | None = None
    other_values: OtherValues | None = None


class Answer(Struct):
    """An approval, or the answer to a message."""

    value: Any
    by: str | None
    """None if the question timed out. The value is then its default."""
    at: datetime
    note: str | None


class Progress(Struct, kw_only=True, gc=False):
    """The fields that all attempts of an item share."""

    question: Question | None = None
    approvals: dict[str, Answer] = {}
    answers: dict[str, Answer] = {}
    steps: dict[str, Any] = {}
    """The results of the finished steps."""
    open_steps: list[str] = []
    """Steps that were begun but not finished. Unless a robot is still working on one, its outcome is unknown."""
    steps_to_check: list[str] = []
    """Those of `open_steps` that a retry settles with their `check`. The others need a person."""
    remembered_steps: list[str] = []
    """Those of `steps` that are safe to repeat. A correction drops them."""


class Step(Struct):
    done: bool
    result: Any = None
    check_in: float | None = None
    """If set, the step is open: do not do its work, but run its check after this many seconds."""


class Awaited(Struct):
    """The items of one queue that wait for one group."""

    queue: str
    of: str | None
    """None for those that wait for a message."""
    count: int
    since: datetime
    has_approver: bool
    """False if the tray has tokens or grants, and none of them may approve for this group in this queue."""
