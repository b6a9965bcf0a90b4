"""Operations on queues, and reports about them."""

from worktray.model.enums import Role
from worktray.model.filters import Filters
from worktray.model.parsing.checked import Checked
from worktray.model.parsing.fields import Duration, Name, NameOrGuid, Names, PageSize, PositiveCount, Time
from worktray.model.reports import BatchData, Explanation, Forecast, Robot, SequenceData, Stats
from worktray.model.settings import QueueData, SettingChanges
from worktray.protocol.operations.base import Operation, route


class OnQueue(Checked, kw_only=True):
    queue: NameOrGuid


class OnMatches(Filters, kw_only=True):
    queue: NameOrGuid


@route("PUT /v1/queues/{queue}", Role.ADMIN, audit="configured")
class CreateQueue(SettingChanges, Operation[QueueData], kw_only=True):
    """Make the queue if it is missing, and apply the settings that are given."""

    queue: NameOrGuid
    exist_ok: bool = True
    """If false, an existing queue is an error and keeps its settings."""


@route("PATCH /v1/queues/{queue}", Role.ADMIN, audit="configured")
class Configure(SettingChanges, Operation[QueueData], kw_only=True):
    """Change the settings that are given."""

    queue: NameOrGuid


@route("GET /v1/queues/{queue}", Role.VIEWER, dispatchers=True)
class GetQueue(OnQueue, Operation[QueueData]):
    """One queue, by its name or id."""


@route("GET /v1/queues", Role.VIEWER, dispatchers=True)
class ListQueues(Checked, Operation[list[QueueData]]):
    """Every queue, by name."""


@route("POST /v1/queues/{queue}/pause", Role.OPERATOR, audit="paused")
class Pause(OnQueue, Operation[QueueData], kw_only=True):
    """Stop handing items out, until the time `until` or a resume. Items can still be added."""

    until: Time | None = None


@route("POST /v1/queues/{queue}/resume", Role.OPERATOR, audit="resumed")
class Resume(OnQueue, Operation[QueueData]):
    """Hand items out again. This also closes an open breaker."""


@route("DELETE /v1/queues/{queue}", Role.ADMIN, audit="queue deleted")
class DeleteQueue(OnQueue, Operation[None], kw_only=True):
    """Delete the queue. One that has items needs `force`."""

    force: bool = False


@route("POST /v1/queues/{queue}/forget", Role.OPERATOR, audit="names freed")
class Forget(OnQueue, Operation[int], kw_only=True):
    """Free the names of deleted items for reuse, and return how many were freed."""

    names: Names


@route("GET /v1/queues/{queue}/stats", Role.VIEWER)
class GetStats(OnQueue, Operation[Stats], kw_only=True):
    """Counts and times. With `count_up_to`, each count stops there, so that any queue answers at once."""

    count_up_to: PositiveCount | None = None


@route("GET /v1/queues/{queue}/batch", Role.VIEWER, dispatchers=True)
class GetBatch(OnQueue, Operation[BatchData], kw_only=True):
    """A batch's progress."""

    label: Name


@route("GET /v1/queues/{queue}/batch/done", Role.VIEWER, dispatchers=True)
class IsBatchDone(OnQueue, Operation[bool], kw_only=True):
    """Whether every item of a batch has finished. With `wait`, it waits for that."""

    label: Name
    wait: Duration | None = 0


@route("GET /v1/queues/{queue}/explain", Role.VIEWER)
class Explain(OnMatches, Operation[Explanation]):
    """Why a take with these filters would get nothing."""


@route("GET /v1/queues/{queue}/sequences", Role.VIEWER)
class ListSequences(OnMatches, Operation[list[SequenceData]], kw_only=True):
    """The sequences in which a matching item has the turn. Those in which most items wait come first."""

    limit: PageSize = 100
    count_up_to: PositiveCount | None = None


@route("GET /v1/queues/{queue}/turn", Role.VIEWER)
class GetTurn(OnMatches, Operation[float | None], kw_only=True):
    """The seconds until the queue's rate lets a matching item start. Empty if no item waits only for the rate."""

    parked: bool = False


@route("GET /v1/queues/{queue}/forecast", Role.VIEWER)
class GetForecast(OnQueue, Operation[Forecast], kw_only=True):
    """When the backlog will be done, and which deadlines will be missed. It looks at `count_up_to` items at most."""

    count_up_to: PositiveCount | None = None


@route("GET /v1/robots", Role.VIEWER)
class ListRobots(Checked, Operation[list[Robot]], kw_only=True):
    """The robots that hold an item or were seen since `since`, by default in the last 24 hours."""

    since: Time | None = None
