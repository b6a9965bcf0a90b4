"""Durable work queues for software robots, and message queues for running workflows."""

from typing import TYPE_CHECKING

from worktray.client.batch import Batch
from worktray.client.held_item import HeldItem
from worktray.client.item import Item
from worktray.client.machines import Machine
from worktray.client.queue import Page, Queue
from worktray.client.robot import Counts
from worktray.client.tray import Tray, asset, connect
from worktray.client.workflow import Workflow
from worktray.model.access import Grant, PersonInfo, TokenInfo
from worktray.model.alerts import Alert
from worktray.model.assets import Asset
from worktray.model.enums import Priority, Role, Status
from worktray.model.errors import (
    AssetNotFound,
    BusinessError,
    DuplicateName,
    Error,
    InvalidInput,
    ItemNotFound,
    MachineNotFound,
    MailboxNotFound,
    NotAllowed,
    NotDone,
    NotHolder,
    QueueNotFound,
    TooManyFailures,
    TrayMoved,
    Unavailable,
    WorkflowNotRunning,
    WrongMessageType,
    WrongStatus,
)
from worktray.model.evidence import LogLine
from worktray.model.items import Added, Event, SkippedRow
from worktray.model.machines import MachineQueue, MachineRobot
from worktray.model.notifications import EventType, Subscription
from worktray.model.progress import Answer, Question
from worktray.model.records import AuditEntry, ReportRow
from worktray.model.reports import BatchProgress, Explanation, Forecast, Robot, SequenceData, Stats
from worktray.model.schedules import Schedule
from worktray.model.settings import Settings
from worktray.model.workflows import Message, MessageState, WorkflowInfo
from worktray.protocol.operations.applying import Change, Workload
from worktray.protocol.operations.insights import FailureCause, Failures

__all__ = [
    "Added",
    "Alert",
    "Answer",
    "Asset",
    "AssetNotFound",
    "AuditEntry",
    "Batch",
    "BatchProgress",
    "BusinessError",
    "Change",
    "Counts",
    "DuplicateName",
    "Error",
    "Event",
    "EventType",
    "Explanation",
    "FailureCause",
    "Failures",
    "Forecast",
    "Grant",
    "HeldItem",
    "InvalidInput",
    "Item",
    "ItemNotFound",
    "LogLine",
    "Machine",
    "MachineNotFound",
    "MachineQueue",
    "MachineRobot",
    "MailboxNotFound",
    "Message",
    "MessageState",
    "NotAllowed",
    "NotDone",
    "NotHolder",
    "Page",
    "PersonInfo",
    "Priority",
    "Question",
    "Queue",
    "QueueNotFound",
    "ReportRow",
    "Robot",
    "Role",
    "Schedule",
    "SequenceData",
    "Settings",
    "SkippedRow",
    "Stats",
    "Status",
    "Subscription",
    "TokenInfo",
    "TooManyFailures",
    "Tray",
    "TrayMoved",
    "Unavailable",
    "Workflow",
    "WorkflowInfo",
    "WorkflowNotRunning",
    "Workload",
    "WrongMessageType",
    "WrongStatus",
    "asset",
    "connect",
]

if TYPE_CHECKING:
    from worktray import aio as aio
else:

    def __getattr__(name):
        """Loads `worktray.aio` when it is first used, because asyncio is slow to import."""
        if name != "aio":
            raise AttributeError(f"module 'worktray' has no attribute {name!r}")
        from importlib import import_module

        return import_module("worktray.aio")
