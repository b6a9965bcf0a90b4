"""Decides which buttons a person sees. Each stands for an operation, and is shown if they may call that."""

from typing import Any

from worktray.model.access import Caller
from worktray.model.errors import NotAllowed
from worktray.protocol.operations import (
    alerts,
    assets,
    evidence,
    items,
    machines,
    queues,
    records,
    schedules,
    subscriptions,
    tokens,
    work,
    workflows,
)
from worktray.protocol.operations.base import Operation
from worktray.server.calls.dispatch import require_all_queues, require_right

_SAMPLES: dict[str, Operation[Any]] = {
    "import": items.AddMany(queue=""),
    "retry": items.Retry(id=""),
    "settle": work.Succeed(id="", force=True),
    "release": work.Release(id="", force=True),
    "abandon": work.Abandon(id="", error="", force=True),
    "cancel": items.Update(id=""),  # like an edit: only an operator may cancel an item that others added
    "edit": items.Update(id=""),
    "delete": items.Delete(id=""),
    "read evidence": evidence.ReadEvidence(id="", name=""),
    "pause": queues.Pause(queue=""),
    "dismiss": alerts.DismissAlert(queue="", kind="file_refused", subject=""),
    "drain": machines.DrainMachine(machine=""),
    "resume": machines.ResumeMachine(machine=""),
    "restart": machines.RestartMachine(machine=""),
    "remove": machines.RemoveMachine(machine=""),
    "configure": queues.Configure(queue=""),
    "schedule": schedules.Unschedule(queue="", schedule=""),
    "create queues": queues.CreateQueue(queue=""),
    "read workflows": workflows.ListWorkflows(),
    "delete workflows": workflows.DeleteWorkflow(workflow=""),
    "subscribe": subscriptions.ListSubscriptions(),
    "read audit": records.ListAudit(),
    "manage assets": assets.ListAssets(),
    "manage tokens": tokens.ListTokens(),
}
# The engine lets a queue-limited token do these only for its own queues and instances, which a button cannot know.
_FOR_ALL_QUEUES = ("create queues", "read workflows", "delete workflows")


def require(caller: Caller, ability: str, queue: str | None = None) -> None:
    caller = require_right(caller, _SAMPLES[ability])
    if queue and caller.queues is not None and queue not in caller.queues:
        raise NotAllowed(f"No grant of yours allows this in the queue {queue!r}.")
    if ability in _FOR_ALL_QUEUES:
        require_all_queues(caller)


def has(caller: Caller, ability: str, queue: str | None = None) -> bool:
    try:
        require(caller, ability, queue)
    except NotAllowed:
        return False
    return True
