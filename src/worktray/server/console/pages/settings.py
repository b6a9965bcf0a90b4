"""Making, configuring and deleting a queue."""

from starlette.responses import Response

from worktray.model.errors import InvalidInput
from worktray.model.operations.queues import Configure, CreateQueue, DeleteQueue, GetStats
from worktray.model.settings import SettingChanges, Settings
from worktray.server.console.forms import Form
from worktray.server.console.page_request import Visit
from worktray.server.console.rendering import queue_link


def show_new(visit: Visit) -> Response:
    visit.require("configure")
    return visit.page("new_queue.html", settings=Settings())


def create(visit: Visit) -> Response:
    operation = CreateQueue.parse({"queue": visit.form.text("queue"), "exist_ok": False, **_changes(visit.form)})
    return visit.redirect(queue_link(visit.change(operation)), "The queue is ready.")


def show(visit: Visit) -> Response:
    queue = visit.queue()
    return visit.page("settings.html", queue=queue, settings=queue.settings)


def save(visit: Visit) -> Response:
    queue = visit.change(Configure.parse({"queue": visit.parts["queue"], **_changes(visit.form)}))
    return visit.redirect(queue_link(queue, "settings"), "Saved.")


def _changes(form: Form) -> dict[str, object]:
    return {name: _setting(form, name) for name in filter(form.is_edited, SettingChanges.__struct_fields__)}


def _setting(form: Form, name: str) -> object:
    if name == "retry_on":
        return form.texts(name)
    if name.endswith("_schema"):
        return form.json(name, name)
    return form.text(name).strip() or Settings()[name]


def show_deletion(visit: Visit) -> Response:
    visit.require("configure")
    queue = visit.queue()
    counts = visit.call(GetStats.parse({"queue": queue.id})).counts
    return visit.page("delete_queue.html", queue=queue, counts={status: n for status, n in counts.items() if n})


def delete(visit: Visit) -> Response:
    queue = visit.queue()
    if visit.form.text("name").split() != queue.name.split():
        raise InvalidInput("That is not the queue's name, so nothing was deleted.")
    visit.change(DeleteQueue.parse({"queue": queue.id, "force": True}))
    return visit.redirect("", f"Deleted the queue {queue.name}.")
