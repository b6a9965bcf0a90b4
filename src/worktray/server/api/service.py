"""Routes that are not operations: health, metrics, the OpenAPI document and the backup."""

import asyncio
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import IO

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from worktray.engine import copying
from worktray.model.access import Caller
from worktray.model.enums import Role
from worktray.model.errors import Unavailable
from worktray.model.limits import MIB
from worktray.protocol.http_format import BACKUP_PATH, HEALTH_PATH, HEALTHY, VERSION_ANSWER
from worktray.server.api import openapi
from worktray.server.api.metrics import Metrics
from worktray.server.calls.dispatch import Dispatch, require_all_queues, require_role
from worktray.storage import open_storage
from worktray.storage.base import Storage
from worktray.storage.transfer import require_one_file

_HEALTH_SECONDS = 2


def routes(dispatch: Dispatch, metrics: Metrics) -> list[Route]:
    async def health(request: Request) -> Response:
        try:
            await asyncio.wait_for(dispatch.database.recognise(""), _HEALTH_SECONDS)
        except TimeoutError:
            raise Unavailable("The server's database does not answer.") from None
        return Response(VERSION_ANSWER if "version" in request.query_params else HEALTHY, media_type="application/json")

    async def figures(request: Request) -> Response:
        caller = await dispatch.identify(request.scope)
        require_role(caller, Role.VIEWER)
        text = await dispatch.database.in_thread(metrics.text, caller)
        return Response(text, media_type="text/plain; version=0.0.4")

    def description(_: Request) -> Response:
        return Response(openapi.description(), media_type="application/json")

    async def backup(request: Request) -> Response:
        caller = await dispatch.identify(request.scope)
        require_role(caller, Role.ADMIN)
        require_all_queues(caller)
        file = await dispatch.database.in_thread(
            _backed_up, dispatch.database.storage, caller, request.query_params.get("move")
        )
        headers = {"Content-Length": str(file.tell())}
        return StreamingResponse(_pieces(file), headers=headers, media_type=openapi.BACKUP_TYPE)

    return [
        Route(HEALTH_PATH, health),
        Route("/metrics", figures),
        Route("/openapi.json", description),
        Route(BACKUP_PATH, backup),
    ]


def _backed_up(storage: Storage, caller: Caller, move_id: str | None) -> IO[bytes]:
    """Returns the backup as an anonymous temporary file, which disappears however the download ends."""
    with tempfile.TemporaryDirectory(prefix="worktray-") as folder:
        path = Path(folder, "backup.db")
        with closing(open_storage(str(path))) as target:
            copying.copy(storage, target, caller, move_id)
        require_one_file(path)
        nameless = tempfile.TemporaryFile()  # noqa: SIM115
        with path.open("rb") as whole:
            shutil.copyfileobj(whole, nameless)
    return nameless


def _pieces(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(partial(file.read, MIB), b"")
