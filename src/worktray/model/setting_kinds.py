"""What a declaration of a setting is made of. `settings.py` has the declarations."""

from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta

from worktray.model.calendar.fields import Holidays, HoursText, RateText, TimeZone
from worktray.model.durations import in_largest_unit
from worktray.model.enums import RETRYABLE, Status
from worktray.model.errors import InvalidInput
from worktray.model.parsing.checked import one_or_several
from worktray.model.parsing.fields import Count, Duration, Json, PositiveCount, PositiveDuration, Text


class Kind(NamedTuple):
    """A kind of value."""

    checked_as: Any
    """The field type that parses it."""
    python_type: str
    """What a Python caller may pass."""
    entered_as: Literal["switch", "count", "duration", "text", "json", "statuses", "list"]
    """How a person gives it, in an option, a `worktray.toml` or a form."""
    placeholder: str = "TEXT"
    """The word for it in a command's help."""


def _parse_retryable(value: object) -> Status:
    status = Status.parse(value)
    if status not in RETRYABLE:
        raise InvalidInput(f"{status} cannot be retried. Use {', '.join(sorted(RETRYABLE))}.")
    return status


SWITCH = Kind(bool, "bool", "switch")
COUNT = Kind(Count, "int", "count", "N")
POSITIVE_COUNT = COUNT._replace(checked_as=PositiveCount)
DURATION = Kind(Duration, "DurationLike", "duration", "DURATION")
POSITIVE_DURATION = DURATION._replace(checked_as=PositiveDuration)
TEXT = Kind(Text, "str", "text")
SCHEMA = Kind(Json, "dict[str, Any]", "json", "FILE")
STATUSES = Kind(Annotated[list[Status], one_or_several(_parse_retryable)], "str | Iterable[str]", "statuses", "STATUS")
FACTOR = Kind(Annotated[float, Meta(ge=1, le=1_000_000)], "float", "text", "FACTOR")
MINUTES = Kind(Annotated[float, Meta(ge=0, le=1_000_000)], "float", "text", "MINUTES")
HOURS = Kind(HoursText, "str", "text", "HOURS")
DAYS = Kind(Holidays, "HolidaysLike", "list", "DAY,...")
ZONE = Kind(TimeZone, "str", "text", "ZONE")
RATE = Kind(RateText, "str", "text", "RATE")


class Section(NamedTuple):
    """A part of the console's settings page."""

    title: str
    introduction: str

    def has(self, kind: Kind, label: str, meaning: str, empty: str = "none", unit: str = "m") -> "Setting":
        return Setting(kind, self, label, meaning, empty, unit)


class Setting(NamedTuple):
    kind: Kind
    section: Section
    label: str
    meaning: str
    empty: str
    """The word for None. A setting may be None if that is its default."""
    unit: str
    """The unit that the console offers for a duration."""
    name: str = ""
    default: Any = None

    @property
    def default_in_words(self) -> str:
        if self.default is None:
            return self.empty
        match self.kind.entered_as:
            case "switch":
                return "yes" if self.default else "no"
            case "duration":
                return "{:g}{}".format(*in_largest_unit(self.default, at_least=2))
            case "statuses":
                return ", ".join(self.default)
        return str(self.default) or "none"

    @property
    def help(self) -> str:
        return f"{self.meaning} Default: {self.default_in_words}."
