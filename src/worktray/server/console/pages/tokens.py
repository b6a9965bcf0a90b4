"""The tokens that give access to the server."""

from starlette.responses import Response

from worktray.model.access import NewToken
from worktray.model.errors import InvalidInput
from worktray.model.operations.queues import ListQueues
from worktray.model.operations.tokens import CreateToken, ListTokens, RevokeToken
from worktray.server.console.forms import Form
from worktray.server.console.page_request import Visit


def show(visit: Visit, made: NewToken | None = None) -> Response:
    tokens = sorted(visit.call(ListTokens()), key=lambda token: token.revoked_at is not None)
    queues = {queue.name: queue.name for queue in visit.call(ListQueues())}
    return visit.page("tokens.html", tokens=tokens, queues=queues, made=made)


def create(visit: Visit) -> Response:
    form = visit.form
    # The same form gives the same token, so a double click does not hide the one that was made.
    token = visit.author().new_token(form.digest(visit.here))
    given = {"name": form.text("name"), "role": form.text("role"), "queues": form.texts("queues") or None}
    made = visit.call(CreateToken.parse(given | {"token": token}))
    visit.form = Form()
    return show(visit, made)


def show_revocation(visit: Visit) -> Response:
    for token in visit.call(ListTokens()):
        if token.id == visit.parts["id"]:
            return visit.page("revoke_token.html", token=token)
    raise InvalidInput("There is no such token.")


def revoke(visit: Visit) -> Response:
    token = visit.change(RevokeToken.parse({"name": visit.parts["id"]}))
    return visit.redirect("tokens", f"Revoked {token.name}.")
