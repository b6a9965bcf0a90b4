"""Where each operation's handler is. A handler is a function marked `@handles(TheOperation)`."""

from importlib import import_module
from typing import Any

from worktray.engine.core.context import HANDLERS, Handler
from worktray.protocol.operations.base import Operation

HANDLED_IN = {
    "alerts": ["assets.refused_logins", "notifications.alerts"],
    "applying": ["applying", "reports.workload"],
    "assets": ["assets.reading", "assets.managing", "assets.rotation"],
    "attachments": ["items.attachments"],
    "bulk": ["items.bulk"],
    "evidence": ["evidence.keeping"],
    "insights": ["batches.progress", "reports.insights", "reports.trend"],
    "items": [
        "items.adding",
        "items.reading",
        "items.adding_many",
        "items.editing",
        "items.deleting",
        "items.cancelling",
    ],
    "machines": ["machines.checking_in", "machines.robot_runs", "machines.orders"],
    "moving": ["copying"],
    "questions": ["questions.answering", "questions.asking", "questions.listing"],
    "queues": [
        "queues",
        "batches.progress",
        "reports.explaining",
        "reports.forecast",
        "reports.robots",
        "reports.stats",
        "sequences.listing",
    ],
    "records": ["audit.audit_trail", "reports.periods"],
    "results": ["imports.past_imports", "imports.row_outcomes"],
    "schedules": ["schedules.schedules"],
    "steps": ["steps.steps"],
    "subscriptions": ["notifications.subscriptions"],
    "tokens": ["access.tokens", "access.grants", "access.people"],
    "uploads": ["items.uploads"],
    "work": ["items.taking", "items.ending", "items.exchanging", "items.holding", "items.readiness"],
    "workflows": ["workflows.instances", "workflows.messages"],
}
"""For each file of `protocol/operations/`, the engine's modules that handle its operations."""


def handler_for(operation: Operation[Any]) -> Handler:
    """Imports only as many of those modules as it must, so that a command starts quickly."""
    kind = type(operation)
    if kind not in HANDLERS:
        for module in HANDLED_IN[kind.__module__.rpartition(".")[2]]:
            import_module(f"worktray.engine.{module}")
            if kind in HANDLERS:
                break
    return HANDLERS[kind]
