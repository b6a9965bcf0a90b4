"""HTTP connections to one server. urllib3 pools them; this adds whether a failed request may have been sent."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from http.client import HTTPException
from typing import Any
from weakref import WeakValueDictionary

import urllib3
from msgspec import Struct, structs
from urllib3.exceptions import HTTPError, InvalidHeader, ReadTimeoutError

from worktray.client.backends import network
from worktray.model.errors import tray_is_closed
from worktray.model.limits import MIB
from worktray.protocol.http_format import Request
from worktray.support.this_process import ResetByFork

Sink = Callable[[bytes], object]

_CONNECT_SECONDS = 10
_BROKEN = "the connection broke before a whole answer came"
_NO_RETRIES = urllib3.Retry(False, redirect=False)


class NotSent(Exception):
    """No connection could be made."""


class NoAnswer(Exception):
    """The request may have arrived, but its answer did not."""


class TimedOut(NoAnswer):
    """The request timed out on an open connection."""


class _SendOnlyBody(bytes):
    """Marks the body of a request whose answer urllib3 must not wait for."""


class _Sent(Exception):
    """Carries a duplicate of that request's socket out of urllib3, which then closes its own."""


class Response(Struct, gc=False):
    status: int
    body: bytes
    retry_after: float = 0


class Connections(ResetByFork):
    """The connection pool. Threads share it, and a forked child makes its own."""

    def __init__(self, url: str, ca_file: str | None) -> None:
        self.url = network.server_url(url)
        self.closed = threading.Event()
        self._ca_file, self._proxy = ca_file, network.proxy_for(self.url)
        self._is_plain = self.url.startswith("http://")
        # A proxy that does not tunnel needs the whole URL in each request.
        self._prefix = self.url if self._proxy and self._is_plain else urllib3.util.parse_url(self.url).path or ""
        super().__init__()
        self._open_pool()  # now, so that a bad `ca_file` is reported at once

    def _reset(self) -> None:
        self._pool: urllib3.HTTPConnectionPool | None = None
        self._sockets: WeakValueDictionary[int, Any] = WeakValueDictionary()

    def _open_pool(self) -> urllib3.HTTPConnectionPool:
        trust = None if self._is_plain else network.tls_context(self._ca_file)
        no_delay = urllib3.connection.HTTPConnection.default_socket_options  # urllib3 would drop it for a proxy
        options: dict[str, Any] = {"maxsize": 0, "ssl_context": trust, "socket_options": no_delay}  # 0 is no limit
        pool = network.pool_manager(self._proxy, **options).connection_from_url(self.url)
        pool.ConnectionCls = self._watched(pool.ConnectionCls)
        self._pool = pool
        return pool

    def _watched(self, base: Any) -> Any:
        """Subclasses urllib3's connection to raise `NotSent`. Its own errors do not say if a request went out."""
        owner = self

        class Connection(base):  # type: ignore[misc]
            collected: list[bytes] | None = None

            def connect(self: Any) -> None:
                silence, self.timeout = self.timeout, _CONNECT_SECONDS
                try:
                    super().connect()
                except (OSError, HTTPException, HTTPError) as error:
                    cause = error.__cause__ or error
                    raise NotSent(network.why_not_connected(cause, owner._ca_file, owner._proxy)) from None
                self.timeout = silence
                self.sock.settimeout(silence)
                owner._sockets[id(self)] = getattr(self.sock, "socket", self.sock)  # TLS inside TLS wraps the socket
                owner.require_open()

            def request(self: Any, method: str, url: str, body: Any = None, **options: Any) -> None:
                # A small body goes out together with the headers, so that the server is woken only once.
                parts: list[bytes] = []
                self.collected = parts if isinstance(body, bytes) else None
                try:
                    super().request(method, url, body, **options)
                finally:
                    self.collected = None
                if parts:
                    self.send(b"".join(parts))
                if isinstance(body, _SendOnlyBody):
                    raise _Sent(socket.socket(fileno=socket.dup(self.sock.fileno())))

            def send(self: Any, data: bytes) -> None:
                if self.collected is None:
                    super().send(data)
                else:
                    self.collected.append(data)

        return Connection

    def exchange(self, request: Request, silence: float | None, sink: Sink | None = None) -> Response:
        """Sends the request once, and gives up when no data has moved for `silence` seconds.

        The body of a successful answer goes to `sink`, if there is one.
        """
        self.require_open()
        size = len(request.body)
        # Send a large body in pieces, so that the timeout applies to each piece and not to the whole.
        pieces = (request.body[start : start + MIB] for start in range(0, size, MIB))
        try:
            with (self._pool or self._open_pool()).urlopen(
                request.method,
                self._prefix + request.target,
                request.body if size <= MIB or isinstance(request.body, _SendOnlyBody) else pieces,
                {"User-Agent": "worktray", "Content-Length": str(size), **request.headers},
                retries=_NO_RETRIES,
                redirect=False,
                assert_same_host=False,
                timeout=silence,
                preload_content=False,
            ) as answer:
                return _read(answer, sink)
        except HTTPError as error:
            is_silent = isinstance(error, ReadTimeoutError) or isinstance(error.__context__, TimeoutError)
            raise TimedOut("it did not answer") if is_silent else NoAnswer(_BROKEN) from None

    def send_only(self, request: Request) -> socket.socket:
        """Sends the request, and returns the bare socket, on which an event loop can wait for the answer to begin."""
        try:
            self.exchange(structs.replace(request, body=_SendOnlyBody(request.body)), _CONNECT_SECONDS)
        except _Sent as sent:
            bare: socket.socket = sent.args[0]
            bare.setblocking(False)
            self._sockets[id(bare)] = bare
            return bare
        raise NoAnswer(_BROKEN)  # the server hung up while it was being sent

    def require_open(self) -> None:
        if self.closed.is_set():
            raise tray_is_closed()

    def close(self) -> None:
        self.closed.set()
        for opened in filter(None, [found() for found in self._sockets.valuerefs()]):
            with suppress(OSError):  # ends another thread's long poll, so that it takes nothing
                socket.socket.shutdown(opened, socket.SHUT_RDWR)
        if self._pool:
            self._pool.close()


def _read(answer: Any, sink: Sink | None) -> Response:
    response = Response(answer.status, b"")
    if sink and answer.status == 200:
        for piece in answer.stream(MIB):
            sink(piece)
    else:
        response.body = answer.read()
    if answer.status >= 300:
        with suppress(InvalidHeader):
            response.retry_after = _NO_RETRIES.get_retry_after(answer) or 0
    elif answer.length_remaining is None and not (answer.chunked or answer.tell()):
        raise NoAnswer(_BROKEN)  # urllib3 mistakes truncated headers for a complete, empty answer
    return response
