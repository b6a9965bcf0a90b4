"""Making, configuring and deleting a queue."""

from starlette.responses import Response

from worktray.model.errors import InvalidInput
from worktray.model.operations.queues import Configure, CreateQueue, DeleteQueue, GetStats
from worktray.model.settings import SettingChanges, Settings
from worktray.server.console.forms import Form
from worktray.server.console.page_request import PageRequest
from worktray.server.console.rendering import queue_link


def show_new(request: PageRequest) -> Response:
    request.require("configure")
    return request.page("new_queue.html", settings=Settings())


def create(request: PageRequest) -> Response:
    operation = CreateQueue.parse({"queue": request.form.text("queue"), "exist_ok": False, **_changes(request.form)})
    return request.redirect(queue_link(request.change(operation)), "The queue is ready.")


def show(request: PageRequest) -> Response:
    queue = request.queue()
    return request.page("settings.html", queue=queue, settings=queue.settings)


def save(request: PageRequest) -> Response:
    queue = request.change(Configure.parse({"queue": request.parts["queue"], **_changes(request.form)}))
    return request.redirect(queue_link(queue, "settings"), "Saved.")


def _changes(form: Form) -> dict[str, object]:
    return {name: _setting(form, name) for name in filter(form.is_edited, SettingChanges.__struct_fields__)}


def _setting(form: Form, name: str) -> object:
    if name == "retry_on":
        return form.texts(name)
    if name.endswith("_schema"):
        return form.json(name, name)
    return form.text(name).strip() or Settings()[name]


def show_deletion(request: PageRequest) -> Response:
    request.require("configure")
    queue = request.queue()
    counts = request.call(GetStats.parse({"queue": queue.id})).counts
    return request.page("delete_queue.html", queue=queue, counts={status: n for status, n in counts.items() if n})


def delete(request: PageRequest) -> Response:
    queue = request.queue()
    if request.form.text("name").split() != queue.name.split():
        raise InvalidInput("That is not the queue's name, so nothing was deleted.")
    request.change(DeleteQueue.parse({"queue": queue.id, "force": True}))
    return request.redirect("", f"Deleted the queue {queue.name}.")
