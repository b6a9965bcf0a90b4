"""The filters that choose items, the same in every call."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, TypedDict

import msgspec

from worktray.model import limits
from worktray.model.enums import Priority, Status
from worktray.model.errors import InvalidInput, shown
from worktray.model.parsing.checked import Checked, one_or_several
from worktray.model.parsing.fields import ItemIds, Name, Time
from worktray.model.parsing.json_text import JsonText, decode, parse_json
from worktray.model.parsing.patterns import parse_tag_filter, parse_wildcards
from worktray.model.parsing.text import parse_text
from worktray.model.parsing.times import TimeLike


def _parse_members(value: object) -> JsonText:
    try:
        members = decode(value) if isinstance(value, str) else value
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        members = None
    if not isinstance(members, dict) or len(members) > 100:
        raise InvalidInput(f"{shown(value)} is not a dictionary of up to 100 values that must be equal.")
    return parse_json(members)


def _parse_search(value: object) -> str:
    return parse_text(value, limits.NAME_LENGTH)


class Filters(Checked, kw_only=True):
    id: ItemIds | None = None
    name: Annotated[str, parse_wildcards] | None = None
    type: Annotated[str, parse_wildcards] | None = None
    status: Annotated[list[Status], one_or_several(Status.parse)] | None = None
    priority: Annotated[list[Priority], one_or_several(Priority.parse)] | None = None
    stage: Name | None = None
    tags: Annotated[list[str], parse_tag_filter] | None = None
    batch: Name | None = None
    worker: Name | None = None
    created_from: Time | None = None
    created_to: Time | None = None
    finished_from: Time | None = None
    finished_to: Time | None = None
    payload: Annotated[JsonText, _parse_members] | None = None
    search: Annotated[str, _parse_search] | None = None
    postponed: Literal["parked", "waiting"] | None = None
    """Narrows the postponed matches alone: to those that wait for a release, or for a time or other items."""
    all_attempts: bool = False

    def narrows(self) -> bool:
        """Whether any filter could rule an item out."""
        values = (getattr(self, name) for name in _NARROWING)
        return self.payload not in (None, "{}") or bool(self.tags or self.search) or any(v is not None for v in values)


_NARROWING = set(Filters.__struct_fields__) - {"payload", "tags", "search", "postponed", "all_attempts"}


class FiltersButStatus(TypedDict, total=False):
    id: str | int | Iterable[str | int] | None
    name: str | int | None
    type: str | None
    priority: str | Iterable[str] | None
    stage: str | None
    tags: str | Iterable[str] | None
    batch: str | None
    worker: str | None
    created_from: TimeLike | None
    created_to: TimeLike | None
    finished_from: TimeLike | None
    finished_to: TimeLike | None
    payload: dict[str, Any] | None
    search: str | None
    postponed: Literal["parked", "waiting"] | None
    all_attempts: bool


class FilterArguments(FiltersButStatus, total=False):
    status: str | Iterable[str] | None
