"""The whole server as one ASGI app."""

import os
import time
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING, Any, TextIO
from urllib.parse import quote

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

from worktray.client.backends.base import resolve_url
from worktray.delivery.deliverer import Deliverer
from worktray.delivery.machine_watch import MachineWatch
from worktray.model.errors import Error, InvalidInput, TrayMoved
from worktray.protocol.http_format import BACKUP_PATH
from worktray.server import console, uipath
from worktray.server.api import service
from worktray.server.api.endpoint import Api
from worktray.server.api.metrics import OPERATION, Metrics
from worktray.server.api.problems import problem
from worktray.server.calls.database import Database
from worktray.server.calls.dispatch import Dispatch
from worktray.server.console.serving import Pages
from worktray.server.console.session import Sessions
from worktray.server.hosting.access_log import WHO, AccessLog
from worktray.support.hosts import is_web_address

if TYPE_CHECKING:  # its libraries are slow to load
    from worktray.server.console.provider import Provider


def create_app(
    url: str | os.PathLike[str] | None = None, *, timeout: float = 20, log: TextIO | None = None, **oidc: Any
) -> "App":
    """Serves the tray in a SQLite file or PostgreSQL.

    A request waits `timeout` seconds for a busy database. `log` gets a line for each request. The other arguments
    are those of `provider_for`.
    """
    database_url = resolve_url(url)
    if is_web_address(database_url):
        raise InvalidInput(
            "A server needs a database, but this URL names a server. Give a file or a postgresql:// URL."
        )
    provider = provider_for(**oidc)
    database = Database(database_url, timeout)
    with suppress(TrayMoved):
        MachineWatch(database.storage).look(after_outage=True)  # until now, machines could not reach this server
    return App(database, log, provider)


def provider_for(
    oidc_issuer: str | None = None,
    oidc_client_id: str | None = None,
    oidc_secret: str | None = None,
    oidc_claim: str | None = None,
    oidc_scopes: list[str] | None = None,
) -> "Provider | None":
    """The provider that these options describe, if any. It is first called when somebody signs in."""
    if not (oidc_issuer or oidc_client_id or oidc_secret or oidc_claim or oidc_scopes):
        return None
    if not (oidc_issuer and oidc_client_id):
        raise InvalidInput("Signing in at a provider needs both oidc_issuer and oidc_client_id.")
    from worktray.server.console.provider import Provider

    secret = oidc_secret or os.environ.get("WORKTRAY_OIDC_SECRET")
    return Provider(oidc_issuer, oidc_client_id, secret, claim=oidc_claim or "groups", scopes=oidc_scopes)


class App:
    def __init__(self, database: Database, log: TextIO | None, provider: "Provider | None" = None) -> None:
        self.dispatch = Dispatch(database)
        self._api = Api(self.dispatch)
        self._odata = uipath.OData(self.dispatch)
        self._metrics = Metrics(database.engine, self.dispatch.polls.count)
        self._log = log and AccessLog(log)
        self.sessions = Sessions(self.dispatch, provider)
        pages = Pages(self.dispatch, self.sessions)
        self._pages = Starlette(
            routes=[*service.routes(self.dispatch, self._metrics), *console.routes(pages)],
            exception_handlers={Error: _as_problem, 404: pages.not_found},
            lifespan=self._lifespan,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._pages(scope, receive, send)
            return
        path, began, status = _raw_path(scope), time.perf_counter(), 500

        def send_and_note(message: Message) -> Awaitable[None]:
            nonlocal status
            status = message.get("status", status)
            return send(message)

        try:
            if path.startswith("/v1/") and path != BACKUP_PATH:
                await self._api(path, scope, receive, send_and_note)
            elif uipath.PREFIX in path and not path.startswith("/queues/"):  # a queue may be named odata
                await self._odata(scope, receive, send_and_note)
            else:
                await self._pages(scope, receive, send_and_note)
        finally:
            seconds = time.perf_counter() - began
            self._metrics.requests(scope.get(OPERATION, "other"), status).observe(seconds)
            if self._log:
                address = (scope.get("client") or "-")[0]
                self._log.add((time.time(), address, scope.get(WHO), scope["method"], path, status, seconds))

    def close(self) -> None:
        self.dispatch.database.close()
        if self._log:
            self._log.close()

    @asynccontextmanager
    async def _lifespan(self, _: Starlette) -> AsyncIterator[None]:
        """Only runs under another ASGI server. `worktray serve` and `up` start their own deliverer."""
        with Deliverer(self.dispatch.database.engine):
            yield
        self.close()


def _raw_path(scope: Scope) -> str:
    path: str = scope["raw_path"].decode("latin-1") if scope.get("raw_path") else quote(scope["path"])
    return path.removeprefix(quote(root)) if (root := scope.get("root_path")) else path


async def _as_problem(_: Request, error: Exception) -> Response:
    return problem(error)
