"""The client on its way to a server: TLS, wrong URLs, proxies and silence."""

import socket
import sys
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import worktray
from tests.server.certificates import make_certificates
from tests.support.needs import IS_WINE, eventually
from tests.support.server import serve
from worktray.client.backends import resending
from worktray.engine.core.context import HANDLERS
from worktray.protocol.http_format import HEALTHY, VERSION_ANSWER
from worktray.protocol.operations.queues import Pause
from worktray.server.api.problems import problem


@contextmanager
def stranger(*answers):
    """Gives these answers in turn, each a status, a body and any headers. Yields its URL and the requests seen."""
    left, seen = list(answers), []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append((self.path, self.headers["Authorization"]))
            self.rfile.read(int(self.headers["Content-Length"] or 0))
            status, body, *headers = left.pop(0)
            self.send_response(status)
            for header in [("Location", "/elsewhere"), *headers]:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

        do_DELETE = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", seen
        server.shutdown()


def test_tls_is_verified_against_a_companys_own_ca(path, tmp_path, monkeypatch):
    ca, cert, key = make_certificates(tmp_path)
    with serve(path, cert=cert, key=key) as served:
        with pytest.raises(worktray.InvalidInput, match="CA certificates"):
            worktray.connect(served.url, ca_file=key)
        with pytest.raises(worktray.Unavailable, match="Check the URL"):
            worktray.connect(served.url.replace("https", "http"))
        monkeypatch.setenv("WORKTRAY_CA_FILE", ca)
        with worktray.connect(served.url, token=served.token) as tray:
            assert tray.create_queue("q").add("x" * 3_000_000).payload == "x" * 3_000_000


@pytest.mark.skipif(IS_WINE, reason="Wine checks no certificate for a program that leaves that to the system")
def test_a_certificate_of_an_unknown_ca_is_refused(path, tmp_path):
    _, cert, key = make_certificates(tmp_path)
    with serve(path, cert=cert, key=key) as served, pytest.raises(worktray.Unavailable, match="WORKTRAY_CA_FILE"):
        worktray.connect(served.url, token=served.token)


def test_a_certificate_for_another_host_is_refused(path, tmp_path):
    ca, cert, key = make_certificates(tmp_path, host="elsewhere.test")
    with (
        serve(path, cert=cert, key=key) as served,
        pytest.raises(worktray.Unavailable, match="certificate is refused") as error,
    ):
        worktray.connect(served.url, ca_file=ca)
    assert "WORKTRAY_CA_FILE" not in str(error.value)


@pytest.mark.skipif(sys.platform != "linux", reason="Only on Linux can a test add a CA to the system's")
def test_the_systems_cas_are_trusted_beside_a_ca_file(path, tmp_path, tmp_path_factory, monkeypatch):
    ca, cert, key = make_certificates(tmp_path)
    other_ca, *_ = make_certificates(tmp_path_factory.mktemp("other"))
    monkeypatch.setenv("SSL_CERT_FILE", ca)
    with serve(path, cert=cert, key=key) as served:
        worktray.connect(served.url).close()
        worktray.connect(served.url, ca_file=other_ca).close()


def test_a_mistyped_url_is_told_at_once(served):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(worktray.Unavailable, match="Cannot reach") as error:
            worktray.connect(f"http://127.0.0.1:{deaf.getsockname()[1]}", timeout=600)
    assert not error.value.outcome_unknown
    with pytest.raises(worktray.InvalidInput, match="not as a worktray server"):
        worktray.connect(f"{served.url}/tray")
    with pytest.raises(worktray.InvalidInput, match="not as a worktray server"):
        worktray.connect(f"{served.url}/v1")


def test_no_error_shows_a_token(served):
    for url, token in [
        (served.url, "sesame"),
        (served.url, "sesame\r\nX: 1"),
        (served.url, "sesame…"),
        (served.url.replace("//", "//me:sesame@"), None),
        (f"{served.url}?token=sesame", None),
    ]:
        with pytest.raises(worktray.Error) as error, worktray.connect(url, token=token) as tray:
            tray.queues()
        assert "sesame" not in str(error.value)
    with worktray.connect(served.url, token=f"{served.token}\n") as tray:
        assert tray.queues() == []


def test_an_older_server_is_sent_no_call():
    with stranger((200, HEALTHY)) as (url, seen), pytest.raises(worktray.InvalidInput, match="older worktray"):
        worktray.connect(url, token="t")
    assert len(seen) == 1


def test_a_client_of_0_2_adds_and_ends_items_but_takes_none_and_calls_no_step_undone(api, remote):
    def as_old_client(path, body=None):
        return api("POST", f"/v1/{path}", body, headers={"User-Agent": "worktray"})

    assert [as_old_client("queues/invoices/items").status for _ in range(2)] == [201, 201]
    held = remote.queue("invoices").take()
    step = {"claim": held.claim}
    assert as_old_client(f"items/{held.id}/steps/pay/begin", step).status == 200
    for refused in (as_old_client("queues/invoices/take"), as_old_client(f"items/{held.id}/steps/pay/fail", step)):
        assert (refused.status, "Upgrade worktray" in refused.json()["detail"]) == (410, True)
    assert as_old_client("together", [{"method": "POST", "path": "/v1/queues/invoices/take"}]).status == 410
    assert as_old_client(f"items/{held.id}/fail", {"claim": held.claim, "error": "timeout"}).status == 200
    assert [(item.status, item.open_steps) for item in remote.queue("invoices").scan()] == [
        ("abandoned", ["pay"]),
        ("new", []),
    ]


def test_a_stranger_gets_no_token_and_a_redirect_is_not_followed():
    with stranger((200, b"<html>")) as (url, seen), pytest.raises(worktray.InvalidInput):
        worktray.connect(url, token="t")
    assert seen == [("/healthz?version", None)]
    with (
        stranger((200, VERSION_ANSWER), (307, b"")) as (url, seen),
        pytest.raises(worktray.InvalidInput, match="redirects"),
    ):
        worktray.connect(f"{url}/tray/", token="t").queues()
    assert seen == [("/tray/healthz?version", None), ("/tray/v1/queues", "Bearer t")]


def test_a_proxys_troubles_are_sat_out_and_a_garbled_answer_is_no_success():
    answers = [(200, VERSION_ANSWER), (502, b"<html>"), (429, b""), (200, b"[]"), (200, b"<html>")]
    with stranger(*answers) as (url, _), worktray.connect(url, token="t") as tray:
        assert tray.queues() == []
        with pytest.raises(worktray.Unavailable, match="cannot be read") as error:
            tray.tokens.revoke("r")
    assert error.value.outcome_unknown


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize("retry_after", ["5", "Fri, 01 Jan 2100 00:00:00 GMT"])
def test_nothing_is_sent_before_retry_after(status, retry_after):
    with (
        stranger((200, VERSION_ANSWER), (status, b"", ("Retry-After", retry_after)), (200, b"[]")) as (url, seen),
        pytest.raises(worktray.Unavailable, match=f"{status}. The call changed nothing"),
    ):
        worktray.connect(url, token="t", timeout=0.05).queues()
    assert len(seen) == 2


def test_connecting_waits_out_a_rate_limit():
    answers = [(429, b"", ("Retry-After", "soon")), (429, b"", ("Retry-After", "1")), (200, VERSION_ANSWER)]
    began = time.monotonic()
    with stranger(*answers) as (url, _), worktray.connect(url):
        assert time.monotonic() - began >= 1


def test_an_error_says_one_thing_of_what_the_call_changed():
    locked = problem(worktray.Unavailable("The file is locked. The call changed nothing, so try again.")).body
    with (
        stranger((200, VERSION_ANSWER), (502, b""), (503, locked, ("Retry-After", "60"))) as (url, _),
        pytest.raises(worktray.Unavailable, match=r": The file is locked\. The call may have taken effect\.$"),
    ):
        worktray.connect(url, token="t", timeout=0.3).tokens.revoke("r")


def test_a_slow_call_on_a_healthy_server_is_no_outage(served, api, monkeypatch):
    monkeypatch.setattr(resending, "_LEAST_TRY_SECONDS", 0.05)
    pause, runs = HANDLERS[Pause], []

    def slow_pause(*given):
        runs.append(1)
        eventually(lambda: served.app.dispatch.database._writer._waiting)  # until the client has sent it again
        return pause(*given)

    monkeypatch.setitem(HANDLERS, Pause, slow_pause)
    with worktray.connect(served.url, token=served.token, timeout=0.01) as tray:
        tray.queue("invoices").pause()
        assert (tray.queue("invoices").paused, runs) == (True, [1])
