"""A schedule adds an item to a queue by the clock."""

from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import islice
from typing import Any, Literal

from msgspec import Struct

from worktray.model.calendar.cron import Timetable
from worktray.model.calendar.zones import local_time, zone_named
from worktray.model.errors import InvalidInput, did_you_mean
from worktray.model.parsing.checked import Checked
from worktray.model.parsing.fields import PageSize, Time
from worktray.model.parsing.times import TimeLike

Missed = Literal["latest", "all", "skip"]


class _Upcoming(Checked, kw_only=True):
    n: PageSize
    after: Time | None


class Schedule(Struct, kw_only=True):
    """Adds an item to its queue at each of its times."""

    queue: str
    name: str
    cron: str
    time_zone: str
    holidays: list[str] | None
    missed: Missed
    overlap: bool
    payload: Any
    fields: dict[str, Any]
    """The items' other fields."""
    has_hidden_fields: bool
    """Whether the items also get a secret or files, which `fields` leaves out."""
    description: str
    """Its times in words."""
    owner: str | None
    """The name of the `worktray.toml` that made it."""
    next_at: datetime | None
    last_at: datetime | None
    """The latest scheduled time that added an item."""
    skipped_at: datetime | None
    """The latest scheduled time that was skipped."""
    skipped_because: str | None

    def __str__(self) -> str:
        return self.description

    def upcoming(self, n: int, after: TimeLike | None = None) -> list[datetime]:
        """Its next `n` times, or the first `n` after a time, with its zone's offsets."""
        asked = _Upcoming.parse({"n": n, "after": after})
        if asked.after:
            start = asked.after.at(datetime.now(UTC).timestamp())
        elif self.next_at:
            start = self.next_at.timestamp() - 0.5
        else:
            return []
        times = Timetable(self.cron, self.time_zone, self.holidays).times_after(start)
        return [local_time(time, zone_named(self.time_zone)) for time in islice(times, asked.n)]


def no_such_schedule(queue: str, name: str, others: Iterable[str]) -> InvalidInput:
    return InvalidInput(f"The queue {queue!r} has no schedule {name!r}.{did_you_mean(name, others)}")
