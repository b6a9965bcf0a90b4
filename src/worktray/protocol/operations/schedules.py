"""Operations on a queue's schedules."""

from worktray.model import limits
from worktray.model.calendar.fields import CronText, Holidays, TimeZone
from worktray.model.enums import Role
from worktray.model.errors import InvalidInput
from worktray.model.items import NewItem
from worktray.model.parsing.fields import Label, Name, NameOrGuid
from worktray.model.schedules import Missed, Schedule
from worktray.protocol.operations.base import Operation, route
from worktray.protocol.operations.queues import OnQueue

_LONGEST_NAME = limits.NAME_LENGTH - len("/2027-01-31T07:00:00+01:00")


@route("PUT /v1/queues/{queue}/schedules/{schedule}", Role.ADMIN, audit="scheduled")
class SetSchedule(NewItem, Operation[Schedule], kw_only=True):
    """Make or replace a schedule, which adds an item with these fields at each time of `cron`."""

    queue: NameOrGuid
    schedule: Name
    cron: CronText
    time_zone: TimeZone
    holidays: Holidays | None = None
    missed: Missed = "latest"
    overlap: bool = False
    owner: Label | None = None

    def __post_init__(self) -> None:
        if self.name or self.not_before:
            raise InvalidInput("A schedule gives its items their names and times, so leave out name and not_before.")
        if self.missed == "all" and not self.overlap:
            raise InvalidInput("'all' adds several items at once, so it needs overlap.", field="missed")
        if len(self.schedule) > _LONGEST_NAME:
            raise InvalidInput(f"A schedule's name has at most {_LONGEST_NAME} characters.")


@route("DELETE /v1/queues/{queue}/schedules/{schedule}", Role.ADMIN, audit="unscheduled")
class Unschedule(OnQueue, Operation[None], kw_only=True):
    """Remove a schedule. The items that it has added stay."""

    schedule: Name


@route("GET /v1/queues/{queue}/schedules", Role.VIEWER)
class ListSchedules(OnQueue, Operation[list[Schedule]]):
    """The queue's schedules, by name."""
