"""Event types and subscriptions."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from worktray.model.enums import Word
from worktray.support.redacted_repr import RedactedRepr


class EventType(Word):
    FAILED = "failed"
    ABANDONED = "abandoned"
    SUCCESS = "success"
    ASKING = "asking"
    BATCH_DONE = "batch_done"
    FILE_REFUSED = "file_refused"
    ALERT = "alert"
    BREAKER_OPEN = "breaker_open"
    AT_RISK = "at_risk"
    UNATTENDED = "unattended"


DEFAULT_EVENTS = [event for event in EventType if event != EventType.SUCCESS]
TEST_EVENT = "test"
QUEUE_PREFIX = "queue:"

TargetKind = Literal["queue", "webhook", "message"]


class Subscription(RedactedRepr, Struct, kw_only=True):
    """Where events of certain types are sent. An external address is never shown."""

    name: str
    kind: TargetKind
    target: str
    """`queue:NAME`, or for an external address only the service, such as `Webhook` or `Slack`."""
    on: list[EventType]
    queues: list[str] | None
    of: list[str] | None
    """The only groups whose approvals it gets as `asking`, or None for every question."""
    owner: str | None
    """The name of the `worktray.toml` that made it."""
    waiting: int
    """How many events are waiting for delivery."""
    undelivered: int
    """How many events could not be delivered. `tray.resend` tries them again."""
    tried_at: datetime | None
    delivered_at: datetime | None
    failing_since: datetime | None
    """Since when tries have failed for the events that still wait."""
    error: str | None
    """Why the latest try failed."""
    secret: str | None = None
    """A webhook's signing secret. Only the call that sets it returns it."""
