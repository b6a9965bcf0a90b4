"""One item: all about it, and what a person can do with it."""

from collections.abc import Callable
from itertools import groupby
from operator import attrgetter
from urllib.parse import quote

from starlette.responses import Response

from worktray.model.enums import Status
from worktray.model.errors import WrongStatus
from worktray.model.items import ItemData
from worktray.model.operations.items import GetHistory, GetItem, ListFiles, ReadFile, Retry, Update, parse_outcome
from worktray.model.operations.work import Fail, Release, Succeed
from worktray.server.console import edits
from worktray.server.console.page_request import PageRequest


def _item(request: PageRequest) -> ItemData:
    return request.call(GetItem.parse({"id": request.parts["id"]}))


def show(request: PageRequest) -> Response:
    item = _item(request)
    history = sorted(request.call(GetHistory.parse({"id": item.id})), key=attrgetter("attempt"))
    return request.page(
        "item.html",
        item=item,
        queue=request.queue(item.queue),
        files=request.call(ListFiles.parse({"id": item.id})),
        attempts=[(attempt, list(events)) for attempt, events in groupby(history, attrgetter("attempt"))],
    )


def download(request: PageRequest) -> Response:
    """Whatever the file holds, the browser saves it and never shows it."""
    operation = ReadFile.parse({"id": request.parts["id"], "name": request.query.get("name", "")})
    disposition = f"attachment; filename*=UTF-8''{quote(operation.name, safe='')}"
    return Response(request.call(operation), 200, {"Content-Disposition": disposition}, "application/octet-stream")


def show_action(request: PageRequest) -> Response:
    request.action(_ACTIONS)
    item = _item(request)
    return request.page(
        f"item/{request.parts['action']}.html",
        item=item,
        queue=request.queue(item.queue),
        members=[] if "whole" in request.query else edits.members(item.payload),
        standing=_standing(item),
        may_be_done=_may_be_done(item),
    )


def carry_out(request: PageRequest) -> Response:
    (act, notice), item = request.action(_ACTIONS), _item(request)
    # Force would take the item from a robot that got it while the form was open.
    if request.form.text("standing") != _standing(item):
        raise WrongStatus("The item has changed since this form was opened, so nothing was done. Look at it again.")
    changed = act(request, item, {"id": item.id, "note": request.form.text("note").strip() or None})
    return request.redirect(f"items/{changed.number}", notice)


def _standing(item: ItemData) -> str:
    return f"{item.status} {item.started_at}"


def _may_be_done(item: ItemData) -> bool:
    return item.status in (Status.IN_PROGRESS, Status.ABANDONED)


def _retry(request: PageRequest, item: ItemData, arguments: dict[str, object]) -> ItemData:
    if _may_be_done(item):
        request.form.require_tick()
    return request.change(Retry.parse(arguments | edits.changes(request, item.payload)))


def _edit(request: PageRequest, item: ItemData, arguments: dict[str, object]) -> ItemData:
    return request.change(Update.parse(arguments | edits.changes(request, item.payload)))


def _release(request: PageRequest, item: ItemData, arguments: dict[str, object]) -> ItemData:
    if _may_be_done(item):
        request.form.require_tick()
    return request.change(Release.parse(arguments | {"force": not item.parked}))


def _settle(request: PageRequest, item: ItemData, arguments: dict[str, object]) -> ItemData:
    outcome = parse_outcome(request.form.text("outcome"))
    if outcome == Status.SUCCESS:
        return request.change(Succeed.parse(arguments | {"force": True}))
    failure = {"error": item.error or "Settled by a person.", "business": outcome == Status.FAILED_BUSINESS}
    return request.change(Fail.parse(arguments | failure | {"force": True}))


_ACTIONS: dict[str, tuple[Callable[[PageRequest, ItemData, dict[str, object]], ItemData], str]] = {
    "retry": (_retry, "Retried. This is the new attempt."),
    "edit": (_edit, "Saved."),
    "release": (_release, "Released. The next robot can take it."),
    "settle": (_settle, "Settled."),
}
