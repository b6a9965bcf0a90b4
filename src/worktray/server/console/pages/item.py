"""An item's page, and its actions."""

from collections.abc import Callable
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from starlette.responses import Response

from worktray.model.enums import RETRYABLE, WAITING, Status
from worktray.model.items import ItemData
from worktray.protocol.operations.attachments import ListFiles, ReadFile
from worktray.protocol.operations.base import Operation
from worktray.protocol.operations.bulk import parse_outcome
from worktray.protocol.operations.items import Cancel, GetHistory, Retry, Update
from worktray.protocol.operations.work import Abandon, Fail, Release, Succeed
from worktray.server.console import attached_files, edits, sequences
from worktray.server.console.page_request import PageRequest
from worktray.server.console.pages import evidence


def show(request: PageRequest) -> Response:
    item = request.item()
    if request.caller.in_queue(item.queue).is_approver:
        return request.redirect(f"approvals/{item.number}")
    history = sorted(request.call(GetHistory.parse({"id": item.id})), key=attrgetter("attempt"))
    return request.page(
        "item.html",
        item=item,
        queue=request.queue(item.queue),
        actions=[name for name, action in _ACTIONS.items() if action.applies_to(item) and request.may(name)],
        files=request.call(ListFiles.parse({"id": item.id})),
        evidence=evidence.of_attempts(request, item),
        attempts=[(attempt, list(events)) for attempt, events in groupby(history, attrgetter("attempt"))],
        **sequences.around(request, item),
    )


def download(request: PageRequest) -> Response:
    operation = ReadFile.parse({"id": request.parts["id"], "name": request.query.get("name", "")})
    return attached_files.send(operation.name, request.call(operation), to_view="view" in request.query)


def show_action(request: PageRequest, typed_payload: object = None) -> Response:
    action, item = request.action(_ACTIONS), request.item()
    seen = request.still_seen(request.seen_items(queue=item.queue, id=item.id, all_attempts=True))
    item = request.item()  # again, so that the form shows nothing older than `seen`
    is_whole = typed_payload or "payload" in request.form.fields
    return request.page(
        f"item/{request.parts['action']}.html" if action.applies_to(item) else "item/moved_on.html",
        seen,
        item=item,
        queue=request.queue(item.queue),
        members=[] if is_whole else edits.members(item.payload),
        typed_payload=typed_payload,
        may_be_done=not _MAY_BE_DONE.isdisjoint(seen.counts()),
        **sequences.around(request, item),
    )


def carry_out(request: PageRequest) -> Response:
    action, item, form = request.action(_ACTIONS), request.item(), request.form
    if form.text("as_json"):
        return show_action(request, edits.corrected_payload(form, item.payload))
    asks_about_steps = action.operation is _retry and item.open_steps
    if action.runs_again and not asks_about_steps and not _MAY_BE_DONE.isdisjoint(request.seen.counts()):
        form.require_tick()
    arguments: dict[str, object] = {"id": item.id, "note": form.text("note").strip() or None}
    changed = request.change(action.operation(request, item, arguments))
    return request.redirect(f"items/{changed.number}", action.done)


def _retry(request: PageRequest, item: ItemData, arguments: dict[str, object]) -> Retry:
    changes = edits.changes(request, item.payload)
    redo = edits.finished_steps_to_redo(request.form, item, "payload" in changes)
    not_done, done = edits.findings_on_open_steps(
        request.form, item, bool(redo) or "payload" in changes or "name" in changes
    )
    return Retry.parse(arguments | changes | {"redo": redo + not_done, "done": done})


def _edit(request: PageRequest, item: ItemData, arguments: dict[str, object]) -> Update:
    changes = edits.changes(request, item.payload, parked=item.parked)
    return Update.parse(
        arguments | changes | {"redo": edits.finished_steps_to_redo(request.form, item, "payload" in changes)}
    )


def _release(request: PageRequest, item: ItemData, arguments: dict[str, object]) -> Release:
    return Release.parse(arguments | {"force": not item.parked})


def _abandon(request: PageRequest, item: ItemData, arguments: dict[str, object]) -> Abandon:
    return Abandon.parse(arguments | {"error": "A person found that its robot had stopped.", "force": True})


def _cancel(request: PageRequest, item: ItemData, arguments: dict[str, object]) -> Cancel:
    return Cancel.parse(arguments)


def _settle(request: PageRequest, item: ItemData, arguments: dict[str, object]) -> Succeed | Fail:
    outcome = parse_outcome(request.form.text("outcome"))
    if outcome == Status.SUCCESS:
        return Succeed.parse(arguments | {"force": True})
    failure = {"error": item.error or "Settled by a person.", "business": outcome == Status.FAILED_BUSINESS}
    return Fail.parse(arguments | failure | {"force": True})


class _Action(NamedTuple):
    operation: Callable[[PageRequest, ItemData, dict[str, object]], Operation[ItemData]]
    statuses: frozenset[Status]
    done: str
    runs_again: bool = False
    """Whether the action hands the item to a robot again."""
    suits: Callable[[ItemData], bool] = lambda _: True

    def applies_to(self, item: ItemData) -> bool:
        return item.status in self.statuses and not item.retried_as and self.suits(item)


def _is_in_a_step(item: ItemData) -> bool:
    """Such an item cannot be released. It is abandoned, and then its retry asks whether the step was done."""
    return bool(item.open_steps) and not item.parked


_MAY_BE_DONE = frozenset({Status.IN_PROGRESS, Status.ABANDONED})
_RELEASABLE = frozenset({Status.IN_PROGRESS, Status.POSTPONED})
_ACTIONS = {
    "retry": _Action(_retry, RETRYABLE, "Retried. This is the new attempt.", runs_again=True),
    "release": _Action(_release, _RELEASABLE, "Released.", runs_again=True, suits=lambda item: not _is_in_a_step(item)),
    "abandon": _Action(_abandon, _RELEASABLE, "Abandoned. Now retry or settle it.", suits=_is_in_a_step),
    "settle": _Action(_settle, frozenset(Status) - {Status.SUCCESS}, "Settled."),
    "cancel": _Action(_cancel, WAITING, "Cancelled.", suits=lambda item: not item.open_steps),
    "edit": _Action(_edit, frozenset(Status) - {Status.IN_PROGRESS}, "Saved."),
}
