"""What a proxy on the way may make of an answer."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from worktray.client.backends.channel import NoAnswer, NotSent, TimedOut
from worktray.client.backends.connections import Connections
from worktray.protocol.http_format import Request

REQUEST = Request("POST", "/v1/renew", {}, b"{}")
WHOLE = b"HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\ntrue"
CHUNKS = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\ntr\r\n2\r\nue\r\n"


@contextmanager
def answering(*answers):
    """Connections to a server that gives each answer on a connection of its own, and then hangs up."""

    def serve(answer):
        with listener.accept()[0] as caller:
            request = b""
            while not request.endswith(REQUEST.body):
                request += caller.recv(1000)
            caller.sendall(answer)
        return request

    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as thread:
        listener.settimeout(10)
        served = [thread.submit(serve, answer) for answer in answers]
        with closing(Connections(f"http://127.0.0.1:{listener.getsockname()[1]}", None)) as connections:
            yield connections, served


@pytest.mark.parametrize(
    "answer",
    [WHOLE, CHUNKS + b"0\r\n\r\n", b"HTTP/1.0 200 OK\r\n\r\ntrue", b"HTTP/1.1 100 Continue\r\n\r\n" + WHOLE],
    ids=["with its length", "in chunks", "until the end", "after an interim answer"],
)
def test_an_answer_is_read_however_it_is_framed(answer):
    with answering(answer) as (connections, _):
        response = connections.exchange(REQUEST, 30)
    assert (response.status, response.body) == (200, b"true")


@pytest.mark.parametrize(
    "answer", [b"", WHOLE[:20], WHOLE[:-1], CHUNKS, b"HTTP/1.1 100 Continue\r\n\r\n", b"SSH-2.0\r\n"]
)
def test_an_answer_that_is_not_whole_counts_as_lost(answer):
    with answering(answer) as (connections, _), pytest.raises(NoAnswer):
        connections.exchange(REQUEST, 30)


def test_no_request_is_sent_on_a_connection_that_was_hung_up_meanwhile():
    with answering(WHOLE, WHOLE) as (connections, served):
        connections.exchange(REQUEST, 30)
        served[0].result()
        assert connections.exchange(REQUEST, 30).body == b"true"


@pytest.mark.parametrize("answer", [WHOLE[:20], WHOLE[:-1], CHUNKS])
def test_a_download_that_is_not_whole_counts_as_lost(answer):
    with answering(answer) as (connections, _), pytest.raises(NoAnswer):
        connections.exchange(REQUEST, 30, len)


def test_a_request_names_its_sender_and_asks_for_no_compression():
    with answering(WHOLE) as (connections, served):
        connections.exchange(REQUEST, 30)
    assert {b"User-Agent: worktray/3", b"Accept-Encoding: identity"} < set(served[0].result().splitlines())


def test_ctrl_c_in_the_middle_of_an_answer_passes_through():
    def interrupt(piece):
        raise KeyboardInterrupt

    with answering(WHOLE) as (connections, _), pytest.raises(KeyboardInterrupt):
        connections.exchange(REQUEST, 30, interrupt)


def test_a_request_that_found_no_listener_counts_as_not_sent():
    with socket.socket() as deaf, pytest.raises(NotSent, match="refused"):  # noqa: PT012
        deaf.bind(("127.0.0.1", 0))
        Connections(f"http://127.0.0.1:{deaf.getsockname()[1]}", None).exchange(REQUEST, 30)


@pytest.mark.parametrize("size", [2, 32_000_000], ids=["while it answers", "while it reads"])
def test_a_server_that_falls_silent_is_given_up_on(size):
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        closing(Connections(f"http://127.0.0.1:{listener.getsockname()[1]}", None)) as connections,
        pytest.raises(TimedOut),
    ):
        connections.exchange(Request("POST", "/", {}, bytes(size)), 0.05)
