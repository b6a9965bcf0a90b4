"""Time zones, and converting between local times and timestamps."""

from datetime import datetime, timedelta, timezone, tzinfo
from functools import cache

from worktray.model.errors import InvalidInput, did_you_mean, shown
from worktray.model.parsing.text import parse_name


def parse_time_zone(value: object) -> str:
    """An IANA name, or a `ZoneInfo`."""
    name = parse_name(getattr(value, "key", value))
    if name not in _known_zones():
        hint = did_you_mean(name, _known_zones()) or "".join(
            [f" Did you mean {known!r}?" for known in _known_zones() if known.lower().endswith(f"/{name.lower()}")][:1]
        )
        raise InvalidInput(f"{shown(name)} is not a time zone. Use an IANA name, such as Europe/Berlin or UTC.{hint}")
    return name


@cache
def _known_zones() -> list[str]:
    from zoneinfo import available_timezones

    return sorted(available_timezones() - {"localtime"})  # localtime differs between machines


def zone_named(name: str) -> tzinfo:
    from zoneinfo import ZoneInfo

    return ZoneInfo(name)


def local_time(moment: float, zone: tzinfo) -> datetime:
    """The local time with a fixed offset. With a `ZoneInfo`, Python compares times wrongly when clocks go back."""
    local = datetime.fromtimestamp(moment, zone)
    return local.replace(tzinfo=timezone(local.utcoffset() or timedelta()), fold=0)


def first_moment(wall_time: datetime, zone: tzinfo) -> float:
    """The timestamp of a local time.

    A repeated time gives its first occurrence, and a skipped one the end of the gap.
    """
    while True:
        moment = wall_time.replace(tzinfo=zone, fold=0).timestamp()
        if datetime.fromtimestamp(moment, zone).replace(tzinfo=None) == wall_time:
            return moment
        wall_time += timedelta(minutes=1)
