"""Parses names, tags and free text into values that both databases can store and compare in the same way."""

import re
from decimal import Decimal
from uuid import UUID

from worktray.model import limits
from worktray.model.errors import InvalidInput, shown
from worktray.model.ids import as_guid

UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def parse_text(value: object, limit: int = limits.TEXT_LENGTH) -> str:
    if not isinstance(value, str):
        raise InvalidInput(f"{shown(value)} is not text.")
    if len(value) > limit:
        raise InvalidInput(f"the text has {len(value):,} characters, and the limit is {limit:,}.")
    if not value.isprintable() and (found := UNSTORABLE.search(value)):
        what = "a NUL character" if found[0] == "\0" else "a lone surrogate"
        raise InvalidInput(f"the text holds {what} ({found[0]!a}), which cannot be stored. Remove it.")
    return value


def parse_label(value: object) -> str | None:
    """Parses an optional name. Blank text gives None."""
    if isinstance(value, str):
        name = value.strip()
        is_plain = name.isprintable() and len(name) <= limits.NAME_LENGTH
        return (name if is_plain else parse_text(name, limits.NAME_LENGTH)) or None
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal | UUID):
        raise InvalidInput(f"{shown(value)} is neither text nor a number.")
    if isinstance(value, UUID):
        return str(value)
    number = Decimal(repr(value) if isinstance(value, float) else value)
    if not number.is_finite():
        raise InvalidInput(f"{number} is not a name.")
    # A spreadsheet's 1042.0 and a program's 1042 are the same invoice.
    return parse_label(str(int(value) if isinstance(value, float) and value.is_integer() else number))


def parse_name(value: object) -> str:
    name = parse_label(value)
    if name is None:
        raise InvalidInput("it must not be empty.")
    return name


def parse_name_or_guid(value: object) -> str:
    """Parses a name. A GUID is normalized to its canonical form."""
    name = parse_name(value)
    return as_guid(name) or name


def parse_guid(value: object) -> str:
    guid = as_guid(parse_name(value))
    if guid is None:
        raise InvalidInput(f"{shown(value)} is not a GUID.")
    return guid


def parse_tags(value: object) -> list[str]:
    """Parses a list of tags, or semicolon-separated text."""
    given = value.split(";") if isinstance(value, str) else value
    if not isinstance(given, list | tuple | set | frozenset):
        raise InvalidInput(f"{shown(value)} is not a list of tags.")
    tags = list(dict.fromkeys(filter(None, map(parse_label, given))))
    if len(tags) > limits.TAGS:
        raise InvalidInput(f"there are {len(tags):,} tags, and the limit is {limits.TAGS}.")
    if any(";" in tag for tag in tags):
        raise InvalidInput("a tag must not hold a semicolon, because semicolons separate the tags in a filter.")
    return tags
