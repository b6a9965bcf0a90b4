"""Several calls in one request and one commit. Each is read, checked and answered as if it had come alone."""

from collections.abc import Awaitable
from typing import Any

import msgspec

from worktray.engine.receipts import Receipt
from worktray.model import limits
from worktray.model.errors import Error, InvalidInput, Unavailable
from worktray.protocol import wire
from worktray.protocol.gathering import SHARED_CALLS, can_share_commit
from worktray.protocol.http_format import CallPart
from worktray.protocol.operations.base import Operation
from worktray.server.api.arguments import Request
from worktray.server.api.problems import TooLarge, problem
from worktray.server.api.routing import Router
from worktray.server.calls.bearer import Bearer
from worktray.server.calls.dispatch import Dispatch, require_route

BODY_LIMIT = 8 * limits.MIB

Parsed = tuple[Operation[Any], Receipt | None] | Error


async def answer_all(dispatch: Dispatch, router: Router, caller: Bearer, body: bytes) -> list[dict[str, Any]]:
    calls = await dispatch.database.in_thread_if_large(
        body, lambda: [_parsed(each, router, caller) for each in _read(body)]
    )
    outcomes = []
    for started in [_started(call, dispatch, caller) for call in calls]:
        try:
            outcomes.append(started if isinstance(started, Error) else await started)
        except Exception as error:
            outcomes.append(error)
    for outcome in outcomes:
        if isinstance(outcome, Unavailable):  # the sender repeats the whole request
            outcome.outcome_unknown |= any(not isinstance(other, BaseException) for other in outcomes)
            raise outcome
    return list(map(_answer, calls, outcomes))


def _read(body: bytes) -> list[CallPart]:
    try:
        parts: list[CallPart] = wire.decoder(list[CallPart]).decode(body)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InvalidInput(f"The body must be a list of calls, each with a method, path and body: {error}.") from None
    if len(parts) > SHARED_CALLS:
        raise TooLarge(f"There are {len(parts):,} calls, and the limit is {SHARED_CALLS}.")
    return parts


def _parsed(part: CallPart, router: Router, caller: Bearer) -> Parsed:
    try:
        route, in_path = router.find(part.method, part.path)
        require_route(caller, route.operation)
        key = None if part.key is None else part.key.encode()
        operation, receipt = Request(route, caller, in_path, b"", bytes(part.body), key).parse()
        if not can_share_commit(operation) or operation.max_wait() != 0:
            raise InvalidInput(
                "Only adds, takes, checkpoints, steps, endings and messages can go together, and none may wait."
            )
    except Error as error:
        return error
    return operation, receipt


def _started(call: Parsed, dispatch: Dispatch, caller: Bearer) -> Awaitable[Any] | Error:
    try:
        return call if isinstance(call, Error) else dispatch.start(call[0], caller, call[1])
    except Error as error:
        return error


def _answer(call: Any, outcome: Any) -> dict[str, Any]:
    if isinstance(outcome, Exception):
        response = problem(outcome)
        return {"status": response.status_code, "body": msgspec.Raw(response.body)}
    return {"status": 204 if outcome is None else 201 if call[0].created else 200, "body": outcome}
