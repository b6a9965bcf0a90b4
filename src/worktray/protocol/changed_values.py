"""Lists the old and new values of an audit entry or a history event, for display."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from worktray.model.records import AuditEntry
from worktray.protocol import wire


class ChangedValue(NamedTuple):
    """One changed value. `old` and `new` are JSON text, or empty if there is no value."""

    path: str
    old: str
    new: str

    def __str__(self) -> str:
        values = f"{self.old} -> {self.new}" if self.old and self.new else self.new or f"was {self.old}"
        return f"{self.path}: {values}"


def changed_values(before: Mapping[str, Any], after: Mapping[str, Any], prefix: str = "") -> Iterator[ChangedValue]:
    """Flattens `before` and `after` into one entry for each value, such as `payload.amount`."""
    for name, latest in {**before, **after}.items():
        old, new = before.get(name, {}), after.get(name, {})
        if isinstance(old, dict) and isinstance(new, dict) and (old or new):
            yield from changed_values(old, new, f"{prefix}{name}.")
        # A value added or removed as empty is not worth a line.
        elif (name in before and name in after) or latest not in (None, []):
            yield ChangedValue(prefix + name, _as_text(before, name), _as_text(after, name))


def of_entry(entry: AuditEntry) -> Iterator[ChangedValue]:
    """Like `changed_values`, but each item's own values begin with its name, such as `INV-7 payload.amount`."""
    before, after = dict(entry.before), dict(entry.after)
    old, new = _take_by_item(before), _take_by_item(after)
    differing = {name for own in (*old.values(), *new.values()) for name in own}
    # One side may be the same for all items. Each item's line repeats it, so that it has both old and new.
    same_old, same_new = ({name: side.pop(name) for name in differing & side.keys()} for side in (before, after))
    for number in {**old, **new}:
        label = entry.names.get(int(number), f"item {number}")
        yield from changed_values(old.get(number, same_old), new.get(number, same_new), f"{label} ")
    yield from changed_values(before, after)


def _take_by_item(values: dict[str, Any]) -> dict[str, dict[str, Any]]:
    return dict(values.pop("items")) if isinstance(values.get("items"), dict) else {}


def _as_text(values: Mapping[str, Any], name: str) -> str:
    if name not in values:
        return ""
    return "none" if values[name] is None else wire.encode(values[name]).decode()
