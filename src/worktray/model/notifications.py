"""Events, and the subscriptions that are told of them."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from worktray.model.enums import Word
from worktray.model.redacted_repr import RedactedRepr


class EventType(Word):
    FAILED = "failed"
    ABANDONED = "abandoned"
    SUCCESS = "success"
    ASKING = "asking"
    BATCH_DONE = "batch_done"
    FILE_REFUSED = "file_refused"
    BREAKER_OPEN = "breaker_open"
    AT_RISK = "at_risk"
    UNATTENDED = "unattended"


DEFAULT_EVENTS = [event for event in EventType if event != EventType.SUCCESS]
TEST_EVENT = "test"
QUEUE_PREFIX = "queue:"

TargetKind = Literal["queue", "webhook", "message"]


class Subscription(RedactedRepr, Struct, kw_only=True):
    """Who is told of which events. An outside address is never shown."""

    name: str
    kind: TargetKind
    target: str
    """`queue:NAME`, or else only the kind of service, such as `Webhook` or `Slack`."""
    on: list[EventType]
    queues: list[str] | None
    owner: str | None
    """The name of the `worktray.toml` that made it."""
    waiting: int
    """The events that are still to be delivered."""
    undelivered: int
    """The events that were given up. `tray.resend` tries them again."""
    tried_at: datetime | None
    delivered_at: datetime | None
    error: str | None
    """Why the latest try failed."""
    secret: str | None = None
    """A webhook's signing secret. Only the `subscribe` that sets it returns it."""
