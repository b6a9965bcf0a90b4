"""Clients that fall silent, or send too much before they have shown a token."""

import socket
import time
from contextlib import ExitStack, suppress

import pytest

import worktray
from tests.server.calling import begun, status_on
from tests.server.certificates import make_certificates
from tests.support.needs import eventually
from tests.support.server import serve
from worktray.client.backends.network import tls_context
from worktray.server.hosting import running

HEALTH = b"GET /healthz HTTP/1.1\r\n\r\n"


def stalled_clients(served, stack, trust=None):
    """A connection for each place at which a client can stop."""
    with worktray.connect(served.url, token=served.token, ca_file=trust) as tray:
        item = tray.create_queue("q").add()
        item.attach("large", content=bytes(16_000_000))
    token = f"Authorization: Bearer {served.token}\r\n"
    starts = [
        "",
        "GET /healthz HTTP/1.1\r\nHo",
        f"POST /v1/queues/q/items HTTP/1.1\r\n{token}Content-Length: 2\r\n\r\n{{",
        f"GET /v1/items/{item.id}/files/large HTTP/1.1\r\n{token}Connection: close\r\n\r\n",
        f"GET /v1/backup HTTP/1.1\r\n{token}\r\n",
    ]
    for start in starts:
        connection = socket.create_connection(("127.0.0.1", served.port))
        if trust:
            connection = tls_context(trust).wrap_socket(connection, server_hostname="127.0.0.1")
        stack.enter_context(connection).sendall(start.encode())
    eventually(lambda: served.connections)


def test_the_server_hangs_up_on_silent_clients(served, monkeypatch):
    with ExitStack() as stack:
        stalled_clients(served, stack)
        refused = stack.enter_context(begun(served, "/v1/queues/q/items", "wt_unknown", length=2))
        assert status_on(refused) == 401
        refused.sendall(b"{")
        monkeypatch.setattr(running, "_SILENT_SECONDS", 0)
        eventually(lambda: not served.connections)


def test_a_head_that_trickles_in_counts_as_silence(served, monkeypatch):
    monkeypatch.setattr(running, "_SILENT_SECONDS", 0.2)
    with socket.create_connection(("127.0.0.1", served.port)) as client:
        client.sendall(b"GET /")
        with pytest.raises(ConnectionError):
            eventually(lambda: client.sendall(b"a"))


def test_a_long_poll_and_a_connection_between_requests_stay_open(served, api, monkeypatch):
    with (
        begun(served, "/v1/queues/invoices/take?wait=600") as waiting,
        begun(served, "/v1/queues/nowhere/take") as idle,
    ):
        assert status_on(idle) == 404
        eventually(lambda: served.polls)
        with socket.create_connection(("127.0.0.1", served.port)) as silent:
            monkeypatch.setattr(running, "_SILENT_SECONDS", 0)
            with suppress(ConnectionError):
                silent.recv(1)
        monkeypatch.undo()
        api("POST", "/v1/queues/invoices/items", {})
        assert status_on(waiting) == 200
        idle.sendall(HEALTH)
        eventually(lambda: b"200 OK" in idle.recv(65_536))


@pytest.mark.parametrize("has_tls", [False, True])
def test_silent_clients_do_not_hold_up_a_stop(has_tls, path, tmp_path, monkeypatch):
    monkeypatch.setattr(running, "_SILENT_SECONDS_WHEN_STOPPING", 0.05)
    ca, cert, key = make_certificates(tmp_path) if has_tls else [None] * 3

    with ExitStack() as clients:
        with serve(path, cert=cert, key=key) as served:
            stalled_clients(served, clients, ca)
            began = time.monotonic()
        assert time.monotonic() - began < 25  # a TLS goodbye is awaited for 30 seconds, and a request for 60


def test_a_head_over_the_limit_is_refused(served):
    with socket.create_connection(("127.0.0.1", served.port), timeout=20) as client, pytest.raises(ConnectionError):  # noqa: PT012
        client.sendall(b"GET / HTTP/1.1\r\nCookie: ")
        for _ in range(64):
            client.sendall(b"a" * 1_000_000)
