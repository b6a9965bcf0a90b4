"""The subscriptions to events, with their delivery status."""

from starlette.responses import Response

from worktray.model.errors import InvalidInput, WrongStatus
from worktray.model.notifications import DEFAULT_EVENTS, Subscription
from worktray.protocol.operations.queues import ListQueues
from worktray.protocol.operations.subscriptions import ListSubscriptions, Resend, SendTest, Subscribe, Unsubscribe
from worktray.server.console.formats import counted
from worktray.server.console.forms import Form
from worktray.server.console.page_request import PageRequest


def show(request: PageRequest, made: Subscription | None = None) -> Response:
    return request.page(
        "subscriptions.html",
        subscriptions=request.call(ListSubscriptions()),
        queues={queue.name: queue.name for queue in request.call(ListQueues())},
        default_events=DEFAULT_EVENTS,
        made=made,
    )


def submit(request: PageRequest) -> Response:
    if name := request.form.text("test"):
        request.change(SendTest.parse({"name": name}))
        return request.redirect("subscriptions", f"A test is on its way to {name}.")
    if name := request.form.text("resend"):
        count = request.change(Resend.parse({"name": name}))
        return request.redirect("subscriptions", f"{counted(count, 'event')} will be sent again.")
    return _create(request)


def _create(request: PageRequest) -> Response:
    form = request.form
    given = {
        "name": form.text("name"),
        "to": form.text("to"),
        "on": form.texts("on"),
        "queues": form.texts("queues") or None,
    }
    made = request.call(Subscribe.parse(given | {"replace": False}))
    if not made.secret:
        return request.redirect("subscriptions", f"Subscribed {made.name}. Send it a test.")
    request.form = Form()
    return show(request, made)


def _to_remove(request: PageRequest) -> Subscription:
    for found in request.call(ListSubscriptions()):
        if found.name == request.query.get("name"):
            if found.owner:
                raise WrongStatus(f"This subscription belongs to the file {found.owner}. Remove it there.")
            return found
    raise InvalidInput("There is no such subscription.")


def show_removal(request: PageRequest) -> Response:
    return request.page("remove_subscription.html", subscription=_to_remove(request))


def remove(request: PageRequest) -> Response:
    request.change(Unsubscribe(name=_to_remove(request).name))
    return request.redirect("subscriptions", "Removed the subscription.")
