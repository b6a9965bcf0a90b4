"""Holidays: dates, and the public holidays of countries and regions."""

from collections.abc import Iterable
from datetime import date, datetime
from functools import lru_cache
from types import ModuleType

from worktray.model.errors import InvalidInput, did_you_mean, shown
from worktray.model.libraries import require_version
from worktray.model.parsing.checked import one_or_several
from worktray.model.parsing.text import parse_name

_MOST = 1000
_ALLOWED = "Use dates such as 2027-12-24, and codes of countries or regions such as US or DE-BY."


def parse_holidays(value: object) -> list[str] | None:
    """Parses a list, or comma-separated text."""
    given = filter(str.strip, value.split(",")) if isinstance(value, str) else value
    entries = list(dict.fromkeys(one_or_several(_parse_entry)(given)))
    if len(entries) > _MOST:
        raise InvalidInput(f"there are {len(entries):,} of them, and the limit is {_MOST:,}.")
    return entries or None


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
