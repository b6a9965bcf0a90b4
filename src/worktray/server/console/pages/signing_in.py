"""Signing in with a token, and out."""

from secrets import token_hex

from anyio import from_thread
from starlette.responses import Response

from worktray.model.errors import InvalidInput
from worktray.server.api.problems import NotAuthenticated
from worktray.server.console import cookies, session
from worktray.server.console.page_request import PageRequest


def show(request: PageRequest) -> Response:
    request.cookie = request.cookie or token_hex(16)
    response = request.page("sign_in.html")
    cookies.write(request.http, response, cookies.VISITOR, request.cookie)
    return response


def sign_in(request: PageRequest) -> Response:
    token = request.form.text("token").strip()
    try:
        cookie = from_thread.run(session.start, request.dispatch, token, request.form.text("key"))
    except NotAuthenticated:
        raise InvalidInput("This token is not known here, or has been revoked.") from None
    response = request.redirect(request.query.get("next", ""))
    cookies.write(request.http, response, cookies.SESSION, cookie)
    return response


def go_home(request: PageRequest) -> Response:
    return request.redirect("")


def sign_out(request: PageRequest) -> Response:
    from_thread.run(session.end, request.dispatch, request.cookie)
    response = request.redirect("sign-in", "You have signed out.")
    cookies.write(request.http, response, cookies.SESSION, "")
    return response
