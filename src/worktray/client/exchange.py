"""One connection to a server. `http.client` writes its requests, and httptools reads the answers.

The reader of `http.client`, on which urllib3 and requests are built too, takes longer than the server's commit.
"""

import selectors
import socket
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from http.client import HTTPConnection, HTTPException, HTTPSConnection, RemoteDisconnected
from typing import Any, cast

import httptools

from worktray.client.remote_format import Request
from worktray.model.limits import MIB

Sink = Callable[[bytes], object]

_READ_BYTES = 65_536
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)  # neither needs a file of its own


class Response:
    """An answer, as `http.client` wants it. A successful one's body goes to the sink, if there is one."""

    status = 0
    will_close = True
    _is_whole = _has_length = False

    def __init__(self, sink: Sink | None, sock: socket.socket, method: str) -> None:
        self._sink, self._socket = sink, sock
        self._pieces: list[bytes] = []

    @property
    def body(self) -> bytes:
        return b"".join(self._pieces)

    def begin(self) -> None:
        self._parser = httptools.HttpResponseParser(self)
        try:
            while not self._is_whole and (data := self._socket.recv(_READ_BYTES)):
                self._parser.feed_data(data)
        except httptools.HttpParserCallbackError as error:  # the sink's, or Ctrl-C
            raise error.__context__ or error from None
        finally:
            del self._parser  # they refer to each other
        if not self._is_whole and (self._has_length or self.status < 200):
            raise RemoteDisconnected("the answer broke off")

    def isclosed(self) -> bool:
        return True

    def close(self) -> None:
        pass

    def on_header(self, name: bytes, _: bytes) -> None:
        self._has_length |= name.lower() in (b"content-length", b"transfer-encoding")

    def on_headers_complete(self) -> None:
        if self._is_whole:
            raise HTTPException("one request got two answers")
        self.status = self._parser.get_status_code()

    def on_body(self, piece: bytes) -> None:
        (self._sink if self._sink and self.status == 200 else self._pieces.append)(piece)

    def on_message_complete(self) -> None:
        self._is_whole, self.will_close = self.status >= 200, not self._parser.should_keep_alive()


class Connection(HTTPConnection):
    auto_open = False
    _unsent = b""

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
        self.putrequest(request.method, prefix + request.target, skip_accept_encoding=True)
        for name, value in request.headers.items():
            self.putheader(name, value)
        self.putheader("Content-Length", str(len(request.body)))
        self.endheaders()
        unsent = memoryview(self._unsent + request.body)
        # A proxy may refuse a large body and hang up. Its answer says more than the broken pipe does.
        with suppress(ConnectionError):
            for start in range(0, len(unsent), MIB):  # each piece has its own time limit
                self.sock.sendall(unsent[start : start + MIB])
        self.response_class = partial(Response, sink)  # type: ignore[assignment]
        return cast(Response, self.getresponse())

    def send(self, data: Any) -> None:
        """Keeps the head to go with the body, so that the server is woken once."""
        self._unsent = data


class SecureConnection(Connection, HTTPSConnection):
    pass
