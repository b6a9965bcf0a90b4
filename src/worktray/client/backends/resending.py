"""Resends a request until it is answered, or the outage has lasted too long."""

import random
import time

from msgspec import structs

from worktray.client.backends.channel import NoAnswer, NotSent, TimedOut
from worktray.client.backends.connections import Connections, Response, Sink
from worktray.model.errors import InvalidInput, Unavailable, unavailable
from worktray.protocol.http_format import HEALTH_PATH, HEALTHY, TIMEOUT_HEADER, VERSION_PATH, Request, error_in

_TRY_LATER = (408, 429)
_GATEWAY_ERRORS = (502, 503, 504)
_HEALTH = Request("GET", HEALTH_PATH, {})
_LEAST_TRY_SECONDS = 2
_SERVER_TIMEOUT = 20
_HEALTH_SECONDS = 3
_FIRST_CHECK_SECONDS = 15


class Outage:
    """The retry state of one call."""

    def __init__(self, connections: Connections, timeout: float, writes: bool) -> None:
        self._connections, self._timeout, self._writes = connections, timeout, writes
        self._try_seconds = max(timeout / 2, _LEAST_TRY_SECONDS)
        """How long one try may go unanswered, on top of its own `wait`."""
        self._began: float | None = None
        self._pause = 0.005
        self._maybe_done = False

    def send(self, request: Request, wait: float | None = 0, sink: Sink | None = None) -> Response | None:
        """Returns the successful answer, or None when it is time to resend. Raises on a permanent error."""
        # Give the server a shorter timeout, so that it reports a locked database before we give up. Not after a lost
        # answer: the lock may then belong to our own first try, which is merely slow.
        if self._try_seconds <= _SERVER_TIMEOUT and not self._maybe_done:
            request = structs.replace(request, headers={**request.headers, TIMEOUT_HEADER: f"{self._timeout / 5:f}"})
        try:
            response = self._connections.exchange(request, None if wait is None else wait + self._try_seconds, sink)
        except NotSent as error:
            self._back_off(str(error), maybe_done=False)
        except NoAnswer as error:
            if isinstance(error, TimedOut):
                self._note_timeout()
            self._back_off(str(error), maybe_done=True)
        else:
            if response.status < 300:
                self._began = None
                return response
            self.refused(response)
        return None

    def _note_timeout(self) -> None:
        if self._is_healthy():  # no outage: the call is slow, or only its connection was lost
            self._began = None
            self._try_seconds *= 2
        elif self._began is None:
            self._began = time.monotonic() - self._try_seconds

    def _is_healthy(self) -> bool:
        try:
            return self._connections.exchange(_HEALTH, _HEALTH_SECONDS).body == HEALTHY
        except (NotSent, NoAnswer):
            return False

    def refused(self, response: Response) -> None:
        """Backs off before the next try, or raises the error that the response stands for."""
        status, error = response.status, error_in(response.body)
        if isinstance(error, Unavailable) and status == 503:
            self._back_off(str(error), error.outcome_unknown, response.retry_after)
        elif error is None and status in _TRY_LATER + _GATEWAY_ERRORS:
            self._back_off(
                f"a proxy answered with HTTP status {status}", status in _GATEWAY_ERRORS, response.retry_after
            )
        elif isinstance(error, Unavailable) or status >= 500:
            raise Unavailable(str(error or _not_worktray(self._connections, status)), self._writes)
        elif self._maybe_done and (error is None or status == 401):
            # This refusal does not tell whether the earlier try took effect.
            raise Unavailable(f"An answer was lost, and its repeat was refused with HTTP status {status}.", True)
        else:
            raise error or InvalidInput(_not_worktray(self._connections, status))

    def _back_off(self, cause: str, maybe_done: bool, retry_after: float = 0) -> None:
        self._maybe_done |= maybe_done and self._writes
        self._began = self._began or time.monotonic()
        left = self._began + self._timeout - time.monotonic()
        self._connections.closed.wait(min(retry_after + self._pause * random.uniform(0.5, 1), left))
        self._pause = min(2 * self._pause, 1)
        if left <= retry_after:
            self._connections.require_open()
            problem = f"Could not use {self._connections.url} for {self._timeout:g} seconds: {cause}"
            raise unavailable(problem, self._maybe_done) from None


def check_server(connections: Connections, timeout: float) -> None:
    """Checks the URL before any token is sent. A mistyped one fails at once; only a 408 or 429 is retried."""
    outage, request = Outage(connections, timeout, writes=False), Request("GET", VERSION_PATH, {})
    try:
        while (response := connections.exchange(request, _FIRST_CHECK_SECONDS)).status in _TRY_LATER:
            outage.refused(response)
    except (NotSent, NoAnswer) as error:
        raise Unavailable(
            f"Cannot reach {connections.url}: {str(error).rstrip('.')}. Check the URL, and that the server runs."
        ) from None
    if response.body == HEALTHY:  # it would give out items in answers that this version cannot read
        raise InvalidInput(f"The server at {connections.url} runs an older worktray. Upgrade it before its clients.")
    if not response.body.startswith(HEALTHY[:-1]) and not isinstance(error_in(response.body), Unavailable):
        kind = Unavailable if response.status >= 500 else InvalidInput
        raise kind(_not_worktray(connections, response.status))


def _not_worktray(connections: Connections, status: int) -> str:
    if 300 <= status < 400:
        advice = "It redirects, and the token is sent nowhere else: give the final URL, perhaps with https."
    elif status == 407:
        advice = "The proxy wants a login: write HTTP_PROXY as http://user:password@host:port."
    elif status == 413:
        advice = "Raise the proxy's limit on the size of a request."
    else:
        advice = "Check the URL, and any proxy on the way."
    return f"{connections.url} answered with HTTP status {status}, and not as a worktray server. {advice}"
