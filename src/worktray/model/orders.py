"""The orders in which `find` can list items."""

from typing import Annotated

from worktray.model import limits
from worktray.model.errors import InvalidInput, shown
from worktray.model.parsing.text import parse_text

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
