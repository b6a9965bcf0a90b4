"""Signing in with a token, and out."""

from secrets import token_hex

from anyio import from_thread
from starlette.responses import Response

from worktray.model.errors import InvalidInput, NotAllowed
from worktray.server.api.problems import NotAuthenticated
from worktray.server.console import cookies
from worktray.server.console.page_request import PageRequest

_SESSION_ENDED = "Your session has ended, so nothing was done. Sign in, and you get your form back as you filled it in."


def show(request: PageRequest) -> Response:
    # A form whose session had ended is sent on to this page. It is kept as a draft, and sent back after signing in.
    draft, quietly = request.form.text("draft"), "again" in request.query and request.sessions.provider is not None
    if request.form.text("seen"):
        draft, request.error = request.form.to_draft(), None if quietly else NotAllowed(_SESSION_ENDED)
    return sign_in_page(request, request.query.get("next", ""), draft, quietly)


def sign_in_page(request: PageRequest, next: str, draft: str, quietly: bool = False) -> Response:
    """With `quietly`, the page goes on to the provider by itself."""
    request.cookie = request.cookie or token_hex(16)
    response = request.page("sign_in.html", next=next, draft=draft, quietly=quietly)
    cookies.write(request.http, response, cookies.VISITOR, request.cookie)
    return response


def sign_in(request: PageRequest) -> Response:
    token = request.form.text("token").strip()
    try:
        cookie = from_thread.run(request.sessions.start, token, request.form.text("key"))
    except NotAuthenticated:
        raise InvalidInput("This token is not known here, has expired, or has been revoked.") from None
    response = request.redirect(request.query.get("next", ""), with_form=bool(request.form.text("draft")))
    cookies.write(request.http, response, cookies.session_name(request.http), cookie)
    return response


def go_home(request: PageRequest) -> Response:
    if request.error:  # show it, or the person would think that they had signed out
        raise request.error
    return request.redirect("")


def sign_out(request: PageRequest) -> Response:
    from_thread.run(request.sessions.end, request.cookie)
    response = request.redirect("sign-in", "You have signed out.")
    cookies.write(request.http, response, cookies.session_name(request.http), "")
    return response
