"""Trouble outside the queue's items that needs a person, as `worktray up` reports it."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

AlertKind = Literal[
    "file_refused",
    "rows_not_corrected",
    "inbox_stuck",
    "file_missing",
    "queue_deleted",
    "robot_failing",
    "login_refused",
    "restart_refused",
    "machine_silent",
]


class Alert(Struct):
    """A problem that needs a person. It stays until dismissed. A queue has at most one for each kind and subject."""

    queue: str
    kind: AlertKind
    subject: str
    """What it is about: a file, a machine, or the assets of a login."""
    text: str
    raised_at: datetime
