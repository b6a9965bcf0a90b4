"""The subscriptions to events, with their delivery status."""

from starlette.responses import Response

from worktray.model.errors import InvalidInput, WrongStatus
from worktray.model.notifications import DEFAULT_EVENTS, Subscription
from worktray.protocol.operations.subscriptions import (
    EditSubscription,
    ListSubscriptions,
    Resend,
    SendTest,
    Subscribe,
    Unsubscribe,
    new_signing_secret,
)
from worktray.server.console.formats import counted
from worktray.server.console.forms import Form
from worktray.server.console.page_request import PageRequest


def show(request: PageRequest, made: Subscription | None = None) -> Response:
    return request.page(
        "subscriptions.html",
        subscriptions=request.call(ListSubscriptions()),
        queues=_queue_names(request),
        default_events=DEFAULT_EVENTS,
        made=made,
        subscription=None,
    )


def _queue_names(request: PageRequest) -> dict[str, str]:
    return {name: name for name in request.queues()}


def _spare_secret(request: PageRequest) -> str:
    """The same form gives the same secret, so that the answer to a second click shows it too."""
    signature = request.author().sign(b"signing secret", request.form.digest(request.here).encode())
    return new_signing_secret(bytes.fromhex(signature))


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
        "of": form.words("of") or None,
    }
    made = request.call(Subscribe.parse(given | {"replace": False, "spare_secret": _spare_secret(request)}))
    if not made.secret:
        return request.redirect("subscriptions", f"Subscribed {made.name}. Send it a test.")
    request.form = Form()
    return show(request, made)


def _to_change(request: PageRequest) -> Subscription:
    for found in request.call(ListSubscriptions()):
        if found.name == request.query.get("name"):
            if found.owner:
                raise WrongStatus(f"This subscription belongs to the file {found.owner}. Change it there.")
            return found
    raise InvalidInput("There is no such subscription.")


def show_edit(request: PageRequest, saved: Subscription | None = None) -> Response:
    subscription = saved or _to_change(request)
    return request.page("edit_subscription.html", subscription=subscription, queues=_queue_names(request))


def edit(request: PageRequest) -> Response:
    given = request.form.edited(("to", "on", "queues"), request.clock)
    if given.get("queues") == []:
        given["queues"] = None
    if request.form.is_edited("of"):
        given["of"] = request.form.words("of") or None
    given |= {"new_secret": bool(request.form.text("new_secret")), "spare_secret": _spare_secret(request)}
    saved = request.call(EditSubscription.parse({"name": _to_change(request).name, **given}))
    return show_edit(request, saved) if saved.secret else request.redirect("subscriptions", f"Saved {saved.name}.")


def show_removal(request: PageRequest) -> Response:
    return request.page("remove_subscription.html", subscription=_to_change(request))


def remove(request: PageRequest) -> Response:
    request.change(Unsubscribe(name=_to_change(request).name))
    return request.redirect("subscriptions", "Removed the subscription.")
