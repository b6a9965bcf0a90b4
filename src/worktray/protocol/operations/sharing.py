"""Which operations can share a commit."""

from typing import Any

from worktray.protocol.operations.base import Operation
from worktray.protocol.operations.items import Add, Update
from worktray.protocol.operations.questions import Asking, SendAnswer
from worktray.protocol.operations.steps import OnStep
from worktray.protocol.operations.work import Ending, Exchange, Take, TakeMany
from worktray.protocol.operations.workflows import Receive, Send, Unreceive

SHARED_CALLS = 256
"""The most calls in one shared commit."""


def can_share_commit(operation: Operation[Any]) -> bool:
    """Only short calls may, because a long one would delay the others in its commit."""
    return isinstance(operation, _SHORT)


_SHORT = (Exchange, Ending, Add, Take, TakeMany, Update, Send, Receive, Unreceive, OnStep, Asking, SendAnswer)
