"""A task in Sherpa RPA's words, and the outputs of its blocks."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

from worktray.blocks.inputs import Words
from worktray.blocks.levels import Outputs
from worktray.client.item import Item
from worktray.model.enums import Priority, Status

_STATUS_WORDS = {
    Status.NEW: "New",
    Status.IN_PROGRESS: "InProgress",
    Status.SUCCESS: "Success",
    Status.FAILED_APPLICATION: "Failed (Application)",
    Status.FAILED_BUSINESS: "Failed (Business)",
    Status.POSTPONED: "Postponed",
    Status.ABANDONED: "Abandoned",
}
_PRIORITY_WORDS = {Priority.LOW: "Low", Priority.NORMAL: "Normal", Priority.CRITICAL: "High", Priority.HIGH: "High"}

STATUSES = Words({word: status for status, word in _STATUS_WORDS.items()})
PRIORITIES = Words({"Low": Priority.LOW, "Normal": Priority.NORMAL, "High": Priority.HIGH})


class Task(Struct, kw_only=True):
    """A task as it was when the block got it."""

    guid: str
    queue: str
    name: str
    status: str
    priority: str
    parameters: Any
    tags: list[str]
    comment: str
    error: str
    attempt: int
    deadline: datetime | None
    postpone: datetime | None
    created_at: datetime


class GotTask(Outputs, kw_only=True):
    task_guid: str = ""
    name: str = ""
    parameters: Any = None
    task_object: Task | Literal[""] = ""


class AddedTask(Outputs, kw_only=True):
    task_guid: str = ""


def got_task(item: Item, parameters: Any) -> GotTask:
    task = Task(
        guid=item.id,
        queue=item.queue,
        name=item.name or "",
        status=_STATUS_WORDS[item.status],
        priority=_PRIORITY_WORDS[item.priority],
        parameters=parameters,
        tags=item.tags,
        comment=item.remarks or "",
        error=item.error or "",
        attempt=item.attempt,
        deadline=item.deadline,
        postpone=item.not_before,
        created_at=item.created_at,
    )
    return GotTask(task_guid=task.guid, name=task.name, parameters=parameters, task_object=task)
