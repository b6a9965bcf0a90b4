"""Retrying, settling, editing or deleting many items.

The confirmation counts the matches and carries their numbers, so the change touches no item that came later.
"""

from typing import NamedTuple

from starlette.responses import Response

from worktray.model.enums import RETRYABLE, Status
from worktray.model.errors import InvalidInput
from worktray.model.operations.insights import MOST_NUMBERS, ListNumbers
from worktray.model.operations.items import DeleteAll, Find, RetryAll, SettleAll, UpdateAll
from worktray.server.console import edits, selection
from worktray.server.console.formats import counted
from worktray.server.console.page_request import PageRequest
from worktray.server.console.rendering import queue_link

_EXAMPLES = 8
_NOT_HELD = frozenset(Status) - {Status.IN_PROGRESS}


class _Action(NamedTuple):
    operation: type[RetryAll | SettleAll | UpdateAll | DeleteAll]
    statuses: frozenset[Status]
    done: str


_ACTIONS = {
    "retry": _Action(RetryAll, RETRYABLE, "Retried"),
    "settle": _Action(SettleAll, RETRYABLE, "Settled"),
    "edit": _Action(UpdateAll, _NOT_HELD, "Changed"),
    "delete": _Action(DeleteAll, _NOT_HELD, "Deleted"),
}


def show(request: PageRequest) -> Response:
    action, queue = request.action(_ACTIONS), request.queue()
    arguments = selection.arguments(request) | {"all_attempts": False}
    if picked := request.query.getlist("pick"):
        arguments["id"] = picked
    matches = request.call(ListNumbers.parse(arguments))
    chosen = {status: numbers for status, numbers in matches.items() if status in action.statuses}
    numbers = sorted(number for each in chosen.values() for number in each)
    matched = sum(map(len, matches.values()))
    examples = request.call(Find.parse({"queue": queue.id, "id": numbers[:_EXAMPLES], "order": "oldest"}))
    return request.page(
        f"bulk/{request.parts['action']}.html",
        queue=queue,
        count=len(numbers),
        counts={status: len(numbers) for status, numbers in chosen.items()},
        passed_over=matched - len(numbers),
        is_cut=matched == MOST_NUMBERS,
        packed=selection.pack(numbers),
        examples=examples.items,
        back=request.query.get("back") or queue_link(queue),
    )


def carry_out(request: PageRequest) -> Response:
    action, queue, form = request.action(_ACTIONS), request.queue(), request.form
    numbers = selection.unpack(form.text("items"))
    # With its status in the filter, an item that has moved on since it was counted is passed over.
    arguments: dict[str, object] = {"queue": queue.id, "id": numbers, "status": form.texts("status")}
    if action.operation is RetryAll and Status.ABANDONED in map(Status.parse, form.texts("status")):
        form.require_tick()
    if action.operation in (RetryAll, SettleAll):
        arguments["note"] = form.text("note").strip() or None
    if action.operation is SettleAll:
        arguments["outcome"] = form.text("outcome")
    if action.operation is UpdateAll:
        arguments["changes"] = edits.changes(request)
        if not arguments["changes"]:
            raise InvalidInput("Fill in at least one field.")
    changed = request.change(action.operation.parse(arguments))
    notice = f"{action.done} {counted(changed)}."
    if left := len(numbers) - changed:
        needed = ", or other items wait for them" if action.operation is DeleteAll else ""
        notice += f" Left alone: {left:,} that had changed since they were counted{needed}."
    return request.redirect(request.query.get("back") or queue_link(queue), notice)
