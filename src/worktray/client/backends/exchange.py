"""One connection to a server. It is `http.client` itself, because the clients built on it cost half as much again."""

import selectors
from collections.abc import Callable
from contextlib import suppress
from http.client import HTTPConnection, HTTPSConnection, IncompleteRead
from typing import Any

from msgspec import Struct

from worktray.client.backends.remote_format import Request
from worktray.model.limits import MIB

Sink = Callable[[bytes], object]

_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)  # neither needs a file of its own


class Response(Struct, gc=False):
    status: int
    body: bytes


class Connection(HTTPConnection):
    auto_open = False
    _head = b""

    def connect(self) -> None:
        super().connect()
        self._selector = _Selector()
        self._selector.register(self.sock, selectors.EVENT_READ)

    @property
    def is_open(self) -> bool:
        """Asked before sending, because afterwards nobody could say whether the request had arrived."""
        return self.sock is not None and not self._selector.select(0)

    def exchange(self, request: Request, prefix: str, silence: float | None, sink: Sink | None) -> Response:
        if self.sock.gettimeout() != silence:
            self.sock.settimeout(silence)
        self._send_whole(request, prefix)
        with self.getresponse() as answer:
            if answer.status < 300 and answer.length is None and not (answer.chunked or answer.peek()):
                raise IncompleteRead(b"")  # http.client takes a head that breaks off for a whole one
            if not (sink and answer.status == 200):
                return Response(answer.status, answer.read())
            while piece := answer.read(MIB):
                sink(piece)
            if answer.length:
                raise IncompleteRead(b"", answer.length)
        return Response(answer.status, b"")

    def _send_whole(self, request: Request, prefix: str) -> None:
        self.putrequest(request.method, prefix + request.target)
        self.putheader("User-Agent", "worktray")  # firewalls turn away a request with none
        self.putheader("Content-Length", str(len(request.body)))
        for name, value in request.headers.items():
            self.putheader(name, value)
        self.endheaders()
        unsent = memoryview(self._head + request.body)
        # A proxy may refuse a large body and hang up. Its answer says more than the broken pipe does.
        with suppress(ConnectionError):
            for start in range(0, len(unsent), MIB):  # each piece has its own time limit
                self.sock.sendall(unsent[start : start + MIB])

    def send(self, data: Any) -> None:
        """Keeps the head to go with the body, so that the server is woken once."""
        self._head = data


class SecureConnection(Connection, HTTPSConnection):
    pass
