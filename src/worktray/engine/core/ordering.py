"""Sorting items by one of their values. No index helps, so it reads every match."""

from worktray.engine.core.matching import Match
from worktray.engine.core.phrases import NUMBER
from worktray.engine.core.versions import LAST_CHANGE
from worktray.model.orders import BY_PAYLOAD

_VALUES = {
    "name": "lower(name)",
    "status": "status || ''",  # as an expression, so that a planner does not walk a status index
    "deadline": "deadline",
    "error": "lower(substr(error, 1, 300))",
    "changed": LAST_CHANGE,
}


def by_value(order: str, match: Match) -> str:
    """The terms of ORDER BY. Items that lack the value come last, and in a payload numbers come before text."""
    field, direction = order.removeprefix("-"), "DESC" if order.startswith("-") else "ASC"
    if field in _VALUES:
        values = [_VALUES[field]]
    else:
        key = match.bind(field.removeprefix(BY_PAYLOAD))
        values = [f"member_number(payload, {key})", f"lower(member_text(payload, {key}))"]
    return ", ".join(f"{value} {direction} NULLS LAST" for value in [*values, NUMBER])
