"""The JSON API under /v1: one plain ASGI app for all operations."""

from typing import Any

from msgspec import structs
from starlette.types import Receive, Scope, Send

from worktray.model.parsing.checked import parse_argument
from worktray.model.parsing.times import parse_duration
from worktray.protocol import wire
from worktray.protocol.http_format import (
    KEY_HEADER,
    METHOD_HEADER,
    TIMEOUT_HEADER,
    TOGETHER_PATH,
    USER_AGENT_OF_0_2,
    WORKER_HEADER,
)
from worktray.server.api import together
from worktray.server.api.arguments import Request, read_body
from worktray.server.api.metrics import OPERATION
from worktray.server.api.problems import problem
from worktray.server.api.routing import Router, decoded
from worktray.server.calls.dispatch import Dispatch, require_route

_KEY, _METHOD, _TIMEOUT, _WORKER = (
    name.lower().encode() for name in (KEY_HEADER, METHOD_HEADER, TIMEOUT_HEADER, WORKER_HEADER)
)
_JSON = [(b"content-type", b"application/json; charset=utf-8")]  # Windows PowerShell assumes Latin-1
_FILE = [
    (b"content-type", b"application/octet-stream"),
    (b"content-disposition", b"attachment"),
    (b"x-content-type-options", b"nosniff"),
]


class Api:
    def __init__(self, dispatch: Dispatch) -> None:
        self._dispatch = dispatch
        self._router = Router()

    async def __call__(self, path: str, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            status, answer = await self._answer(path, scope, receive)
            headers, body = (_FILE, answer) if type(answer) is bytes else (_JSON, wire.encode(answer))
        except Exception as error:
            await problem(error)(scope, receive, send)
            return
        if answer is None:
            status, headers, body = 204, [], b""
        else:
            headers = [*headers, (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": body})

    async def _answer(self, path: str, scope: Scope, receive: Receive) -> tuple[int, Any]:
        headers: dict[bytes, bytes] = dict(scope["headers"])
        caller = await self._dispatch.identify(scope, decoded(headers.get(_WORKER, b"").decode(errors="replace")))
        if _TIMEOUT in headers:
            timeout = parse_argument(TIMEOUT_HEADER, parse_duration, headers[_TIMEOUT].decode("latin-1"))
            caller = structs.replace(caller, timeout=timeout)
        if headers.get(b"user-agent") == USER_AGENT_OF_0_2:
            caller = structs.replace(caller, is_old_client=True)
        method = scope["method"]
        if _METHOD in headers and method == "POST":
            method = headers[_METHOD].decode("latin-1")
        length = headers.get(b"content-length", b"")
        if path == TOGETHER_PATH and method == "POST":
            scope[OPERATION] = "Together"
            body = await read_body(receive, length, together.BODY_LIMIT)
            return 200, await together.answer_all(self._dispatch, self._router, caller, body)
        route, in_path = self._router.find(method, path)
        scope[OPERATION] = route.operation.__name__
        require_route(caller, route.operation)
        body = await read_body(receive, length, route.body_limit)
        request = Request(route, caller, in_path, scope["query_string"], body, headers.get(_KEY))
        operation, receipt = await self._dispatch.database.in_thread_if_large(body, request.parse)
        # Once the body is read, `receive` returns only when the caller disconnects.
        answer = await self._dispatch.call(operation, caller, receipt, gone=receive)
        return 201 if operation.created else 200, answer
