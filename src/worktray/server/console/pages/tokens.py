"""The tokens that give access to the server."""

from starlette.responses import Response

from worktray.model.access import NewToken
from worktray.model.errors import InvalidInput
from worktray.model.operations.queues import ListQueues
from worktray.model.operations.tokens import CreateToken, ListTokens, RevokeToken
from worktray.server.console.forms import Form
from worktray.server.console.page_request import PageRequest


def show(request: PageRequest, made: NewToken | None = None) -> Response:
    tokens = sorted(request.call(ListTokens()), key=lambda token: token.revoked_at is not None)
    queues = {queue.name: queue.name for queue in request.call(ListQueues())}
    return request.page("tokens.html", tokens=tokens, queues=queues, made=made)


def create(request: PageRequest) -> Response:
    form = request.form
    # The same form gives the same token, so a double click does not hide the one that was made.
    token = request.author().new_token(form.digest(request.here))
    given = {"name": form.text("name"), "role": form.text("role"), "queues": form.texts("queues") or None}
    made = request.call(CreateToken.parse(given | {"token": token}))
    request.form = Form()
    return show(request, made)


def show_revocation(request: PageRequest) -> Response:
    for token in request.call(ListTokens()):
        if token.id == request.parts["id"]:
            return request.page("revoke_token.html", token=token)
    raise InvalidInput("There is no such token.")


def revoke(request: PageRequest) -> Response:
    token = request.change(RevokeToken.parse({"name": request.parts["id"]}))
    return request.redirect("tokens", f"Revoked {token.name}.")
