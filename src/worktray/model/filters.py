"""The item filters, which all calls share, and the orders in which matches are listed."""

from collections.abc import Iterable
from typing import Annotated, Any, TypedDict

import msgspec

from worktray.model import limits
from worktray.model.enums import Priority, Status, Word
from worktray.model.errors import InvalidInput, shown
from worktray.model.parsing.checked import Checked, one_or_several
from worktray.model.parsing.digits import decode_input
from worktray.model.parsing.fields import EndTime, ItemIds, Name, StartTime
from worktray.model.parsing.json_text import JsonText, parse_json
from worktray.model.parsing.patterns import parse_tag_filter, parse_wildcards
from worktray.model.parsing.text import parse_text
from worktray.model.parsing.times import TimeLike


class Postponed(Word):
    """Why an item is postponed."""

    PARKED = "parked"
    """Until somebody releases it."""
    WAITING = "waiting"
    """For a time, for other items, or as a draft."""
    ASKING = "asking"
    """Until its question is answered."""


def _parse_members(value: object) -> JsonText:
    try:
        members = decode_input(value) if isinstance(value, str) else value
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        members = None
    if not isinstance(members, dict) or len(members) > 100:
        raise InvalidInput(
            f"{shown(value)} is not a dictionary of up to 100 values that must be equal.",
            in_a_form='this needs keys and values as JSON, such as {"Vendor": "Acme"}.',
        )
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
    sequence: Name | None = None
    worker: Name | None = None
    code_version: Name | None = None
    created_from: StartTime | None = None
    created_to: EndTime | None = None
    finished_from: StartTime | None = None
    finished_to: EndTime | None = None
    deadline_from: StartTime | None = None
    deadline_to: EndTime | None = None
    overdue: bool | None = None
    """Whether the item is past its deadline, and is still waiting or held."""
    settled: bool | None = None
    """Whether a person set the item's outcome."""
    payload: Annotated[JsonText, _parse_members] | None = None
    search: Annotated[str, _parse_search] | None = None
    postponed: Annotated[list[Postponed], one_or_several(Postponed.parse)] | None = None
    """Only the items that are postponed for one of these reasons, and those of any other `status` that is given."""
    not_postponed: Annotated[list[Postponed], one_or_several(Postponed.parse)] | None = None
    """Leaves out the items that are postponed for one of these reasons."""
    all_attempts: bool = False

    def narrows(self) -> bool:
        """Whether any filter could rule an item out."""
        if self.payload not in (None, "{}") or self.tags or self.search or self.not_postponed:
            return True
        return any(getattr(self, name) is not None for name in _NARROWING)


_NARROWING = set(Filters.__struct_fields__) - {"payload", "tags", "search", "not_postponed", "all_attempts"}


class FiltersButStatus(TypedDict, total=False):
    id: str | int | Iterable[str | int] | None
    name: str | int | None
    type: str | None
    priority: str | Iterable[str] | None
    stage: str | None
    tags: str | Iterable[str] | None
    batch: str | None
    sequence: str | int | None
    worker: str | None
    code_version: str | None
    created_from: TimeLike | None
    created_to: TimeLike | None
    finished_from: TimeLike | None
    finished_to: TimeLike | None
    deadline_from: TimeLike | None
    deadline_to: TimeLike | None
    overdue: bool | None
    settled: bool | None
    payload: dict[str, Any] | None
    search: str | None
    postponed: str | Iterable[str] | None
    not_postponed: str | Iterable[str] | None
    all_attempts: bool


class FilterArguments(FiltersButStatus, total=False):
    status: str | Iterable[str] | None


FIXED_ORDERS = ("queue", "newest", "oldest")
SORT_FIELDS = ("name", "status", "deadline", "error", "changed")
BY_PAYLOAD = "payload."


def parse_order(value: object) -> str:
    order = parse_text(value, limits.NAME_LENGTH)
    field = order.removeprefix("-")
    if order in FIXED_ORDERS or field in SORT_FIELDS or field.startswith(BY_PAYLOAD):
        return order
    raise InvalidInput(
        f"{shown(value)} is not one of {', '.join(FIXED_ORDERS)}. To sort by a value, "
        f"name {', '.join(SORT_FIELDS)} or {BY_PAYLOAD}KEY, with a minus before it for the reverse."
    )


Order = Annotated[str, parse_order]
