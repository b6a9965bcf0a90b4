"""Which operations can share a commit, and the two that let a caller wait for work and be cancelled safely."""

from typing import Any

from msgspec import structs

from worktray.model.enums import Role
from worktray.model.operations.base import ROUTINE, Operation, Repeatable, route
from worktray.model.operations.items import Add, Update
from worktray.model.operations.questions import Asking, SendAnswer
from worktray.model.operations.steps import OnStep
from worktray.model.operations.work import Ending, Take, TakeMany, Taking
from worktray.model.operations.workflows import ByRunner, Receive, Send
from worktray.model.parsing.fields import Text

SHARED_CALLS = 256
"""The most calls in one shared commit."""


@route("GET /v1/queues/{queue}/ready", Role.ROBOT)
class IsReady(Taking, Operation[bool]):
    """Whether this take would get an item. With `wait`, it waits for one. It takes nothing."""

    @classmethod
    def like(cls, take: Taking, wait: float | None) -> "IsReady":
        return structs.replace(cls(**take.given(Taking.__struct_fields__)), wait=wait)


@route("POST /v1/workflows/{workflow}/unreceive", Role.ROBOT, audit=ROUTINE)
class Unreceive(ByRunner, Repeatable, Operation[None], kw_only=True):
    """Make the message that was received under this `receipt` unread again, in its old place."""

    receipt: Text


def can_share_commit(operation: Operation[Any]) -> bool:
    """Only short calls may, because a long one would delay the others in its commit."""
    return isinstance(operation, _SHORT)


_SHORT = (Ending, Add, Take, TakeMany, Update, Send, Receive, Unreceive, OnStep, Asking, SendAnswer)
