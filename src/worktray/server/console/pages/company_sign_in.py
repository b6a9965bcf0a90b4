"""Signing in at the company's provider: the way there, and the way back.

The way back ends in a form, which console.js sends at once. So the session's key comes from the browser that got the
provider's code, and no other program on the host can put its own into a cookie beforehand.
"""

from secrets import token_hex
from urllib.parse import urljoin

import msgspec
from anyio import from_thread
from starlette.responses import Response

from worktray.engine.access.sessions import DRAFT_SECONDS
from worktray.model.access import SignInRequest
from worktray.model.errors import Error, InvalidInput, NotAllowed
from worktray.server.console import cookies
from worktray.server.console.formats import cut
from worktray.server.console.page_request import PageRequest
from worktray.server.console.pages import signing_in

_LONGEST_ADDRESS = 1200  # a cookie holds 4,096 bytes, and quoting can triple them
_NOT_BEGUN_HERE = "This sign-in was not begun in this browser, has been used, or took over 15 minutes. Sign in again."


class Trip(msgspec.Struct):
    """A sign-in that is under way. A cookie holds it, so any server can finish it."""

    request: SignInRequest
    next: str
    is_quiet: bool


def leave(request: PageRequest) -> Response:
    if not (provider := request.sessions.provider):
        raise InvalidInput("This server has no provider. Sign in with a token.")
    # Only the browser knows the console's address, with a proxy's prefix. The provider accepts only known ones.
    way_back = urljoin(request.http.headers.get("referer") or str(request.http.url), "signed-in")
    next, is_quiet = request.query.get("next", ""), bool(request.form.text("quietly"))
    try:
        address, begun = from_thread.run(provider.begin, way_back, is_quiet)
    except NotAllowed as error:  # show it beside the field for a token
        raise InvalidInput(str(error)) from None
    if draft := request.form.text("draft"):
        from_thread.run(request.sessions.keep_draft, begun.code_verifier, draft)
    trip = Trip(begun, next if len(next) <= _LONGEST_ADDRESS else next.partition("?")[0], is_quiet)
    # No redirect, because the page's policy lets a form lead to no other site.
    response = request.page("to_provider.html", address=address)
    response.headers["Refresh"] = f"0; url={address}"
    value = msgspec.json.encode(trip).decode()
    cookies.write(request.http, response, cookies.TRIP + begun.state, value, seconds=DRAFT_SECONDS)
    return response


def _trip(request: PageRequest) -> Trip | None:
    state = request.query.get("state", "")
    try:
        trip = msgspec.json.decode(cookies.read(request.http, cookies.TRIP + state), type=Trip)
    except msgspec.DecodeError:
        return None
    return trip if trip.request.state == state else None


def come_back(request: PageRequest) -> Response:
    if (trip := _trip(request)) is None:
        request.error = NotAllowed(_NOT_BEGUN_HERE)
        return signing_in.sign_in_page(request, "", "")
    draft = from_thread.run(request.sessions.draft, trip.request.code_verifier)
    if (refusal := request.query.get("error")) and not trip.is_quiet:
        reason = cut(request.query.get("error_description") or refusal, 300).removesuffix(".")
        request.error = NotAllowed(f"The provider did not sign you in: {reason}.")
    if refusal or request.error:
        return _forget_trip(request, signing_in.sign_in_page(request, trip.next, draft))
    return request.page("signed_in.html", draft=draft, key=token_hex())


def finish(request: PageRequest) -> Response:
    trip, provider = _trip(request), request.sessions.provider
    if not (trip and provider):
        return come_back(request)
    try:
        answer = from_thread.run(provider.finish, trip.request, request.query.get("code", ""))
        old_cookies = cookies.sessions(request.http)
        cookie = from_thread.run(request.sessions.start_person, answer, request.form.text("key"), old_cookies)
        if cookie is None:
            seen = answer.lack or f"The provider gave these values: {', '.join(answer.identity.member_of) or 'none'}."
            raise NotAllowed(f"You are {answer.identity.name}, and no grant applies to you. Ask an admin. {seen}")
    except Error as error:
        request.error = error
        return come_back(request)
    has_more = bool(request.form.text("draft") or request.form.text("carries_key"))
    response = request.redirect(trip.next, with_form=has_more)
    cookies.write(request.http, response, cookies.session_name(request.http), cookie)
    return _forget_trip(request, response)


def _forget_trip(request: PageRequest, response: Response) -> Response:
    cookies.write(request.http, response, cookies.TRIP + request.query["state"], "")
    return response
