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
from worktray.server.console.page_request import Visit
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
    show: Callable[[Visit], Response]
    submit: Callable[[Visit], Response] | None = None
    """If it raises, the page is shown again, with the error and all that was entered."""
    is_public: bool = False
    takes_file: bool = False


class Pages:
    def __init__(self, dispatch: Dispatch) -> None:
        self._dispatch = dispatch
        # Pages parse, render and write files, so they run in threads: their own, which the API never waits for.
        self._in_thread = partial(to_thread.run_sync, limiter=CapacityLimiter(_THREADS))

    def route(self, page: Page) -> Route:
        async def endpoint(request: Request) -> Response:
            try:
                response = await self._answer(page, Visit(request, self._dispatch, page.path))
            finally:
                await request.close()
            response.headers.update(_HEADERS)
            return response

        return Route(f"/{page.path}", endpoint, methods=["GET", "POST"] if page.submit else ["GET"])

    async def _answer(self, page: Page, visit: Visit) -> Response:
        visit.cookie = cookies.read(visit.request, cookies.VISITOR if page.is_public else cookies.SESSION)
        try:
            if not page.is_public:
                visit.caller = await session.reader(self._dispatch, visit.cookie)
                visit.request.scope[WHO] = visit.caller.who
            if page.submit and visit.request.method == "POST":
                visit.form = await _genuine_form(page, visit)
                return await self._in_thread(_submit, page.submit, page.show, visit)
            return await self._in_thread(page.show, visit)
        except NotAuthenticated:
            return visit.redirect(link("sign-in", next=visit.here if page.path != "sign-out" else None))
        except Error as error:
            visit.error = error
            return await self._in_thread(partial(visit.page, "error.html"))


def _submit(submit: Callable[[Visit], Response], show: Callable[[Visit], Response], visit: Visit) -> Response:
    try:
        return submit(visit)
    except NotAllowed:
        raise
    except Error as error:
        visit.error = error
        return show(visit)


async def _genuine_form(page: Page, visit: Visit) -> Form:
    if not visit.cookie or visit.request.headers.get("sec-fetch-site") in ("cross-site", "same-site"):
        raise NotAllowed(_NOT_GENUINE)
    form = Form(await _read_form(page, visit.request))
    if not hmac.compare_digest(form.text("proof").encode(), visit.proof.encode()):
        raise NotAllowed(_NOT_GENUINE)
    return form


async def _read_form(page: Page, request: Request) -> FormData:
    most = _PUBLIC_FORM_BYTES if page.is_public else limits.IMPORT_BYTES if page.takes_file else _FORM_BYTES
    length = request.headers.get("content-length", "")
    if not length.isdecimal() or int(length) > most:
        raise InvalidInput(f"What was sent is of unknown size, or over the limit of {most:,} bytes.")
    try:
        return await request.form(max_files=int(page.takes_file), max_part_size=_FORM_BYTES)
    except HTTPException as error:
        raise InvalidInput(f"The form could not be read: {error.detail}") from None
