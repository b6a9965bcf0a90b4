"""Errors as RFC 9457 problem details."""

import logging

from starlette.responses import Response

from worktray.model.errors import Error, InvalidInput, NotAllowed, Unavailable
from worktray.protocol import wire
from worktray.protocol.http_format import ERRORS, PROBLEM_TYPE, Problem

log = logging.getLogger("worktray.server")

MEDIA_TYPE = "application/problem+json"


class NotAuthenticated(NotAllowed):
    """The token is missing, unknown or revoked."""

    http_status = 401


class NoRoute(InvalidInput):
    http_status = 404


class WrongMethod(InvalidInput):
    http_status = 405

    def __init__(self, allowed: str) -> None:
        super().__init__(f"This path accepts only {allowed}.")
        self.allowed = allowed


class TooLarge(InvalidInput):
    http_status = 413


class HungUp(InvalidInput):
    """The client has disconnected. The status appears only in the log, as in nginx."""

    http_status = 499


class OldClient(Unavailable):
    """As an `Unavailable`, it stops a robot at once. After any other error the robot would take more items."""

    http_status = 410


class Fault(Unavailable):
    http_status = 500


def problem(error: Exception) -> Response:
    if not isinstance(error, Error):
        log.error("A request failed.", exc_info=error)
        error = Fault("The server failed, and its log says why. The call may have taken effect.", outcome_unknown=True)
    title = next(kind.__name__ for kind in type(error).__mro__ if kind.__name__ in ERRORS)
    document = Problem(
        type=PROBLEM_TYPE + title,
        title=title,
        status=error.http_status,
        detail=str(error).encode(errors="backslashreplace").decode(),
        item=getattr(error, "item", None),
        outcome_unknown=getattr(error, "outcome_unknown", None),
    )
    return Response(wire.encode(document), error.http_status, _headers(error), f"{MEDIA_TYPE}; charset=utf-8")


def _headers(error: Error) -> dict[str, str]:
    if isinstance(error, NotAuthenticated):
        return {"WWW-Authenticate": "Bearer"}
    if isinstance(error, WrongMethod):
        return {"Allow": error.allowed}
    return {"Retry-After": "1"} if isinstance(error, Unavailable) else {}
