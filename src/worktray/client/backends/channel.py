"""One HTTP connection, kept by libcurl. All that worktray sends over HTTP goes through one of these."""

import errno
import selectors
import socket
import sys
import threading
import time
from collections.abc import Generator
from contextlib import suppress
from typing import Any

import pycurl

from worktray.client.backends.network import Route
from worktray.protocol.http_format import USER_AGENT, Request

CONNECT_SECONDS = 10
_BROKEN = "the connection broke before a whole answer came"
_LONGEST_SLEEP = 0.25  # on Windows, Python sees Ctrl-C only between two sleeps
_FIXED_HEADERS = ["Accept-Encoding: identity", "Expect:"]  # an empty value leaves the header out

if sys.platform == "win32":
    _Selector = selectors.SelectSelector
else:
    _Selector = selectors.PollSelector


class NotSent(Exception):
    """No connection could be made."""


class Untrusted(NotSent):
    """The server's certificate is refused."""


class NoAnswer(Exception):
    """The request may have arrived, but its answer did not."""


class TimedOut(NoAnswer):
    """The request timed out on an open connection."""


class Channel:
    """Carries one request at a time, and connects again when it must.

    Python does the waiting, so that it sees Ctrl-C at once. pycurl's own `select` also fails past 1,024 open files.
    """

    def __init__(self, route: Route) -> None:
        self.head: list[bytes] = []
        """The lines of the answer's status and headers, as far as they have come."""
        self.body: list[bytes] = []
        self._route, self._sends = route, _Sends(self.head)
        self._socket, self._socket_lock = -1, threading.RLock()
        self._selector = selector = _Selector()
        self._multi = pycurl.CurlMulti()
        self._multi.setopt(pycurl.M_MAXCONNECTS, 1)
        self._multi.setopt(pycurl.M_SOCKETFUNCTION, lambda wanted, number, *_: _watch(selector, number, wanted))
        self._curl = pycurl.Curl()
        for option, value in {
            pycurl.HTTP_VERSION: pycurl.CURL_HTTP_VERSION_1_1,
            pycurl.NOSIGNAL: True,
            pycurl.PATH_AS_IS: True,
            pycurl.USERAGENT: USER_AGENT,
            pycurl.CONNECTTIMEOUT: CONNECT_SECONDS,
            pycurl.PREREQFUNCTION: self._sends.allow_one,
            pycurl.HEADERFUNCTION: self.head.append,
            pycurl.WRITEFUNCTION: self.body.append,
            **route.options,
        }.items():
            self._curl.setopt(option, value)

    @property
    def is_sent(self) -> bool:
        return self._sends.count > 0

    @property
    def status(self) -> int:
        return int(self._curl.getinfo(pycurl.RESPONSE_CODE))

    @property
    def retry_after(self) -> float:
        return float(self._curl.getinfo(pycurl.RETRY_AFTER))

    def transfer(self, url: str, request: Request, silence: float | None) -> Generator[None, None, None]:
        """Sends the request once, and gives up when no data has moved for `silence` seconds.

        It yields before each wait. Closing the iterator there hangs up.
        """
        self._prepare(url, request)
        self._multi.add_handle(self._curl)
        try:
            is_running, moved_at = self._act(pycurl.SOCKET_TIMEOUT), time.monotonic()
            while is_running:
                yield
                if ready := self._wait():
                    moved_at = time.monotonic()
                elif silence is not None and self.is_sent and time.monotonic() > moved_at + silence:
                    raise TimedOut("it did not answer")
                for number in ready or [pycurl.SOCKET_TIMEOUT]:
                    is_running = self._act(number)
            for _, code, text in self._multi.info_read()[2]:
                raise self._error(code, text)
            if not self.head or self.head[-1].strip():  # libcurl takes headers that were cut off for an empty answer
                raise NoAnswer(_BROKEN)
        finally:
            with self._socket_lock:
                self._multi.remove_handle(self._curl)
                self._socket = self._curl.getinfo(pycurl.ACTIVESOCKET)
            self._curl.setopt(pycurl.POSTFIELDS, b"")  # an idle channel must not keep a large body alive

    def _prepare(self, url: str, request: Request) -> None:
        self.head.clear()
        self.body.clear()
        self._sends.count = 0
        setopt = self._curl.setopt
        setopt(pycurl.URL, url)
        if request.method == "GET" and not request.body:
            setopt(pycurl.HTTPGET, True)
        else:
            setopt(pycurl.POSTFIELDS, request.body)
        setopt(pycurl.CUSTOMREQUEST, request.method)
        setopt(pycurl.HTTPHEADER, _FIXED_HEADERS + [f"{name}: {value}" for name, value in request.headers.items()])

    def _act(self, number: int) -> bool:
        """Lets libcurl read or write what it can on this socket. Returns whether the transfer goes on."""
        with self._socket_lock:
            _, running = self._multi.socket_action(number, 0)
            self._socket = self._curl.getinfo(pycurl.ACTIVESOCKET)
        return running > 0

    def _wait(self) -> list[int]:
        """The sockets that have become ready."""
        next_timer = self._multi.timeout() / 1000
        seconds = next_timer if 0 <= next_timer < _LONGEST_SLEEP else _LONGEST_SLEEP
        if not self._selector.get_map():  # Windows refuses to wait on no socket
            time.sleep(seconds)
            return []
        return [key.fd for key, _ in self._selector.select(seconds)]

    def _error(self, code: int, text: str) -> Exception:
        if self.is_sent:
            return NoAnswer(_BROKEN)
        if code == pycurl.E_PEER_FAILED_VERIFICATION:
            return Untrusted(self._route.why_untrusted(text))
        if code == pycurl.E_COULDNT_CONNECT and self._curl.getinfo(pycurl.OS_ERRNO) == errno.ECONNREFUSED:
            text = "the connection was refused"
        return NotSent(self._route.why_not_connected(text))

    def duplicate_socket(self) -> socket.socket:
        """A second handle on the connection, which keeps it open when libcurl closes its own."""
        with self._socket_lock:
            return socket.socket(fileno=socket.dup(self._socket))

    def hang_up(self) -> None:
        """Breaks off what another thread is sending or waiting for."""
        with suppress(OSError), self.duplicate_socket() as connection:
            connection.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        with self._socket_lock:
            self._socket = -1
            self._curl.close()
            self._multi.close()

    def leave_to_parent(self) -> None:
        """For a forked child. The channel is never freed, because libcurl would then end the parent's TLS session."""
        import ctypes

        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self))
        with suppress(OSError):  # or the server would not notice when the parent dies in a poll
            socket.close(self._socket)


class _Sends:
    """Allows one send of a request. On a connection that broke, libcurl would silently send it again."""

    def __init__(self, head: list[bytes]) -> None:
        self.count, self._head = 0, head

    def allow_one(self, *_: Any) -> int:
        self._head.clear()  # so far it holds only a proxy's answer to CONNECT
        self.count += 1
        return pycurl.PREREQFUNC_OK if self.count == 1 else pycurl.PREREQFUNC_ABORT


def _watch(selector: selectors.BaseSelector, number: int, wanted: int) -> None:
    if number in selector.get_map():
        selector.unregister(number)
    if wanted in _EVENTS:
        selector.register(number, _EVENTS[wanted])


_EVENTS = {
    pycurl.POLL_IN: selectors.EVENT_READ,
    pycurl.POLL_OUT: selectors.EVENT_WRITE,
    pycurl.POLL_INOUT: selectors.EVENT_READ | selectors.EVENT_WRITE,
}
