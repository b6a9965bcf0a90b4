"""Making, configuring and deleting a queue."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import groupby

from starlette.responses import Response

from worktray.client.paging import walk
from worktray.model.calendar.holidays import missing_holidays
from worktray.model.enums import Status
from worktray.model.errors import InvalidInput, WrongStatus
from worktray.model.settings import SETTINGS, SettingChanges, Settings
from worktray.protocol.operations.applying import GetOwners
from worktray.protocol.operations.insights import CountExpired
from worktray.protocol.operations.items import Find, Scan
from worktray.protocol.operations.queues import Configure, CreateQueue, DeleteQueue, GetStats
from worktray.protocol.seen import Seen
from worktray.server.console.formats import counted, is_number
from worktray.server.console.page_request import PageRequest
from worktray.server.console.rendering import queue_link


def show_new(request: PageRequest) -> Response:
    request.require("create queues")
    return request.page("new_queue.html", settings=Settings())


def create(request: PageRequest) -> Response:
    operation = CreateQueue.parse({"queue": request.form.text("queue"), "exist_ok": False, **_changes(request)})
    return request.redirect(queue_link(request.change(operation)), "The queue is ready.")


def show(request: PageRequest) -> Response:
    queue = request.queue()
    owners = request.call(GetOwners(queue=queue.id))
    sections = groupby(SETTINGS, lambda setting: setting.section)
    return request.page("settings.html", Seen.settings_of(queue), queue=queue, sections=sections, owners=owners)


def save(request: PageRequest) -> Response:
    request.require("configure")
    operation = Configure.parse({"queue": request.parts["queue"], **_changes(request)})
    for name, owner in request.call(GetOwners(queue=operation.queue)).items():
        if operation.given([name]):  # a file took ownership after the page was opened
            raise WrongStatus(f"The setting {name} now belongs to the file {owner}. Change it there.")
    limits = operation.given(["keep_for", "time_limit"])
    if warnings := dict(_consequences(request, operation.queue, **limits)):
        request.form.require_confirmation(" ".join(warnings.values()), [limits, *warnings])
    queue = request.change(operation)
    notice = missing_holidays(queue.settings.holidays) if operation.given(["holidays"]) else ""
    return request.redirect(queue_link(queue, "settings"), f"Saved. {notice}".strip())


def _consequences(
    request: PageRequest, queue: str, keep_for: float | None = None, time_limit: float | None = None
) -> Iterator[tuple[str, str]]:
    """What new limits would do to the present items at once: each setting's name, and a warning."""
    if keep_for is not None and (doomed := request.call(CountExpired(queue=queue, keep_for=keep_for))):
        yield (
            "keep_for",
            f"This deletes {counted(doomed, 'finished item')} now, with files and history. That cannot be undone.",
        )
    if time_limit is not None:
        held = walk(request.call, Scan(queue=queue, status=[Status.IN_PROGRESS]))
        cutoff = request.clock.now - timedelta(seconds=time_limit)
        if over := sum(item.started_at is not None and item.started_at <= cutoff for item in held):
            yield "time_limit", f"This abandons {counted(over)} now, which robots have held for longer."


def _changes(request: PageRequest) -> dict[str, object]:
    edited = request.form.edited(SettingChanges.__struct_fields__, request.clock)
    return {name: _when_empty(name) if value is None else value for name, value in edited.items()}


def _when_empty(name: str) -> object:
    """An empty field resets a setting, unless its default is a number, which the page would not have shown."""
    if is_number(default := Settings()[name]):
        raise InvalidInput("this cannot be empty.", field=name)
    return default


def show_deletion(request: PageRequest) -> Response:
    request.require("configure")
    queue = request.queue()
    newest = request.call(Find(queue=queue.id, order="newest", limit=1, count_up_to=1)).items
    counts = request.call(GetStats(queue=queue.id)).counts
    return request.page(
        "delete_queue.html",
        Seen(newest_item=newest[0].number if newest else 0),
        queue=queue,
        counts={status: count for status, count in counts.items() if count},
    )


def delete(request: PageRequest) -> Response:
    queue = request.queue()
    if request.form.text("name").split() != queue.name.split():
        raise InvalidInput("that is not the queue's name, so nothing was deleted.", field="name")
    request.change(DeleteQueue.parse({"queue": queue.id, "force": True}))
    return request.redirect("", f"Deleted the queue {queue.name}.")
