"""When a queue hands out work, and the schedules that add its items."""

from starlette.responses import Response

from worktray.model.errors import WrongStatus
from worktray.model.schedules import Schedule, no_such_schedule
from worktray.model.settings import QueueData
from worktray.protocol.operations.queues import Explain
from worktray.protocol.operations.schedules import ListSchedules, SetSchedule, Unschedule
from worktray.protocol.seen import Seen
from worktray.server.console.page_request import PageRequest
from worktray.server.console.rendering import queue_link

_IN_THE_FORM = ("cron", "time_zone", "holidays", "missed", "overlap", "payload")
_SHOWN = 200


def show(request: PageRequest) -> Response:
    queue = request.queue()
    schedules = request.call(ListSchedules(queue=queue.id))
    reasons = request.call(Explain(queue=queue.id)).reasons
    return request.page(
        "schedules.html",
        queue=queue,
        schedules=schedules[:_SHOWN],
        not_shown=len(schedules[_SHOWN:]),
        waits=[reason for reason in reasons if reason.cause in ("paused", "closed", "rate_limited")],
    )


def _to_change(request: PageRequest, queue: QueueData) -> Schedule | None:
    """The schedule in the address, or None for a new one."""
    request.require("schedule")
    if "name" not in request.query:
        return None
    schedules = {each.name: each for each in request.call(ListSchedules(queue=queue.id))}
    if (name := request.query["name"]) not in schedules:
        raise no_such_schedule(queue.name, name, schedules)
    if owner := schedules[name].owner:
        raise WrongStatus(f"This schedule belongs to the file {owner}. Change it there.")
    return schedules[name]


def show_form(request: PageRequest) -> Response:
    queue = request.queue()
    schedule = _to_change(request, queue)
    return request.page("schedule.html", Seen.schedule_of(schedule), queue=queue, schedule=schedule)


def save(request: PageRequest) -> Response:
    queue = request.queue()
    if old := _to_change(request, queue):
        if old.has_hidden_fields:
            raise WrongStatus("Its items get a secret or files, which this form would drop. Use the command line.")
        kept = {"schedule": old.name, **old.fields, **{name: getattr(old, name) for name in _IN_THE_FORM}}
    else:
        kept = {name: request.form.text(name) for name in ("schedule", "cron", "time_zone")}
    edited = request.form.edited(_IN_THE_FORM, request.clock)
    saved = request.change(SetSchedule.parse({"queue": queue.id, **kept, **edited}))
    return request.redirect(queue_link(queue, "schedules"), f"Saved. {saved.description}.")


def show_removal(request: PageRequest) -> Response:
    queue = request.queue()
    if (schedule := _to_change(request, queue)) is None:
        return request.redirect(queue_link(queue, "schedules"))
    return request.page("remove_schedule.html", Seen.schedule_of(schedule), queue=queue, schedule=schedule)


def remove(request: PageRequest) -> Response:
    queue = request.queue()
    _to_change(request, queue)
    request.change(Unschedule.parse({"queue": queue.id, "schedule": request.query.get("name")}))
    return request.redirect(queue_link(queue, "schedules"), "Removed the schedule.")
