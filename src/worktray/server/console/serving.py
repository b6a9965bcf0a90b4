"""Wraps every page with authentication, the CSRF check and error handling."""

import hmac
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from anyio import CapacityLimiter, to_thread
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from worktray.model import limits
from worktray.model.errors import Error, InvalidInput, NotAllowed
from worktray.server.api.problems import NoRoute, NotAuthenticated
from worktray.server.calls.dispatch import Dispatch
from worktray.server.console import cookies
from worktray.server.console.forms import Form
from worktray.server.console.page_request import PageRequest
from worktray.server.console.rendering import link
from worktray.server.console.session import MustConfirm, Sessions
from worktray.server.hosting.access_log import WHO

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_THREADS = 16
_FORM_BYTES = 8 * limits.JSON_BYTES  # the largest payload, indented and escaped
_PUBLIC_FORM_BYTES = limits.MIB  # the sign-in form carries a draft of the form whose session had ended
_OTHER_SESSION = "This form is from an earlier session, so nothing has been done yet. Check it, and send it again."

Handler = Callable[[PageRequest], Response]


class Page(NamedTuple):
    path: str
    show: Handler
    submit: Handler | None = None
    """If it raises, the page is shown again, with the error and all that was entered."""
    is_public: bool = False
    takes_file: bool = False
    asks_provider: bool = False


class Pages:
    def __init__(self, dispatch: Dispatch, sessions: Sessions) -> None:
        self._dispatch, self._sessions = dispatch, sessions
        # Pages parse, render and write files, so they run in their own thread pool, where they cannot block the API.
        self._in_thread = partial(to_thread.run_sync, limiter=CapacityLimiter(_THREADS))
        # A slow provider must not hold up those who are signed in.
        self._in_provider_thread = partial(to_thread.run_sync, limiter=CapacityLimiter(_THREADS))

    def route(self, page: Page) -> Route:
        """Every page takes a POST, because a sign-in without scripts ends with one."""
        return Route(f"/{page.path}", partial(self._serve, page), methods=["GET", "POST"])

    async def not_found(self, http: Request, _: Exception) -> Response:
        """The page for an address that no route has. Only its depth matters, for the links back."""
        depth = http.scope["path"].removeprefix(http.scope.get("root_path", "")).count("/") - 1
        return await self._serve(Page("-/" * depth + "-", _no_such_page, is_public=True), http)

    async def _serve(self, page: Page, http: Request) -> Response:
        try:
            response = await self._answer(page, PageRequest(http, self._dispatch, self._sessions, page.path))
        finally:
            await http.close()
        response.headers.update(_HEADERS)
        return response

    async def _answer(self, page: Page, request: PageRequest) -> Response:
        is_form = request.http.method == "POST"
        try:
            if page.is_public:
                request.cookie = cookies.read(request.http, cookies.VISITOR)
            else:
                request.cookie, request.caller = await self._sessions.reader(cookies.sessions(request.http))
                request.http.scope[WHO] = request.caller.who
            if page.submit and is_form:
                request.form = Form(await _read_form(page, request.http))
                in_thread = self._in_provider_thread if page.asks_provider else self._in_thread
                return await in_thread(_submit, page.submit, page.show, request)
            return await self._in_thread(page.show, request)
        except NotAuthenticated as error:
            if page.path == "sign-out":
                return request.redirect("sign-in")
            if page.takes_file and request.is_update:  # a file cannot pass through the sign-in form, so the page stays
                return Response(status_code=401)
            sign_in = link("sign-in", next=request.here, again=isinstance(error, MustConfirm))
            return request.redirect(sign_in, with_form=is_form and not page.takes_file)
        except Error as error:
            request.error = error
            return await self._in_thread(partial(request.page, "error.html"))


def _no_such_page(_: PageRequest) -> Response:
    raise NoRoute("The console has no page at this address.")


def _submit(submit: Handler, show: Handler, request: PageRequest) -> Response:
    request.key = request.form.text("key")
    if not (request.cookie and hmac.compare_digest(request.form.text("proof").encode(), request.proof.encode())):
        # The form is from another session, or forged. So only show it again, for the person to check and send.
        if draft := request.form.text("draft"):
            request.form = Form.from_draft(draft)
        elif request.form.text("carries_key"):  # nothing was filled in
            request.form = Form()
            return show(request)
        request.error = NotAllowed(_OTHER_SESSION)
        return show(request)
    try:
        return submit(request)
    except NotAllowed:
        raise
    except Error as error:
        request.error = error
        return show(request)


async def _read_form(page: Page, http: Request) -> FormData:
    if http.headers.get("sec-fetch-site") in ("cross-site", "same-site"):
        raise NotAllowed("This form came from another site. Nothing was changed.")
    most = _PUBLIC_FORM_BYTES if page.is_public else limits.IMPORT_BYTES if page.takes_file else _FORM_BYTES
    length = http.headers.get("content-length", "")
    if not length.isdecimal() or int(length) > most:
        raise InvalidInput(f"What was sent is of unknown size, or over the limit of {most:,} bytes.")
    try:
        return await http.form(max_files=int(page.takes_file), max_part_size=_FORM_BYTES)
    except HTTPException as error:
        raise InvalidInput(f"The form could not be read: {error.detail}") from None
