"""Field types for input, each annotated with its parser."""

from typing import Annotated

from msgspec import Meta

from worktray.model import limits
from worktray.model.errors import InvalidInput, shown
from worktray.model.ids import as_guid
from worktray.model.parsing.checked import one_or_several
from worktray.model.parsing.error_texts import error_text
from worktray.model.parsing.json_text import JsonText, parse_json
from worktray.model.parsing.text import parse_guid, parse_label, parse_name, parse_name_or_guid, parse_tags, parse_text
from worktray.model.parsing.times import (
    When,
    parse_duration,
    parse_end_time,
    parse_positive_duration,
    parse_start_time,
    parse_time,
)


def parse_item_id(value: object) -> str:
    """Accepts a GUID, an item number or the item itself. Returns the GUID or number as text."""
    text = parse_name(getattr(value, "id", value))
    if text.isascii() and text.isdigit() and len(text) < 19:
        return text.lstrip("0") or "0"
    guid = as_guid(text)
    if guid is None:
        raise InvalidInput(f"{shown(value)} is neither an item's GUID nor its number.")
    return guid


def parse_new_claim(value: object) -> str:
    claim = parse_text(value, 128)
    if len(claim) < 16:
        raise InvalidInput("a claim must be hard to guess: use 16 characters or more, or leave it out.")
    return claim


Text = Annotated[str, parse_text]
ErrorText = Annotated[str, error_text]
Name = Annotated[str, parse_name]
Names = Annotated[list[str], one_or_several(parse_name)]
Label = Annotated[str, parse_label]
NameOrGuid = Annotated[str, parse_name_or_guid]
Guid = Annotated[str, parse_guid]
ItemId = Annotated[str, parse_item_id]
ItemIds = Annotated[list[str], one_or_several(parse_item_id)]
NewClaim = Annotated[str, parse_new_claim]
Tags = Annotated[list[str], parse_tags]
Json = Annotated[JsonText, parse_json]
Time = Annotated[When, parse_time]
StartTime = Annotated[When, parse_start_time]
EndTime = Annotated[When, parse_end_time]
Duration = Annotated[float, parse_duration]
PositiveDuration = Annotated[float, parse_positive_duration]
Count = Annotated[int, Meta(ge=0, le=2**31 - 1)]
PositiveCount = Annotated[int, Meta(ge=1, le=2**31 - 1)]
PageSize = Annotated[int, Meta(ge=0, le=limits.PAGE_ITEMS)]
Number = Annotated[int, Meta(ge=0, le=limits.LARGEST_NUMBER)]
