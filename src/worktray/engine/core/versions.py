"""SQL for an item's version and its last change. Both are derived from its row and history, at no cost to robots."""

_ITS_EVENTS = "events WHERE events.origin = coalesce(items.origin, items.number) AND events.attempt = items.attempt"
_LATEST_IN_ROW = "coalesce(finished_at, started_at, created_at)"

VERSION = f"status || ' ' || (SELECT count(*) FROM {_ITS_EVENTS})"
"""It differs after any change, because each one sets a status or adds an event."""
LAST_CHANGE = f"coalesce((SELECT max(at) FROM {_ITS_EVENTS} AND at > {_LATEST_IN_ROW}), {_LATEST_IN_ROW})"
