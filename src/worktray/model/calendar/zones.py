"""Time zones, and converting between local times and timestamps."""

import re
from datetime import datetime, timedelta, timezone, tzinfo
from functools import cache

from worktray.model.errors import InvalidInput, shown
from worktray.model.parsing.text import parse_name

# Etc/GMT+2 is two hours behind UTC, and WEST is not Australia/West.
_NO_PLACE = re.compile(r"Etc/.*|.*/(?:North|South|East|West|Central|Eastern|[A-Z]+)")


def parse_time_zone(value: object) -> str:
    """An IANA name, or a `ZoneInfo`."""
    name = parse_name(getattr(value, "key", value))
    if name not in _known_zones():
        meant = _zones_meant_by(name)
        hint = f" Did you mean {' or '.join(map(repr, meant))}?" if meant else ""
        raise InvalidInput(
            f"{shown(name)} is not a time zone. Use an IANA name, such as Europe/Berlin or UTC, "
            f"and not an abbreviation or the name in Windows.{hint}"
        )
    return name


def _zones_meant_by(name: str) -> list[str]:
    """Finds a city, or a slip of the hand. A name that is only similar is usually hours away."""
    from difflib import get_close_matches

    folded = name.casefold().replace(" ", "_")
    if same := [zone for zone in _known_zones() if zone.casefold() == folded]:
        return same
    area, _, city = folded.rpartition("/")
    places = {zone.casefold(): zone for zone in _known_zones() if "/" in zone and not _NO_PLACE.fullmatch(zone)}
    cities = {key.rpartition("/")[2] for key in places if key.startswith(f"{area}/")}
    wanted = [f"{area}/{close}" for close in get_close_matches(city, cities, n=1, cutoff=0.83)]
    return [zone for key, zone in places.items() if key.endswith(f"/{city}")] or [
        places[key] for key in wanted if key in places
    ]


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
