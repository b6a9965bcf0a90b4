"""The settings as keyword arguments, for type checkers. `python -m tests.reference` writes them from `settings.py`."""

from collections.abc import Iterable
from typing import Any, TypedDict

from worktray.model.calendar.fields import HolidaysLike
from worktray.model.parsing.times import DurationLike


class SettingArguments(TypedDict, total=False):
    description: str
    unique_names: bool
    keep_for: DurationLike | None
    keep_evidence_for: DurationLike
    minutes_saved: float | None
    max_retries: int
    retry_delay: DurationLike
    retry_backoff: float
    retry_on: str | Iterable[str]
    sla: DurationLike | None
    time_limit: DurationLike
    overdue_first: bool
    hours: str | None
    time_zone: str | None
    holidays: HolidaysLike | None
    breaker_failures: int | None
    breaker_cooldown: DurationLike
    max_in_progress: int | None
    rate: str | None
    payload_schema: dict[str, Any] | None
    result_schema: dict[str, Any] | None
