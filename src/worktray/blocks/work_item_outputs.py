"""A work item in ServiceNow RPA Hub's words, and the outputs of its blocks."""

from datetime import datetime
from typing import Any, TypeVar

import msgspec

from worktray.blocks.levels import Outputs
from worktray.client.item import Item
from worktray.model.enums import Priority, Status

PENDING, IN_PROGRESS, SUCCESS, FAILED = "Pending", "In Progress", "Success", "Failed"

PRIORITY_WORDS = {Priority.CRITICAL: "Critical", Priority.HIGH: "High", Priority.NORMAL: "Medium", Priority.LOW: "Low"}
_STATUS_WORDS = {
    Status.NEW: PENDING,
    Status.POSTPONED: PENDING,
    Status.IN_PROGRESS: IN_PROGRESS,
    Status.SUCCESS: SUCCESS,
    Status.FAILED_APPLICATION: FAILED,
    Status.FAILED_BUSINESS: FAILED,
    Status.ABANDONED: FAILED,
}
_EXCEPTION_TYPES = {Status.FAILED_APPLICATION: "Application", Status.FAILED_BUSINESS: "Business"}


class WorkItem(Outputs, kw_only=True):
    """A work item as it was when the block got it."""

    work_item_id: str = ""
    name: str = ""
    type: str = ""
    priority: str = ""
    status: str = ""
    locked: bool = False
    exception_type: str = ""
    stage: str = ""
    sequence: str = ""
    sla: datetime | None = None
    deferred_till: datetime | None = None
    remarks: str = ""
    attempt: int = 0
    created_on: datetime | None = None
    request_data: Any = None
    """The request content as a value: a dictionary or a list, where it is JSON."""
    response_data: Any = None

    @property
    def request_content(self) -> str:
        return _as_text(self.request_data)

    @property
    def response_content(self) -> str:
        return _as_text(self.response_data)


class PickedWorkItem(WorkItem, kw_only=True):
    found: bool = False


class CreatedWorkItem(Outputs, kw_only=True):
    work_item_id: str = ""
    is_name_exists: bool = False


class GotWorkItems(Outputs, kw_only=True):
    work_items: list[WorkItem] = msgspec.field(default_factory=list)
    total_count: int = 0
    """How many were retrieved."""
    total_matches: int = 0


class Released(Outputs, kw_only=True):
    released: bool = False


Shown = TypeVar("Shown", bound=WorkItem)


def show(item: Item, kind: type[Shown]) -> Shown:
    status = item.status
    return kind(
        work_item_id=item.id,
        name=item.name or "",
        type=item.type or "",
        priority=PRIORITY_WORDS[item.priority],
        status=IN_PROGRESS if item.parked else _STATUS_WORDS[status],
        locked=status is Status.IN_PROGRESS,
        exception_type=_EXCEPTION_TYPES.get(status, ""),
        stage=item.stage or "",
        sequence=item.sequence or "",
        sla=item.deadline,
        deferred_till=item.not_before,
        remarks=item.remarks or "",
        attempt=item.attempt,
        created_on=item.created_at,
        request_data=item.payload,
        response_data=item.result,
    )


def _as_text(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()
