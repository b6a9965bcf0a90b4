"""Retrying, settling, releasing, editing or deleting many items.

The confirmation page counts the matches and carries their versions, so items added or changed later are left alone.
"""

from typing import NamedTuple

from starlette.responses import Response

from worktray.model.enums import RETRYABLE, Status
from worktray.model.errors import InvalidInput
from worktray.model.items import Changes
from worktray.protocol.operations.bulk import DeleteAll, ReleaseAll, RetryAll, SettleAll, UpdateAll
from worktray.protocol.operations.insights import MOST_NUMBERS, FailureCause, GetFailures
from worktray.protocol.operations.items import CountItems, Find
from worktray.server.console import edits, selection
from worktray.server.console.formats import counted
from worktray.server.console.page_request import PageRequest
from worktray.server.console.rendering import link, queue_link

_EXAMPLES = 8
_NOT_HELD = frozenset(Status) - {Status.IN_PROGRESS}


class _Action(NamedTuple):
    operation: type[RetryAll | SettleAll | ReleaseAll | UpdateAll | DeleteAll]
    statuses: frozenset[Status]
    done: str


_ACTIONS = {
    "retry": _Action(RetryAll, RETRYABLE, "Retried"),
    "settle": _Action(SettleAll, RETRYABLE, "Settled"),
    "release": _Action(ReleaseAll, frozenset({Status.POSTPONED}), "Released"),
    "edit": _Action(UpdateAll, _NOT_HELD, "Changed"),
    "delete": _Action(DeleteAll, _NOT_HELD, "Deleted"),
}


def _conditions(request: PageRequest, action: _Action) -> dict[str, object]:
    """The action's filters besides the status. Settled items are included only on request."""
    if action.operation is ReleaseAll:
        return {"postponed": "parked"}
    return {"settled": request.query.get("settled") or False} if action.statuses == RETRYABLE else {}


def _cause(request: PageRequest, queue: str) -> FailureCause | None:
    """The cause that selects the items, so that the page can say which errors it stands for."""
    if not (key := request.query.get("cause")):
        return None
    return next(
        (each for each in request.call(GetFailures(queue=queue, limit=MOST_NUMBERS)).causes if each.key == key), None
    )


def show(request: PageRequest) -> Response:
    action, queue = request.action(_ACTIONS), request.queue()
    chosen = selection.chosen(request) | {"queue": queue.id}
    matched = CountItems.parse(chosen)
    statuses = action.statuses.intersection(matched.status or Status)
    fitting = _conditions(request, action) | chosen | {"status": statuses, "all_attempts": False}
    seen = request.still_seen(request.seen_items(**fitting, safe_to_retry=action.operation is RetryAll))
    numbers = seen.numbers()
    examples = request.call(Find.parse({"queue": queue.id, "id": numbers[:_EXAMPLES], "order": "oldest"}))
    is_cut = len(numbers) == MOST_NUMBERS
    return request.page(
        f"bulk/{request.parts['action']}.html",
        seen,
        queue=queue,
        count=len(numbers),
        counts=seen.counts(),
        passed_over=0 if is_cut else max(request.call(matched) - len(numbers), 0),
        is_cut=is_cut,
        examples=examples.items,
        cause=_cause(request, queue.id),
        table=queue_link(queue, "items", **selection.given(request), pick=selection.picks(request)),
        back=link(request.query.get("back") or queue_link(queue), pick=selection.picks(request)),
    )


def carry_out(request: PageRequest) -> Response:
    action, queue, form = request.action(_ACTIONS), request.queue(), request.form
    # The engine fills `id` with those of the counted items that are unchanged.
    arguments: dict[str, object] = {"queue": queue.id, "id": [], "status": action.statuses} | _conditions(
        request, action
    )
    if action.operation is RetryAll and Status.ABANDONED in request.seen.counts():
        form.require_tick()
    if "note" in action.operation.__struct_fields__:
        arguments["note"] = form.text("note").strip() or None
    if action.operation is SettleAll:
        arguments["outcome"] = form.text("outcome")
    if action.operation is UpdateAll:
        parked = CountItems.parse({"queue": queue.id, "id": request.seen.numbers(), "postponed": "parked"})
        if not (changes := edits.changes(request, parked=request.call(parked) if form.text("not_before") else 0)):
            raise InvalidInput("Fill in at least one field.")
        arguments["changes"] = Changes.parse(changes)
    changed = request.change(action.operation.parse(arguments))
    notice = f"{action.done} {counted(changed)}."
    if left := len(request.seen.numbers()) - changed:
        needed = ", or other items wait for them" if action.operation is DeleteAll else ""
        notice += f" Left alone: {left:,} that had changed since they were counted{needed}."
    return request.redirect(request.query.get("back") or queue_link(queue), notice, warns=left > 0)
