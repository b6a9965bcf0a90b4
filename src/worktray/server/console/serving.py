"""What happens around every page: who is asking, whether a form is genuine, and what an error looks like."""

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
from worktray.server.api.problems import NotAuthenticated
from worktray.server.calls.dispatch import Dispatch
from worktray.server.console import cookies, session
from worktray.server.console.forms import Form
from worktray.server.console.page_request import PageRequest
from worktray.server.console.rendering import link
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
_PUBLIC_FORM_BYTES = 8192
_NOT_GENUINE = "This form is out of date, or came from another site. Nothing was changed. Open the page again."


class Page(NamedTuple):
    path: str
    show: Callable[[PageRequest], Response]
    submit: Callable[[PageRequest], Response] | None = None
    """If it raises, the page is shown again, with the error and all that was entered."""
    is_public: bool = False
    takes_file: bool = False


class Pages:
    def __init__(self, dispatch: Dispatch) -> None:
        self._dispatch = dispatch
        # Pages parse, render and write files, so they run in threads: their own, which the API never waits for.
        self._in_thread = partial(to_thread.run_sync, limiter=CapacityLimiter(_THREADS))

    def route(self, page: Page) -> Route:
        async def endpoint(http: Request) -> Response:
            try:
                response = await self._answer(page, PageRequest(http, self._dispatch, page.path))
            finally:
                await http.close()
            response.headers.update(_HEADERS)
            return response

        return Route(f"/{page.path}", endpoint, methods=["GET", "POST"] if page.submit else ["GET"])

    async def _answer(self, page: Page, request: PageRequest) -> Response:
        request.cookie = cookies.read(request.http, cookies.VISITOR if page.is_public else cookies.SESSION)
        try:
            if not page.is_public:
                request.caller = await session.reader(self._dispatch, request.cookie)
                request.http.scope[WHO] = request.caller.who
            if page.submit and request.http.method == "POST":
                request.form = await _genuine_form(page, request)
                return await self._in_thread(_submit, page.submit, page.show, request)
            return await self._in_thread(page.show, request)
        except NotAuthenticated:
            return request.redirect(link("sign-in", next=request.here if page.path != "sign-out" else None))
        except Error as error:
            request.error = error
            return await self._in_thread(partial(request.page, "error.html"))


def _submit(
    submit: Callable[[PageRequest], Response], show: Callable[[PageRequest], Response], request: PageRequest
) -> Response:
    try:
        return submit(request)
    except NotAllowed:
        raise
    except Error as error:
        request.error = error
        return show(request)


async def _genuine_form(page: Page, request: PageRequest) -> Form:
    if not request.cookie or request.http.headers.get("sec-fetch-site") in ("cross-site", "same-site"):
        raise NotAllowed(_NOT_GENUINE)
    form = Form(await _read_form(page, request.http))
    if not hmac.compare_digest(form.text("proof").encode(), request.proof.encode()):
        raise NotAllowed(_NOT_GENUINE)
    return form


async def _read_form(page: Page, http: Request) -> FormData:
    most = _PUBLIC_FORM_BYTES if page.is_public else limits.IMPORT_BYTES if page.takes_file else _FORM_BYTES
    length = http.headers.get("content-length", "")
    if not length.isdecimal() or int(length) > most:
        raise InvalidInput(f"What was sent is of unknown size, or over the limit of {most:,} bytes.")
    try:
        return await http.form(max_files=int(page.takes_file), max_part_size=_FORM_BYTES)
    except HTTPException as error:
        raise InvalidInput(f"The form could not be read: {error.detail}") from None
