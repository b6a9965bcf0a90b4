"""The blocks of Sherpa RPA, ServiceNow RPA Hub and Proficy Workflow, on worktray's queues and mailboxes."""

from worktray.blocks.levels import Levels, Outputs
from worktray.blocks.messages import ReceivedMessage, SentMessage
from worktray.blocks.questions import GotAnswer, RanOnce
from worktray.blocks.robot_framework import Keywords
from worktray.blocks.start import CreatedQueue, Start
from worktray.blocks.task_outputs import AddedTask, GotTask, Task
from worktray.blocks.work_item_outputs import CreatedWorkItem, GotWorkItems, PickedWorkItem, Released, WorkItem

__all__ = [
    "AddedTask",
    "CreatedQueue",
    "CreatedWorkItem",
    "GotAnswer",
    "GotTask",
    "GotWorkItems",
    "Keywords",
    "Levels",
    "Outputs",
    "PickedWorkItem",
    "RanOnce",
    "ReceivedMessage",
    "Released",
    "SentMessage",
    "Start",
    "Task",
    "WorkItem",
]
