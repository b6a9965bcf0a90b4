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
from worktray.server.console.page_request import Visit


def _item(visit: Visit) -> ItemData:
    return visit.call(GetItem.parse({"id": visit.parts["id"]}))


def show(visit: Visit) -> Response:
    item = _item(visit)
    history = sorted(visit.call(GetHistory.parse({"id": item.id})), key=attrgetter("attempt"))
    return visit.page(
        "item.html",
        item=item,
        queue=visit.queue(item.queue),
        files=visit.call(ListFiles.parse({"id": item.id})),
        attempts=[(attempt, list(events)) for attempt, events in groupby(history, attrgetter("attempt"))],
    )


def download(visit: Visit) -> Response:
    """Whatever the file holds, the browser saves it and never shows it."""
    operation = ReadFile.parse({"id": visit.parts["id"], "name": visit.query.get("name", "")})
    disposition = f"attachment; filename*=UTF-8''{quote(operation.name, safe='')}"
    return Response(visit.call(operation), 200, {"Content-Disposition": disposition}, "application/octet-stream")


def show_action(visit: Visit) -> Response:
    visit.action(_ACTIONS)
    item = _item(visit)
    return visit.page(
        f"item/{visit.parts['action']}.html",
        item=item,
        queue=visit.queue(item.queue),
        members=[] if "whole" in visit.query else edits.members(item.payload),
        standing=_standing(item),
        may_be_done=_may_be_done(item),
    )


def carry_out(visit: Visit) -> Response:
    (act, notice), item = visit.action(_ACTIONS), _item(visit)
    # Force would take the item from a robot that got it while the form was open.
    if visit.form.text("standing") != _standing(item):
        raise WrongStatus("The item has changed since this form was opened, so nothing was done. Look at it again.")
    changed = act(visit, item, {"id": item.id, "note": visit.form.text("note").strip() or None})
    return visit.redirect(f"items/{changed.number}", notice)


def _standing(item: ItemData) -> str:
    return f"{item.status} {item.started_at}"


def _may_be_done(item: ItemData) -> bool:
    return item.status in (Status.IN_PROGRESS, Status.ABANDONED)


def _retry(visit: Visit, item: ItemData, arguments: dict[str, object]) -> ItemData:
    if _may_be_done(item):
        visit.form.require_tick()
    return visit.change(Retry.parse(arguments | edits.changes(visit, item.payload)))


def _edit(visit: Visit, item: ItemData, arguments: dict[str, object]) -> ItemData:
    return visit.change(Update.parse(arguments | edits.changes(visit, item.payload)))


def _release(visit: Visit, item: ItemData, arguments: dict[str, object]) -> ItemData:
    if _may_be_done(item):
        visit.form.require_tick()
    return visit.change(Release.parse(arguments | {"force": not item.parked}))


def _settle(visit: Visit, item: ItemData, arguments: dict[str, object]) -> ItemData:
    outcome = parse_outcome(visit.form.text("outcome"))
    if outcome == Status.SUCCESS:
        return visit.change(Succeed.parse(arguments | {"force": True}))
    failure = {"error": item.error or "Settled by a person.", "business": outcome == Status.FAILED_BUSINESS}
    return visit.change(Fail.parse(arguments | failure | {"force": True}))


_ACTIONS: dict[str, tuple[Callable[[Visit, ItemData, dict[str, object]], ItemData], str]] = {
    "retry": (_retry, "Retried. This is the new attempt."),
    "edit": (_edit, "Saved."),
    "release": (_release, "Released. The next robot can take it."),
    "settle": (_settle, "Settled."),
}
