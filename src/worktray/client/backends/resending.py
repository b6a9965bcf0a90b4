"""Sending a request again and again until it is answered, or the outage has lasted too long."""

import random
import re
import time

from msgspec import structs

from worktray.client.backends.connections import Connections, NoAnswer, NotSent, Response, Silence, Sink
from worktray.client.backends.remote_format import HEALTH_PATH, HEALTHY, TIMEOUT_HEADER, Request, error_in
from worktray.model.errors import InvalidInput, Unavailable

_TURNED_AWAY = (408, 429)
_IN_TROUBLE = (502, 503, 504)
_HEALTH = Request("GET", HEALTH_PATH, {})
_EFFECT = re.compile(r" The call (changed nothing|may have taken effect).*")
_LEAST_SILENCE = 2
_SERVER_TIMEOUT = 20
_HEALTH_SECONDS = 3
_GREETING_SECONDS = 15


class Outage:
    """The failures of one call."""

    def __init__(self, connections: Connections, timeout: float, writes: bool) -> None:
        self._connections, self._timeout, self._writes = connections, timeout, writes
        self.silence = max(timeout / 2, _LEAST_SILENCE)
        """How long one sending may go unanswered, beyond its own `wait`."""
        self._began: float | None = None
        self._pause = 0.005
        self._maybe_done = False

    def send(self, request: Request, wait: float | None = 0, sink: Sink | None = None) -> Response | None:
        """The successful answer, or None when it is time to send again. Raises what will not pass."""
        # The server must report a locked database before this gives up on it. After a lost answer it need not,
        # because the lock may then be that of the first sending, which is only slow.
        if self.silence <= _SERVER_TIMEOUT and not self._maybe_done:
            request = structs.replace(request, headers={**request.headers, TIMEOUT_HEADER: f"{self._timeout / 5:f}"})
        try:
            response = self._connections.exchange(request, None if wait is None else wait + self.silence, sink)
        except NotSent as error:
            self._sit_out(str(error), maybe_done=False)
        except NoAnswer as error:
            if isinstance(error, Silence):
                self._note_silence()
            self._sit_out(str(error), maybe_done=True)
        else:
            if response.status < 300:
                self._began = None
                return response
            self.refused(response)
        return None

    def _note_silence(self) -> None:
        if self._is_healthy():  # so it is no outage: the call is a large one, or only its connection was lost
            self._began = None
            self.silence *= 2
        elif self._began is None:
            self._began = time.monotonic() - self.silence

    def _is_healthy(self) -> bool:
        try:
            return self._connections.exchange(_HEALTH, _HEALTH_SECONDS).body == HEALTHY
        except (NotSent, NoAnswer):
            return False

    def refused(self, response: Response) -> None:
        """Pauses before the next sending, or raises the error that the answer stands for."""
        status, error = response.status, error_in(response.body)
        if isinstance(error, Unavailable) and status == 503:
            self._sit_out(str(error), error.outcome_unknown, response.retry_after)
        elif error is None and status in _TURNED_AWAY + _IN_TROUBLE:
            self._sit_out(f"a proxy answered with HTTP status {status}", status in _IN_TROUBLE, response.retry_after)
        elif isinstance(error, Unavailable) or status >= 500:
            raise Unavailable(str(error or _stranger(self._connections, status)), self._writes)
        elif self._maybe_done and (error is None or status == 401):
            # This refusal says nothing of the earlier sending.
            raise Unavailable(f"An answer was lost, and its repeat was refused with HTTP status {status}.", True)
        else:
            raise error or InvalidInput(_stranger(self._connections, status))

    def _sit_out(self, cause: str, maybe_done: bool, retry_after: float = 0) -> None:
        self._maybe_done |= maybe_done and self._writes
        self._began = self._began or time.monotonic()
        left = self._began + self._timeout - time.monotonic()
        self._connections.closed.wait(min(retry_after + self._pause * random.uniform(0.5, 1), left))
        self._pause = min(2 * self._pause, 1)
        if left <= retry_after:
            self._connections.require_open()
            cause = _EFFECT.sub("", cause).rstrip(".")  # a server knows only of the sending that it answered
            effect = "may have taken effect" if self._maybe_done else "changed nothing"
            raise Unavailable(
                f"Could not use {self._connections.url} for {self._timeout:g} seconds: {cause}. The call {effect}.",
                self._maybe_done,
            ) from None


def greet(connections: Connections, timeout: float) -> None:
    """Reports a mistyped URL at once, before any token is sent. It waits only if it is told to come back later."""
    outage = Outage(connections, timeout, writes=False)
    try:
        while (response := connections.exchange(_HEALTH, _GREETING_SECONDS)).status in _TURNED_AWAY:
            outage.refused(response)
    except (NotSent, NoAnswer) as error:
        raise Unavailable(
            f"Cannot reach {connections.url}: {str(error).rstrip('.')}. Check the URL, and that the server runs."
        ) from None
    if response.body != HEALTHY and not isinstance(error_in(response.body), Unavailable):
        kind = Unavailable if response.status >= 500 else InvalidInput
        raise kind(_stranger(connections, response.status))


def _stranger(connections: Connections, status: int) -> str:
    if 300 <= status < 400:
        advice = "It redirects, and the token is sent nowhere else: give the final URL, perhaps with https."
    elif status == 407:
        advice = "The proxy wants a login: write HTTP_PROXY as http://user:password@host:port."
    elif status == 413:
        advice = "Raise the proxy's limit on the size of a request."
    else:
        advice = "Check the URL, and any proxy on the way."
    return f"{connections.url} answered with HTTP status {status}, and not as a worktray server. {advice}"
