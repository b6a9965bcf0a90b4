"""A queue's settings.

Each is declared once, in `Settings`. Its parser, option, key in `worktray.toml`, console field and row in the manual
are made from that. After a change, run `python -m tests.reference`.
"""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, get_args

from msgspec import UNSET, Struct, UnsetType, defstruct, field

from worktray.model import limits
from worktray.model.enums import Status
from worktray.model.parsing.checked import Checked
from worktray.model.setting_kinds import (
    COUNT,
    DAYS,
    DURATION,
    FACTOR,
    HOURS,
    MINUTES,
    POSITIVE_COUNT,
    POSITIVE_DURATION,
    RATE,
    SCHEMA,
    STATUSES,
    SWITCH,
    TEXT,
    ZONE,
    Section,
    Setting,
)

_GENERAL = Section("General", "What the queue is for, and what it keeps.")
_RETRIES = Section("Automatic retries", "A retry is a new attempt, in the item's old place.")
_ORDER = Section("Time and order", "Higher priorities go first, then earlier deadlines, then older items.")
_CALENDAR = Section("Hours", "Outside them nothing is handed out, and held items are finished.")
_PROTECTION = Section("Protection", "Spare the target system, and stop when it is down.")
_SCHEMAS = Section("Schemas", "A JSON Schema refuses what does not fit it. Leave it empty to accept anything.")


class Settings(Struct, kw_only=True):
    """Durations are seconds. Read a setting as an attribute or by its name."""

    description: Annotated[str, _GENERAL.has(TEXT, "Description", "A line for people, shown under its name.")] = ""
    unique_names: Annotated[
        bool,
        _GENERAL.has(SWITCH, "Unique names", "Whether a name can be used only once, so that no work is added twice."),
    ] = True
    keep_for: Annotated[
        float | None,
        _GENERAL.has(
            DURATION,
            "Keep finished items for",
            "Finished items are deleted after this long, with their files.",
            "forever",
            unit="d",
        ),
    ] = None
    keep_evidence_for: Annotated[
        float,
        _GENERAL.has(
            POSITIVE_DURATION,
            "Keep evidence for",
            "Logs and screenshots are deleted after this long, unless their item still needs a person.",
            unit="d",
        ),
    ] = 30 * 86_400
    minutes_saved: Annotated[
        float | None,
        _GENERAL.has(MINUTES, "Minutes that a success saves", "The minutes of manual work per item, for reports."),
    ] = None

    max_retries: Annotated[
        int, _RETRIES.has(COUNT, "Retries of one item", "How often a failed item is retried by itself.")
    ] = 0
    retry_delay: Annotated[
        float, _RETRIES.has(DURATION, "Wait before the first", "How long the first retry is postponed.")
    ] = 0
    retry_backoff: Annotated[
        float,
        _RETRIES.has(FACTOR, "Factor for each further wait", "2 doubles the wait each time. No wait exceeds a day."),
    ] = 1
    retry_on: Annotated[
        list[Status],
        _RETRIES.has(STATUSES, "Retry after", "The statuses that are retried. With abandoned, a retry may pay twice."),
    ] = field(default_factory=lambda: [Status.FAILED_APPLICATION])

    sla: Annotated[
        float | None,
        _ORDER.has(
            POSITIVE_DURATION,
            "Deadline after adding",
            "An item with no deadline gets one this long after it is added.",
            unit="h",
        ),
    ] = None
    time_limit: Annotated[
        float,
        _ORDER.has(
            POSITIVE_DURATION,
            "Time limit for a robot",
            "An item in progress for longer is abandoned, even if its robot lives.",
        ),
    ] = 86_400
    overdue_first: Annotated[
        bool, _ORDER.has(SWITCH, "Overdue items first", "Whether overdue items go before all others.")
    ] = False

    hours: Annotated[
        str | None,
        _CALENDAR.has(
            HOURS, "Open", "When it hands out work, such as 'Mon-Fri 07:00-18:00; Sat 22:00-02:00'.", "always"
        ),
    ] = None
    time_zone: Annotated[
        str | None, _CALENDAR.has(ZONE, "Time zone", "The zone that hours and holidays need, such as Europe/Berlin.")
    ] = None
    holidays: Annotated[
        list[str] | None,
        _CALENDAR.has(DAYS, "Holidays", "The days on which it is closed: dates, and codes such as US or DE-BY."),
    ] = None

    breaker_failures: Annotated[
        int | None,
        _PROTECTION.has(
            POSITIVE_COUNT, "Stop after failures in a row", "This many application failures in a row stop the queue."
        ),
    ] = None
    breaker_cooldown: Annotated[
        float, _PROTECTION.has(DURATION, "Try again after", "How long until one item tests a stopped queue.")
    ] = 300
    max_in_progress: Annotated[
        int | None,
        _PROTECTION.has(POSITIVE_COUNT, "Most items in progress", "The most items that all robots may hold at once."),
    ] = None
    rate: Annotated[
        str | None,
        _PROTECTION.has(RATE, "Most starts", "The most starts of all robots in a span of time, such as 30/m or 5/2s."),
    ] = None

    payload_schema: Annotated[Any, _SCHEMAS.has(SCHEMA, "Payload", "A JSON Schema that payloads must fit.")] = None
    result_schema: Annotated[Any, _SCHEMAS.has(SCHEMA, "Result", "A JSON Schema that results must fit.")] = None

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


SETTINGS: list[Setting] = [
    get_args(Settings.__annotations__[name])[1]._replace(name=name, default=default)
    for name, default in dict(Settings()).items()
]

if TYPE_CHECKING:
    SettingChanges = Checked
else:
    SettingChanges = defstruct(
        "SettingChanges",
        [
            (each.name, each.kind.checked_as | (UnsetType | None if each.default is None else UnsetType), UNSET)
            for each in SETTINGS
        ],
        bases=(Checked,),
        kw_only=True,
    )
    """The settings that an operation changes."""
