"""A TCP proxy on loopback that loses answers, in front of a server or PostgreSQL."""

import socket
import threading
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

COMMIT = b"COMMIT\0"
"""Without its end, this would also match BEGIN ISOLATION LEVEL READ COMMITTED."""


class Proxy:
    """Use it as a context manager, and connect to `.url`."""

    def __init__(self, url):
        self._target = ("127.0.0.1", urlsplit(url).port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._address = self._listener.getsockname()
        self.url = url.replace(f":{self._target[1]}", f":{self._address[1]}", 1)
        self.lost = 0
        """How many answers it has lost."""
        self._marker, self._times, self._then, self._only_delays = b"", 0, None, False
        self._sockets = set()
        self._is_closed = self._is_down = False
        self._acceptor = threading.Thread(target=self._accept, daemon=True)

    def __enter__(self):
        self._acceptor.start()
        return self

    def __exit__(self, *_):
        self.close()

    def lose_answer(self, to=b"", times=1, then=None):
        """Delivers the next request that holds the bytes `to`, and hangs up when its answer begins to come.

        For PostgreSQL, `to` is `COMMIT`, or a value in a lone statement. `then` runs before the caller can notice.
        """
        self._marker, self._times, self._then, self._only_delays = to, times, then, False

    def delay_answer(self, to, until):
        """Holds back the answer to the next request that holds the bytes `to`, until that function has returned."""
        self._marker, self._times, self._then, self._only_delays = to, 1, until, True

    def cut(self):
        """Hangs up on every open connection."""
        _hang_up(*self._sockets.copy())

    @contextmanager
    def down(self):
        """Meanwhile it hangs up on everybody."""
        self._is_down = True
        self.cut()
        yield
        self._is_down = False

    def close(self):
        """From now on, connections are refused."""
        if not self._is_closed:
            self._is_closed = True
            socket.create_connection(self._address).close()  # wakes accept()
            self._acceptor.join()
            self.cut()

    def _accept(self):
        with self._listener:
            while True:
                client, _ = self._listener.accept()
                if self._is_closed:
                    client.close()
                    return
                if self._is_down:
                    client.close()
                else:
                    threading.Thread(target=self._relay, args=(client,), daemon=True).start()

    def _relay(self, client):
        with client, suppress(OSError), socket.create_connection(self._target) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                self._sockets.add(end)
            if self._is_down:  # it was accepted just before
                _hang_up(client, server)
            doomed = threading.Event()
            asking = threading.Thread(target=self._pass_requests, args=(client, server, doomed), daemon=True)
            asking.start()
            try:
                self._pass_answers(client, server, doomed)
            finally:
                _hang_up(client, server)
                asking.join()
                self._sockets -= {client, server}

    def _pass_requests(self, client, server, doomed):
        with suppress(OSError):
            while data := client.recv(65_536):
                if self._times and self._marker in data and not doomed.is_set():
                    self._times -= 1
                    doomed.set()
                server.sendall(data)
        _hang_up(server)

    def _pass_answers(self, client, server, doomed):
        while data := server.recv(65_536):
            if doomed.is_set() and self._only_delays:
                doomed.clear()
                self._then()
            elif doomed.is_set():
                self.lost += 1
                if self._then:
                    self._then()
                return
            client.sendall(data)


def _hang_up(*ends):
    for end in ends:
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
