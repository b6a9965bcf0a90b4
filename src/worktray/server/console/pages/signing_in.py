"""Signing in with a token, and out."""

from secrets import token_hex

from anyio import from_thread
from starlette.responses import Response

from worktray.model.errors import InvalidInput, NotAllowed
from worktray.server.api.problems import NotAuthenticated
from worktray.server.console import cookies, session
from worktray.server.console.page_request import PageRequest

_SESSION_ENDED = "Your session has ended, so nothing was done. Sign in, and you get your form back as you filled it in."


def show(request: PageRequest) -> Response:
    request.cookie = request.cookie or token_hex(16)
    # A form whose session had ended is sent on to this page. It is kept as a draft, and sent back after signing in.
    draft = request.form.text("draft")
    if request.form.text("seen"):
        draft, request.error = request.form.to_draft(), NotAllowed(_SESSION_ENDED)
    response = request.page("sign_in.html", draft=draft)
    cookies.write(request.http, response, cookies.VISITOR, request.cookie)
    return response


def sign_in(request: PageRequest) -> Response:
    token = request.form.text("token").strip()
    try:
        cookie = from_thread.run(session.start, request.dispatch, token, request.form.text("key"))
    except NotAuthenticated:
        raise InvalidInput("This token is not known here, or has been revoked.") from None
    response = request.redirect(request.query.get("next", ""), with_form=bool(request.form.text("draft")))
    cookies.write(request.http, response, cookies.session_name(request.http), cookie)
    return response


def go_home(request: PageRequest) -> Response:
    if request.error:  # show it, or the person would think that they had signed out
        raise request.error
    return request.redirect("")


def sign_out(request: PageRequest) -> Response:
    from_thread.run(session.end, request.dispatch, request.cookie)
    response = request.redirect("sign-in", "You have signed out.")
    cookies.write(request.http, response, cookies.session_name(request.http), "")
    return response
