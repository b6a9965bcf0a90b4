"""Signing in with a token, and out."""

from secrets import token_hex

from anyio import from_thread
from starlette.responses import Response

from worktray.model.errors import InvalidInput
from worktray.server.api.problems import NotAuthenticated
from worktray.server.console import cookies, session
from worktray.server.console.page_request import Visit


def show(visit: Visit) -> Response:
    visit.cookie = visit.cookie or token_hex(16)
    response = visit.page("sign_in.html")
    cookies.write(visit.request, response, cookies.VISITOR, visit.cookie)
    return response


def sign_in(visit: Visit) -> Response:
    token = visit.form.text("token").strip()
    try:
        cookie = from_thread.run(session.start, visit.dispatch, token, visit.form.text("key"))
    except NotAuthenticated:
        raise InvalidInput("This token is not known here, or has been revoked.") from None
    response = visit.redirect(visit.query.get("next", ""))
    cookies.write(visit.request, response, cookies.SESSION, cookie)
    return response


def go_home(visit: Visit) -> Response:
    return visit.redirect("")


def sign_out(visit: Visit) -> Response:
    from_thread.run(session.end, visit.dispatch, visit.cookie)
    response = visit.redirect("sign-in", "You have signed out.")
    cookies.write(visit.request, response, cookies.SESSION, "")
    return response
