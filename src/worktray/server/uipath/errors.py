"""Errors in Orchestrator's shape."""

from starlette.responses import Response

from worktray.model.errors import AssetNotFound, DuplicateName, ItemNotFound, QueueNotFound, WrongStatus
from worktray.model.ids import new_id
from worktray.model.parsing.json_text import decode
from worktray.protocol import wire
from worktray.server.api.problems import problem

MEDIA_TYPE = "application/json; charset=utf-8"
DUPLICATE_REFERENCE = "Error creating Transaction. Duplicate Reference."  # callers compare it letter by letter


class QueueExists(WrongStatus):
    """Orchestrator refuses to create a queue twice."""


_CODES: dict[type, int] = {
    QueueExists: 1001,
    AssetNotFound: 1002,
    QueueNotFound: 1002,
    ItemNotFound: 1002,
    DuplicateName: 1016,
}
_ANY_OTHER = 1000


def error_response(error: Exception) -> Response:
    """Translates the /v1 error response into Orchestrator's format."""
    usual = problem(error)
    details = decode(usual.body)
    document = {
        "message": DUPLICATE_REFERENCE if isinstance(error, DuplicateName) else details["detail"],
        "errorCode": _CODES.get(type(error), _ANY_OTHER),
        "traceId": new_id(),
    }
    # The SDK resends after a 503 without an idempotency key, so an unknown outcome must be a 500.
    status = 500 if details.get("outcome_unknown") else usual.status_code
    headers = {name: value for name, value in usual.headers.items() if not name.startswith("content-")}
    return Response(wire.encode(document), status, headers, MEDIA_TYPE)
