"""Routes the path after /odata/ to its handler, and turns the handler's answer into a response."""

import re
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from worktray.model.settings import QueueData
from worktray.protocol import wire
from worktray.protocol.operations.assets import GetAsset
from worktray.protocol.operations.items import Add, AddMany, Find, GetItem, Update
from worktray.protocol.operations.queues import CreateQueue, GetQueue, ListQueues
from worktray.protocol.operations.work import Succeed
from worktray.server.api.arguments import read_body
from worktray.server.api.metrics import OPERATION
from worktray.server.api.problems import NoRoute, WrongMethod
from worktray.server.api.routing import route_of
from worktray.server.calls.dispatch import Dispatch, require_route
from worktray.server.uipath import adding, assets, definitions, reading, transactions
from worktray.server.uipath.errors import MEDIA_TYPE, error_response
from worktray.server.uipath.request import Request

PREFIX = "/odata/"
"""Any organisation and tenant may come before it in the path."""


class Endpoint(NamedTuple):
    handler: Callable[[Request], Awaitable[Any]]
    like: Any
    """The operation whose least role and body limit it shares."""
    status: int = 200


_ENDPOINTS = {
    "Queues/AddQueueItem": {"POST": Endpoint(adding.add, Add, 201)},
    "Queues/BulkAddQueueItems": {"POST": Endpoint(adding.add_in_bulk, AddMany)},
    "Queues/StartTransaction": {"POST": Endpoint(transactions.start, Add)},
    "Queues()/SetTransactionResult": {"POST": Endpoint(transactions.set_result, Succeed)},
    "QueueItems()/SetTransactionProgress": {"POST": Endpoint(transactions.set_progress, Update)},
    "QueueItems": {"GET": Endpoint(reading.list_items, Find)},
    "QueueItems()": {"GET": Endpoint(reading.get_item, GetItem)},
    "QueueDefinitions": {
        "GET": Endpoint(definitions.list_definitions, ListQueues),
        "POST": Endpoint(definitions.create_definition, CreateQueue, 201),
    },
    "QueueDefinitions()": {"GET": Endpoint(definitions.get_definition, GetQueue)},
    "Assets": {"GET": Endpoint(assets.get_by_filter, GetAsset)},
    "Assets/GetFiltered": {"GET": Endpoint(assets.get_by_filter, GetAsset)},
    "Assets/GetRobotAssetByNameForRobotKey": {"POST": Endpoint(assets.get_for_robot, GetAsset)},
}
_BY_LOWER = {path.lower(): methods for path, methods in _ENDPOINTS.items()}
_NAMESPACE = r"(?:UiPathODataSvc|UiPath\.Server\.Configuration\.OData)"
_PATH = re.compile(rf"(\w+)(?:\('?([^()']*)'?\))?(?:/{_NAMESPACE}\.(\w+))?/?", re.IGNORECASE)


class OData:
    def __init__(self, dispatch: Dispatch) -> None:
        self._dispatch = dispatch
        self._known_queues: dict[str, QueueData] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            response = await self._respond(scope, receive)
        except Exception as error:
            response = error_response(error)
        await response(scope, receive, send)

    async def _respond(self, scope: Scope, receive: Receive) -> Response:
        headers: dict[bytes, bytes] = dict(scope["headers"])
        caller = await self._dispatch.identify(scope)
        endpoint, key = _find(scope["method"], scope["path"].rpartition(PREFIX)[2])
        scope[OPERATION] = f"uipath.{endpoint.handler.__name__}"
        require_route(caller, endpoint.like)
        body = await read_body(receive, headers.get(b"content-length", b""), route_of(endpoint.like).body_limit)
        is_from_sdk = headers.get(b"x-uipath-user-agent", b"").startswith(b"UiPath.Python.Sdk")
        answer = await endpoint.handler(
            Request(self._dispatch, self._known_queues, caller, key, scope["query_string"], body, is_from_sdk)
        )
        if isinstance(answer, Response):
            return answer
        if answer is None and not is_from_sdk:  # the SDK fails on an answer with no JSON in it
            return Response(status_code=204)
        return Response(wire.encode(answer), endpoint.status, media_type=MEDIA_TYPE)


def _find(method: str, path: str) -> tuple[Endpoint, str]:
    entity, key, action = match.groups() if (match := _PATH.fullmatch(path)) else ("", None, None)
    methods = _BY_LOWER.get(f"{entity}{'' if key is None else '()'}{f'/{action}' if action else ''}".lower())
    if methods is None:
        raise NoRoute(f"This part of Orchestrator is not supported. The supported routes are: {', '.join(_ENDPOINTS)}.")
    if method not in methods:
        raise WrongMethod(", ".join(methods))
    return methods[method], key or ""
