"""Converts items and queues to Orchestrator's JSON objects ("shapes")."""

from collections.abc import Container, Iterable
from typing import Any

from worktray.model.enums import Priority, Status
from worktray.model.items import ItemData
from worktray.model.settings import QueueData
from worktray.protocol import wire

Shape = dict[str, Any]

STATUSES = {
    Status.NEW: "New",
    Status.POSTPONED: "New",
    Status.IN_PROGRESS: "InProgress",
    Status.SUCCESS: "Successful",
    Status.FAILED_APPLICATION: "Failed",
    Status.FAILED_BUSINESS: "Failed",
    Status.ABANDONED: "Abandoned",
}
RETRIED = "Retried"
PRIORITIES = {Priority.CRITICAL: "High", Priority.HIGH: "High", Priority.NORMAL: "Normal", Priority.LOW: "Low"}
EXCEPTION_TYPES = {Status.FAILED_APPLICATION: "ApplicationException", Status.FAILED_BUSINESS: "BusinessException"}
BEFORE_DETAILS = "\n\n"
"""Separates an exception's reason from its details in an item's error."""


def item_shape(item: ItemData, queue: QueueData, expand: Container[str] = ()) -> Shape:
    content, output = _as_object(item.payload) or {}, _as_object(item.result)
    exception_type = EXCEPTION_TYPES.get(item.status)
    shape = {
        "Id": item.number,
        "Key": item.id,
        "QueueDefinitionId": queue.number,
        "QueueDefinitionName": queue.name,
        "Reference": item.name,
        "Status": RETRIED if item.retried_as else STATUSES[item.status],
        "ReviewStatus": "None",
        "Priority": PRIORITIES[item.priority],
        "Progress": item.stage,
        "RetryNumber": item.attempt - 1,
        "SpecificContent": content,
        "SpecificData": _as_text(content),
        "Output": output,
        "OutputData": None if output is None else _as_text(output),
        "ProcessingExceptionType": exception_type,
        "ProcessingException": exception_type and _exception(exception_type, item.error or ""),
        "DueDate": item.deadline,
        "DeferDate": item.not_before,
        "CreationTime": item.created_at,
        "StartProcessing": item.started_at,
        "EndProcessing": item.finished_at,
        "Robot": item.worker and {"Name": item.worker},
        "ReviewerUser": None,
    }
    if "QueueDefinition" in expand:
        shape["QueueDefinition"] = definition_shape(queue)
    return shape


def definition_shape(queue: QueueData) -> Shape:
    settings = queue.settings
    return {
        "Id": queue.number,
        "Key": queue.id,
        "Name": queue.name,
        "Description": settings.description,
        "MaxNumberOfRetries": settings.max_retries,
        "AcceptAutomaticallyRetry": settings.max_retries > 0 and Status.FAILED_APPLICATION in settings.retry_on,
        "EnforceUniqueReference": settings.unique_names,
        "CreationTime": queue.created_at,
    }


def list_shape(entity: str, page: Iterable[Shape], total: int) -> Shape:
    return {"@odata.context": f"$metadata#{entity}", "@odata.count": total, "value": list(page)}


def _as_object(value: Any) -> Shape | None:
    return value if value is None or isinstance(value, dict) else {"value": value}


def _as_text(content: Shape) -> str:
    return wire.encode({"DynamicProperties": content}).decode()


def _exception(exception_type: str, error: str) -> Shape:
    reason, _, details = error.partition(BEFORE_DETAILS)
    return {"Type": exception_type, "Reason": reason, "Details": details or None}
