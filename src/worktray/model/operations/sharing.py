"""Which operations can share a commit."""

from typing import Any

from worktray.model.operations.base import Operation
from worktray.model.operations.items import Add, Update
from worktray.model.operations.questions import Asking, SendAnswer
from worktray.model.operations.steps import OnStep
from worktray.model.operations.work import Ending, Take, TakeMany
from worktray.model.operations.workflows import Receive, Send, Unreceive

SHARED_CALLS = 256
"""The most calls in one shared commit."""


def can_share_commit(operation: Operation[Any]) -> bool:
    """Only short calls may, because a long one would delay the others in its commit."""
    return isinstance(operation, _SHORT)


_SHORT = (Ending, Add, Take, TakeMany, Update, Send, Receive, Unreceive, OnStep, Asking, SendAnswer)
