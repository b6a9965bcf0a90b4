import socket
import sys

import pytest

import worktray


@pytest.mark.skipif(sys.platform != "win32", reason="Only Windows has the proactor loop")
def test_a_client_that_resets_while_it_is_accepted_does_not_close_the_listener(served, remote, monkeypatch):
    def reset_once(_):
        monkeypatch.undo()
        raise ConnectionResetError

    monkeypatch.setattr(socket.socket, "getpeername", reset_once)  # the last step of an accept
    with socket.create_connection(("127.0.0.1", served.port)), worktray.connect(served.url, token=served.token) as tray:
        assert tray.queues() == []
    assert socket.socket.getpeername is not reset_once
