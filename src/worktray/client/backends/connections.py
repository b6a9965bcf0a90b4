"""HTTP connections to one server, which threads share, and which never cross a fork.

A general client's pool cannot end another thread's long poll, nor always tell whether a failed request was sent.
"""

import socket
import ssl
import threading
from contextlib import suppress
from functools import partial
from http.client import HTTPException
from urllib.parse import quote, urlsplit

from worktray.client.backends.exchange import Connection, Response, SecureConnection, Sink
from worktray.client.backends.remote_format import Request
from worktray.model import this_process
from worktray.model.errors import InvalidInput

_CONNECT_SECONDS = 10
_BROKEN = (OSError, HTTPException)


class NotSent(Exception):
    """No connection could be made."""


class NoAnswer(Exception):
    """The request may have arrived, but its answer did not."""


class Silence(NoAnswer):
    """The connection stayed open, and nothing came."""


class Connections:
    def __init__(self, url: str, ca_file: str | None) -> None:
        try:
            parts = urlsplit(url)
            if not parts.hostname or "@" in url or parts.query or parts.fragment:
                raise ValueError
            kind = partial(SecureConnection, context=_trusting(ca_file)) if parts.scheme == "https" else Connection
            port = parts.port or (443 if parts.scheme == "https" else 80)
            self._new = partial(kind, parts.hostname.encode("idna").decode(), port, timeout=_CONNECT_SECONDS)
            self._prefix = quote(parts.path.rstrip("/"), safe="/%")
        except ValueError:
            # The URL is not quoted, because it may hold a password.
            raise InvalidInput("Write the server's URL as https://host:port, and give the token apart.") from None
        self.url = f"{parts.scheme}://{parts.netloc}{self._prefix}"
        self.closed = threading.Event()
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._pid = this_process.pid
        self._idle: list[Connection] = []
        self._busy: set[Connection] = set()

    def exchange(self, request: Request, silence: float | None, sink: Sink | None = None) -> Response:
        """Sends the request once, and gives up when nothing has moved for `silence` seconds.

        The body of a successful answer goes to `sink`, if there is one.
        """
        connection, response = self._borrow(), None
        self._busy.add(connection)
        try:
            self.require_open()
            response = connection.exchange(request, self._prefix, silence, sink)
        except TimeoutError:
            raise Silence("it did not answer") from None
        except _BROKEN:
            raise NoAnswer("the connection broke before a whole answer came") from None
        finally:
            self._busy.discard(connection)
            if response and not self.closed.is_set():
                self._idle.append(connection)
            else:
                connection.close()
        return response

    def require_open(self) -> None:
        if self.closed.is_set():
            raise InvalidInput("This tray is closed. Connect again.")

    def close(self) -> None:
        self.closed.set()
        if self._pid != this_process.pid:
            return
        for connection in self._busy.copy():
            if opened := connection.sock:
                with suppress(OSError):  # ends another thread's long poll, so that it takes nothing
                    socket.socket.shutdown(opened, socket.SHUT_RDWR)
        while idle := self._take_idle():
            idle.close()

    def _borrow(self) -> Connection:
        if self._pid != this_process.pid:
            self._start_afresh()
        while idle := self._take_idle():
            if idle.is_open:
                return idle
            idle.close()
        self.require_open()
        try:
            connection = self._new()
            connection.connect()
        except ssl.SSLCertVerificationError as error:
            raise NotSent(
                f"its certificate is refused: {error.verify_message.rstrip('.')}. "
                "If your company's own CA signed it, give that as ca_file or WORKTRAY_CA_FILE"
            ) from None
        except _BROKEN as error:
            raise NotSent(error) from None
        return connection

    def _take_idle(self) -> Connection | None:
        try:
            return self._idle.pop()
        except IndexError:
            return None


def _trusting(ca_file: str | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file or None)
    except OSError as error:
        raise InvalidInput(f"Cannot read {ca_file} as CA certificates (PEM): {error}.") from None
