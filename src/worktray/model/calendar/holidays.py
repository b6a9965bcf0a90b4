"""Holidays: dates, and the public holidays of countries and regions."""

from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime
from functools import lru_cache
from types import ModuleType

from worktray.model.errors import InvalidInput, did_you_mean, shown
from worktray.model.libraries import require_version
from worktray.model.parsing.checked import one_or_several
from worktray.model.parsing.text import parse_name
from worktray.support.log import log

_MOST = 1000
_ALLOWED = "Use dates such as 2027-12-24, and codes of countries or regions such as US or DE-BY."


def parse_holidays(value: object) -> list[str] | None:
    """Parses a list, or comma-separated text."""
    given = filter(str.strip, value.split(",")) if isinstance(value, str) else value
    entries = list(dict.fromkeys(one_or_several(_parse_entry)(given)))
    if len(entries) > _MOST:
        raise InvalidInput(f"there are {len(entries):,} of them, and the limit is {_MOST:,}.")
    if notice := missing_holidays(entries):
        _warn_once(notice)
    return entries or None


@lru_cache(maxsize=256)
def _warn_once(notice: str) -> None:
    """One change of a setting may parse it several times."""
    log().warning("%s", notice)


def holidays_in_words(entries: Sequence[str]) -> str:
    lacking = _lacking_a_region(entries)
    return ", ".join(f"{entry} without its regions' own" if entry in lacking else entry for entry in entries)


def missing_holidays(entries: Sequence[str] | None) -> str:
    """A notice for whoever sets these holidays, or nothing."""
    return " ".join(
        f"{country} lacks days off that its regions have. Name your region, such as {country}-{region}."
        for country, region in _lacking_a_region(entries or ()).items()
    )


def _lacking_a_region(entries: Sequence[str]) -> dict[str, str]:
    """The countries that are named alone, though that is nobody's whole calendar. Each has a region as an example."""
    with_region = {entry.partition("-")[0] for entry in entries if "-" in entry}
    alone = (entry for entry in entries if entry.isalpha() and entry not in with_region)
    year = datetime.now(UTC).year
    return {country: region for country in alone if (region := _region_if_all_have_more(country, year))}


@lru_cache(maxsize=256)
def _region_if_all_have_more(country: str, year: int) -> str | None:
    regions, shared = _library().country_holidays(country).subdivisions, _public_holidays(country, year)
    have_more = regions and all(_public_holidays(f"{country}-{region}", year) - shared for region in regions)
    return regions[0] if have_more else None


def _parse_entry(value: object) -> str:
    if isinstance(value, date):
        return (value.date() if isinstance(value, datetime) else value).isoformat()
    text = parse_name(value)
    if not _is_date(text):
        return _parse_code(text)
    try:
        return date.fromisoformat(text).isoformat()
    except ValueError:
        raise InvalidInput(f"{shown(text)} is not a date. {_ALLOWED}") from None


def _is_date(entry: str) -> bool:
    return entry[0].isdigit()


def _parse_code(text: str) -> str:
    country_holidays = _library().country_holidays
    from holidays.registry import COUNTRIES

    codes_by_name = {name: code for name, code, *_ in COUNTRIES.values()}
    country = text.partition("-")[0].upper()
    if country not in codes_by_name.values():
        close = did_you_mean(text, codes_by_name).partition("'")[2].rstrip("'?")
        hint = f" Did you mean {codes_by_name[close]!r}, for {close}?" if close else ""
        raise InvalidInput(f"{shown(text)} names no country. {_ALLOWED}{hint}")
    codes = [country, *(f"{country}-{region}" for region in country_holidays(country).subdivisions)]
    for code in codes:
        if code.upper() == text.upper():
            return code
    raise InvalidInput(f"{shown(text)} names no region. Use one of {', '.join(codes)}.{did_you_mean(text, codes)}")


def is_holiday(day: date, entries: Iterable[str]) -> bool:
    written = day.isoformat()
    return any(entry == written if _is_date(entry) else day in _public_holidays(entry, day.year) for entry in entries)


@lru_cache(maxsize=256)
def _public_holidays(code: str, year: int) -> frozenset[date]:
    country, _, region = code.partition("-")
    return frozenset(_library().country_holidays(country, region or None, years=year))


def _library() -> ModuleType:
    """Checks the version: an old one lacks newer holidays, so robots would work on those days."""
    import holidays

    installed = holidays.__version__  # type: ignore[attr-defined]
    require_version("holidays", installed, "0.70", otherwise="reach the tray through a server")
    return holidays
