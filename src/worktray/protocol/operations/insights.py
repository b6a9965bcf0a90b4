"""Operations that summarize a queue's recent history, for charts and for finding the causes of failures."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from worktray.model.enums import Role, Status
from worktray.model.parsing.fields import Count, Duration, ItemIds, Name, PageSize, PositiveCount, PositiveDuration
from worktray.model.reports import BatchProgress
from worktray.protocol.operations.base import Operation, route
from worktray.protocol.operations.queues import OnMatches, OnQueue

MOST_NUMBERS = 1_000_000


class Period(Struct):
    start: datetime
    counts: dict[Status, int]
    """How many items ended their last attempt in the period, by outcome."""
    retried: int
    """How many attempts ended in the period and have been retried since."""
    median_handling_time: float | None = None
    slow_handling_time: float | None = None
    """The 90th percentile. Both times are in seconds, over the period's latest 100 successes."""


@route("GET /v1/queues/{queue}/trend", Role.VIEWER)
class GetTrend(OnQueue, Operation[list[Period]], kw_only=True):
    """Outcomes in the latest periods of `step` seconds. Empty if any outcome's total reaches `count_up_to`."""

    step: PositiveDuration = 3600
    periods: Annotated[int, Meta(ge=1, le=200)] = 24
    utc_offset: Annotated[int, Meta(ge=-86_400, le=86_400)] = 0
    """Seconds. Periods begin at round times in this zone."""
    handling_times: bool = False
    count_up_to: PositiveCount | None = None


class FailureCause(Struct):
    key: str
    status: Status
    text: str
    """The error, with `…` for each number, id or name in which the items differ."""
    count: int
    first_at: datetime
    last_at: datetime
    only_worker: str | None
    """The robot's name, if all of these failures came from one robot."""
    merged: dict[str, int] = {}
    """If a word was taken for a name: the five commonest texts that it stands for, with their counts."""
    picture: tuple[int, str] | None = None
    """The number of a recent attempt with this cause that has a picture as evidence, and the picture's name."""
    code_version: str | None = None
    """The code version with which it began: that of the first of these failures."""


class Failures(Struct):
    counts: dict[Status, int]
    causes: list[FailureCause]
    """The commonest first."""
    complete: bool
    """False if `count_up_to` left older failures out."""


@route("GET /v1/queues/{queue}/failures", Role.VIEWER)
class GetFailures(OnQueue, Operation[Failures], kw_only=True):
    """The failed and abandoned items that nobody has retried or settled, with up to `limit` causes for each status."""

    limit: Count = 10
    count_up_to: PositiveCount | None = None


@route("GET /v1/queues/{queue}/numbers", Role.VIEWER)
class ListNumbers(OnMatches, Operation[dict[Status, list[int]]], kw_only=True):
    """The numbers of the first million matches, by status. Pass them as `id` to limit a bulk change to these items."""

    cause: Name | None = None
    """The `key` of a cause of failure."""
    at_risk: bool = False
    """Only the items that are past their deadline, or that the forecast expects to miss it."""


@route("GET /v1/queues/{queue}/versions", Role.VIEWER)
class ListVersions(OnMatches, Operation[dict[str, list[int]]], kw_only=True):
    """The numbers of the first million matches, by version. An item's version changes whenever the item does."""

    safe_to_retry: bool = False
    """Leave out the items with an open step that a person must decide on."""


@route("GET /v1/queues/{queue}/expired", Role.VIEWER)
class CountExpired(OnQueue, Operation[int], kw_only=True):
    """How many items this `keep_for` would delete now. Without one, the queue's own setting counts."""

    keep_for: Duration | None = None


@route("GET /v1/queues/{queue}/last-changes", Role.VIEWER)
class ListLastChanges(OnQueue, Operation[dict[int, datetime]], kw_only=True):
    """When each of these items was last added, taken, ended or edited, by its number."""

    id: ItemIds


@route("GET /v1/queues/{queue}/batches", Role.VIEWER)
class ListBatches(OnQueue, Operation[list[BatchProgress]], kw_only=True):
    """A page of the queue's batches, the latest first."""

    limit: PageSize = 100
    offset: Count = 0
