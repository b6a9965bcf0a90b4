"""Statistics, explanations and forecasts about queues, batches and robots."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from worktray.model.enums import Status


class Stats(Struct):
    queue: str
    counts: dict[Status, int]
    """Every status, with the number of items whose last attempt has it."""
    retries: int
    oldest_waiting_age: float | None
    """Seconds since the oldest `new` item was added."""
    overdue: int
    """Waiting or running items that are past their deadline."""
    mean_handling_time: float | None
    """Seconds from take to ending, over the latest 1,000 attempts of each outcome."""


class BatchData(Struct):
    queue: str
    label: str
    counts: dict[Status, int]
    done: bool


class BatchProgress(BatchData):
    """A batch, as it was when the batches were listed."""

    added_at: datetime
    done_at: datetime | None


_STATES_IN_WORDS = {
    "new": "is ready to be taken",
    "held": "is in progress",
    "postponed": "is postponed",
    "blocked": "waits for other items",
    "asking": "waits for an approval or an answer",
    "parked": "is parked",
    "draft": "is a draft",
    "abandoned": "needs a person, because its outcome is unknown",
}


class SequenceData(Struct):
    """A sequence, with the item whose turn it is."""

    sequence: str
    item_id: str
    item_number: int
    item_name: str | None
    state: Literal["new", "held", "postponed", "blocked", "asking", "parked", "draft", "abandoned"]
    """That of the item. A failure with an open step counts as abandoned."""
    waiting: int
    """How many items wait for it."""

    @property
    def state_in_words(self) -> str:
        return _STATES_IN_WORDS[self.state]


Cause = Literal[
    "moved",
    "paused",
    "breaker_open",
    "at_capacity",
    "closed",
    "rate_limited",
    "next_due",
    "waiting_for",
    "sequence",
    "asking",
    "parked",
    "draft",
    "no_match",
    "empty",
    "ready",
]


class Reason(Struct):
    cause: Cause
    text: str
    until: datetime | None = None
    """When this reason ends by itself, if it does."""


class Explanation(Struct):
    """Why `take` would hand out nothing, or that it would hand out an item."""

    ready: bool
    reasons: list[Reason]

    def __str__(self) -> str:
        return " ".join(reason.text for reason in self.reasons)


class Forecast(Struct, kw_only=True):
    """A forecast for the queue's backlog. A field is None if there is too little history for it."""

    summary: str
    backlog: int
    """The items that are new or in progress, and those that wait for one of them in a sequence."""
    complete: bool = True
    """False if only a part of a large backlog was looked at. Counts and `done_at` are then lower bounds."""
    enough_history: bool
    robots: int = 0
    """How many are at work on the queue."""
    handling_time: float | None = None
    """Seconds of one robot's time for an item, with its retries."""
    arrivals_per_hour: float | None = None
    keeps_up: bool | None = None
    """Whether the robots finish items faster than they arrive."""
    done_at: datetime | None = None
    """When the items that wait now will be done."""
    missed_deadlines: int | None = None
    at_risk: list[str] = []
    """The ids of the first 100 items that will miss their deadlines."""
    robots_needed: int | None = None
    """How many robots would meet every deadline that can still be met."""

    def __str__(self) -> str:
        return self.summary


def deadlines_at_risk(stats: Stats, forecast: Forecast) -> int:
    """How many deadlines have been missed, or are forecast to be."""
    return max(stats.overdue, forecast.missed_deadlines or 0)


class Holding(Struct):
    id: str
    queue: str
    name: str | None
    started_at: datetime


class Robot(Struct):
    worker: str
    last_seen: datetime
    holding: list[Holding]
    items_done: int
    """How many attempts it reported as a success or a failure."""
    queues: list[str]
    succeeded: int = 0
    silent: bool = False
    """It has not been seen since a hold of its lapsed, or for five minutes while it holds without a lease. Or it
    holds items, and its machine is silent."""
    left: list[Holding] = []
    """The items whose hold lapsed when it went silent."""
    code_version: str | None = None
    ended: bool = False
    """Whether `run` or `up` has seen its process end."""
