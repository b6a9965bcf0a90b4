"""The old and new values of a change, for the history and the audit trail."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from msgspec import UNSET

from worktray.engine.core import redaction
from worktray.engine.core.context import Context
from worktray.engine.core.item_rows import ItemState, numbers
from worktray.model.enums import PRIORITIES
from worktray.model.parsing.digits import decode_stored
from worktray.model.parsing.json_text import decode
from worktray.model.parsing.times import to_datetime_or_none
from worktray.protocol import wire

Values = dict[str, Any]
Difference = tuple[Values, Values]

_DOCUMENTS = ("payload", "result")
_FROM_COLUMN: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(_DOCUMENTS, lambda text: text and decode_stored(text)),
    **dict.fromkeys(("deadline", "not_before"), to_datetime_or_none),
    "tags": lambda text: decode(text or "[]"),
    "priority": PRIORITIES.__getitem__,
}


def between(before: Mapping[str, Any], after: Mapping[str, Any], into_lists: Collection[str] = ()) -> Difference:
    """The members that differ, at any depth. A list counts as one value, except below the names in `into_lists`."""
    old, new = {}, {}
    for name in {**before, **after}:
        was, now = before.get(name, UNSET), after.get(name, UNSET)
        if type(was) is type(now) and (isinstance(was, dict) or (isinstance(was, list) and name in into_lists)):
            was, now = _members(was), _members(now)
            if any(parts := between(was, now, was if name in into_lists else ())):
                old[name], new[name] = parts
        elif was is UNSET:
            new[name] = now
        elif now is UNSET:
            old[name] = was
        elif wire.encode(was) != wire.encode(now):  # as JSON, in which true is not 1
            old[name], new[name] = was, now
    return old, new


def _members(value: dict[str, Any] | list[Any]) -> Values:
    return value if isinstance(value, dict) else {str(index): member for index, member in enumerate(value)}


def snapshot(ctx: Context, items: Sequence[ItemState], fields: Collection[str]) -> dict[int, Values]:
    """These fields of each item, by its number."""
    rows = ctx.db.rows(
        f"SELECT number, {', '.join(fields)} FROM items WHERE number = ANY(:numbers)", numbers=numbers(items)
    )
    return {
        number: {
            name: _FROM_COLUMN[name](value) if name in _FROM_COLUMN else value
            for name, value in zip(fields, columns, strict=True)
        }
        for number, *columns in rows
    }


def of_items(
    ctx: Context, items: Sequence[ItemState], before: Mapping[int, Values], after: Mapping[int, Values]
) -> dict[int, Difference]:
    """What differs between two snapshots, with each item's secret hidden."""
    found = {}
    for item in items:
        old, new = between(before[item.number], after[item.number], into_lists=_DOCUMENTS)
        old, new = redaction.hidden_in_values(ctx, item, old, new)
        found[item.number] = old, new
    return found


def stored(values: Values | None) -> str | None:
    return wire.encode(values).decode() if values else None


def loaded(ctx: Context, text: str | None) -> Values:
    return ctx.read_json(text) if text else {}
