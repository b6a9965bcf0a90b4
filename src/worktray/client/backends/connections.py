"""The connections to one server. Threads share them, and a forked child makes its own."""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from weakref import WeakSet

from msgspec import Struct

from worktray.client.backends import network
from worktray.client.backends.channel import CONNECT_SECONDS, Channel, NoAnswer
from worktray.model.errors import tray_is_closed
from worktray.protocol.http_format import Request
from worktray.support.this_process import ResetByFork

Sink = Callable[[bytes], object]


class Response(Struct, gc=False):
    status: int
    body: bytes
    retry_after: float = 0


class Connections(ResetByFork):
    def __init__(self, url: str, ca_file: str | None) -> None:
        self.url = network.server_url(url)
        self.closed = threading.Event()
        self._route = network.Route(self.url, ca_file)
        self._channels: list[Channel] = []
        super().__init__()

    def _reset(self) -> None:
        while self._channels:
            self._channels.pop().leave_to_parent()
        self._idle: list[Channel] = []
        self._handed_out: WeakSet[socket.socket] = WeakSet()

    def exchange(self, request: Request, silence: float | None, sink: Sink | None = None) -> Response:
        """Sends the request once. The body of a successful answer goes to `sink`, if there is one."""
        with self._sending(request, silence) as (channel, steps):
            for _ in steps:
                self.require_open()
                if sink:
                    _pass_on(channel, sink)
            if sink:
                _pass_on(channel, sink)
            return Response(channel.status, b"".join(channel.body), channel.retry_after)

    def send_only(self, request: Request) -> socket.socket:
        """Sends the request, and returns the bare socket, on which an event loop can wait for the answer to begin."""
        with self._sending(request, CONNECT_SECONDS) as (channel, steps):
            for _ in steps:
                if channel.is_sent:
                    self._handed_out.add(bare := channel.duplicate_socket())
                    bare.setblocking(False)
                    return bare
        raise NoAnswer("it has answered already")

    @contextmanager
    def _sending(self, request: Request, silence: float | None) -> Iterator[tuple[Channel, Iterator[None]]]:
        self.require_open()
        channel = self._free_channel()
        try:
            with closing(channel.transfer(self.url + request.target, request, silence)) as steps:
                yield channel, steps
        finally:
            channel.body.clear()
            self._idle.append(channel)
            if self.closed.is_set():
                self._close_idle()

    def _free_channel(self) -> Channel:
        with suppress(IndexError):
            return self._idle.pop()
        self._channels.append(channel := Channel(self._route))
        return channel

    def require_open(self) -> None:
        if self.closed.is_set():
            raise tray_is_closed()

    def close(self) -> None:
        """Also ends the long polls of other threads, so that they take nothing."""
        self.closed.set()
        self._close_idle()
        for channel in self._channels.copy():
            channel.hang_up()
        for bare in list(self._handed_out):
            with suppress(OSError):
                bare.shutdown(socket.SHUT_RDWR)

    def _close_idle(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()


def _pass_on(channel: Channel, sink: Sink) -> None:
    if channel.body and channel.status == 200:
        sink(b"".join(channel.body))
        channel.body.clear()
