"""The tokens that give access to the server."""

from starlette.responses import Response

from worktray.model.access import Caller, NewToken, TokenInfo
from worktray.model.errors import InvalidInput
from worktray.protocol.operations.tokens import CreateToken, ListPeople, ListTokens, RevokeToken, UpdateToken
from worktray.server.console import abilities
from worktray.server.console.forms import Form
from worktray.server.console.page_request import PageRequest

_CHANGEABLE = ("person", "expires")


def show(request: PageRequest, made: NewToken | None = None) -> Response:
    tokens = sorted(request.call(ListTokens()), key=lambda token: token.revoked_at is not None)
    queues = {name: name for name in request.queues()}
    return request.page("tokens.html", tokens=tokens, queues=queues, made=made, people=_people(request), token=None)


def _people(request: PageRequest) -> dict[str, str]:
    return {person.email or person.subject: person.name for person in request.call(ListPeople())}


def rights_in(form: Form) -> dict[str, object]:
    """The inputs of `parts/rights.html`, as an operation's arguments."""
    return {"role": form.text("role"), "queues": form.texts("queues") or None, "groups": form.words("groups")}


def create(request: PageRequest) -> Response:
    form = request.form
    # The same form gives the same token, so sending it again makes no second one.
    token = request.author().new_token(form.digest(request.here))
    given = {"name": form.text("name"), "token": token} | form.edited(_CHANGEABLE, request.clock)
    earlier = {each.id for each in request.call(ListTokens())}
    made = request.call(CreateToken.parse(given | rights_in(form)))
    if made.id in earlier:
        notice = f"The token of {made.name} was shown once. If nobody copied it, revoke it and make another."
        return request.redirect("tokens", notice)
    request.form = Form()
    return show(request, made)


def _token(request: PageRequest) -> tuple[TokenInfo, bool]:
    """The token in the address, and whether it is the only one left that can manage tokens."""
    tokens = request.call(ListTokens())
    managers = [each for each in tokens if not each.revoked_at and abilities.has(Caller("", each), "manage tokens")]
    for token in tokens:
        if token.id == request.parts["id"]:
            return token, managers == [token]
    raise InvalidInput("There is no such token.")


def show_change(request: PageRequest) -> Response:
    return request.page("change_token.html", token=_token(request)[0], people=_people(request))


def change(request: PageRequest) -> Response:
    changes = request.form.edited(_CHANGEABLE, request.clock)
    token = request.change(UpdateToken.parse({"name": request.parts["id"]} | changes))
    return request.redirect("tokens", f"Saved {token.name}.")


def show_revocation(request: PageRequest) -> Response:
    token, is_last_admin = _token(request)
    return request.page("revoke_token.html", token=token, is_last_admin=is_last_admin)


def revoke(request: PageRequest) -> Response:
    token, is_last_admin = _token(request)
    if is_last_admin and not request.form.text("checked"):
        raise InvalidInput("This is the last admin token, so nothing was done. Tick the box if you mean it.")
    request.change(RevokeToken.parse({"name": token.id}))
    return request.redirect("tokens", f"Revoked {token.name}.")
