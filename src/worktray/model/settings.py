"""A queue's settings."""

from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Any, TypedDict

from msgspec import UNSET, Meta, Struct, UnsetType, field

from worktray.model import limits
from worktray.model.calendar.fields import Holidays, HolidaysLike, HoursText, RateText, TimeZone
from worktray.model.enums import RETRYABLE, Status
from worktray.model.errors import InvalidInput
from worktray.model.parsing.checked import Checked, one_or_several
from worktray.model.parsing.fields import Count, Duration, Json, PositiveCount, PositiveDuration, Text
from worktray.model.parsing.times import DurationLike


class Settings(Struct, kw_only=True):
    """Durations are seconds. Read a setting as an attribute or by its name."""

    unique_names: bool = True
    max_retries: int = 0
    retry_on: list[Status] = field(default_factory=lambda: [Status.FAILED_APPLICATION])
    retry_delay: float = 0
    retry_backoff: float = 1
    time_limit: float = 86_400
    sla: float | None = None
    description: str = ""
    breaker_failures: int | None = None
    breaker_cooldown: float = 300
    max_in_progress: int | None = None
    overdue_first: bool = False
    payload_schema: Any = None
    result_schema: Any = None
    keep_for: float | None = None
    minutes_saved: float | None = None
    hours: str | None = None
    holidays: list[str] | None = None
    time_zone: str | None = None
    rate: str | None = None

    def keys(self) -> tuple[str, ...]:
        """Their names, so that `dict(settings)` works."""
        return self.__struct_fields__

    def __getitem__(self, name: str) -> Any:
        if name not in self.__struct_fields__:
            raise KeyError(name)
        return getattr(self, name)

    @property
    def has_calendar(self) -> bool:
        """Whether it has hours or holidays."""
        return bool(self.hours or self.holidays)

    def delay_after(self, attempt: int) -> float:
        """How long the automatic retry of this attempt waits."""
        try:
            delay = self.retry_delay and self.retry_delay * float(self.retry_backoff) ** (attempt - 1)
        except OverflowError:
            return limits.RETRY_DELAY_SECONDS
        return min(delay, limits.RETRY_DELAY_SECONDS)


class QueueData(Struct):
    id: str
    number: int
    name: str
    settings: Settings
    paused: bool
    breaker_open_until: datetime | None
    """Set while the breaker is open. From this time on, one item may probe it."""
    created_at: datetime
    paused_until: datetime | None = None
    """Set while it is paused and will resume by itself."""


def _parse_retryable(value: object) -> Status:
    status = Status.parse(value)
    if status not in RETRYABLE:
        raise InvalidInput(f"{status} cannot be retried. Use {', '.join(sorted(RETRYABLE))}.")
    return status


RetryableStatuses = Annotated[list[Status], one_or_several(_parse_retryable)]


class SettingChanges(Checked, kw_only=True):
    unique_names: bool | UnsetType = UNSET
    max_retries: Count | UnsetType = UNSET
    retry_on: RetryableStatuses | UnsetType = UNSET
    retry_delay: Duration | UnsetType = UNSET
    retry_backoff: Annotated[float, Meta(ge=1, le=1_000_000)] | UnsetType = UNSET
    time_limit: PositiveDuration | UnsetType = UNSET
    sla: PositiveDuration | UnsetType | None = UNSET
    description: Text | UnsetType = UNSET
    breaker_failures: PositiveCount | UnsetType | None = UNSET
    breaker_cooldown: Duration | UnsetType = UNSET
    max_in_progress: PositiveCount | UnsetType | None = UNSET
    overdue_first: bool | UnsetType = UNSET
    payload_schema: Json | UnsetType | None = UNSET
    result_schema: Json | UnsetType | None = UNSET
    keep_for: Duration | UnsetType | None = UNSET
    minutes_saved: Annotated[float, Meta(ge=0, le=1_000_000)] | UnsetType | None = UNSET
    hours: HoursText | UnsetType | None = UNSET
    holidays: Holidays | UnsetType | None = UNSET
    time_zone: TimeZone | UnsetType | None = UNSET
    rate: RateText | UnsetType | None = UNSET


class SettingArguments(TypedDict, total=False):
    unique_names: bool
    max_retries: int
    retry_on: str | Iterable[str]
    retry_delay: DurationLike
    retry_backoff: float
    time_limit: DurationLike
    sla: DurationLike | None
    description: str
    breaker_failures: int | None
    breaker_cooldown: DurationLike
    max_in_progress: int | None
    overdue_first: bool
    payload_schema: dict[str, Any] | None
    result_schema: dict[str, Any] | None
    keep_for: DurationLike | None
    minutes_saved: float | None
    hours: str | None
    holidays: HolidaysLike | None
    time_zone: str | None
    rate: str | None
