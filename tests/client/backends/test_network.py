"""Company networks: which proxy is chosen, and a tray behind a real one."""

import os
import shutil
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

import worktray
from tests.server.certificates import make_certificates
from tests.support.needs import eventually, missing
from tests.support.proxy import Proxy
from tests.support.server import serve
from worktray.client.backends.channel import NoAnswer, NotSent
from worktray.client.backends.connections import Connections
from worktray.client.backends.network import proxy_for
from worktray.protocol.http_format import Request

HOST = "tray.test"


@pytest.fixture(autouse=True)
def no_proxy_from_outside(monkeypatch):
    for name in [name for name in os.environ if name.upper().endswith("_PROXY")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="module")
def tinyproxy(tmp_path_factory):
    """Its address. It wants a login, and it alone knows that HOST is this machine."""
    if sys.platform != "linux":
        pytest.skip("tinyproxy is run on Linux alone")
    if not (shutil.which("tinyproxy") and any(Path("/usr/lib").glob("*/libnss_wrapper.so"))):
        missing("tinyproxy or nss_wrapper", "Debian: apt-get install tinyproxy-bin libnss-wrapper")
    folder = tmp_path_factory.mktemp("tinyproxy")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (folder / "hosts").write_text(f"127.0.0.1 {HOST}\n")
    (folder / "settings").write_text(f"Listen 127.0.0.1\nPort {port}\nBasicAuth robot open-sesame\nLogLevel Critical\n")
    hosts = {"LD_PRELOAD": "libnss_wrapper.so", "NSS_WRAPPER_HOSTS": str(folder / "hosts")}

    def is_listening():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with subprocess.Popen(["tinyproxy", "-d", "-c", folder / "settings"], env=os.environ | hosts) as process:
        eventually(is_listening)
        yield f"127.0.0.1:{port}"
        process.kill()


@pytest.fixture(params=["https", "http"])
def behind_proxy(request, tinyproxy, tmp_path, monkeypatch):
    """A server whose `.url` works only through the proxy."""
    ca, cert, key = make_certificates(tmp_path, host=HOST)
    monkeypatch.setenv("WORKTRAY_CA_FILE", ca)
    monkeypatch.setenv(f"{request.param}_proxy".upper(), f"http://robot:open%2Dsesame@{tinyproxy}")
    with serve(str(tmp_path / "tray.db"), **({"cert": cert, "key": key} if request.param == "https" else {})) as served:
        served.url = served.url.replace("127.0.0.1", HOST)
        monkeypatch.setenv("WORKTRAY_TOKEN", served.token)
        yield served


def test_a_robot_works_through_a_proxy(behind_proxy):
    with worktray.connect(behind_proxy.url) as tray:
        queue = tray.create_queue("a/../ü ?#")
        queue.add("x" * 3_000_000)
        queue.process(lambda item: len(item.payload))
        assert [item.result for item in queue.scan()] == [3_000_000]


def test_a_refused_login_names_the_proxy_and_hides_the_password(behind_proxy, tinyproxy, monkeypatch):
    for name in ("HTTP_PROXY", "HTTPS_PROXY"):
        monkeypatch.setenv(name, f"robot:wrong-sesame@{tinyproxy}")
    with pytest.raises(worktray.Error, match="proxy") as error:
        worktray.connect(behind_proxy.url)
    assert "sesame" not in str(error.value)


@pytest.mark.parametrize(("behind_proxy", "error"), [("http", NoAnswer), ("https", NotSent)], indirect=["behind_proxy"])
def test_a_proxys_first_answer_is_lost_after_a_plain_request_but_before_a_tunnelled_one(
    behind_proxy, error, tinyproxy, monkeypatch
):
    with Proxy(f"http://{tinyproxy}") as lossy:
        for name in ("HTTP_PROXY", "HTTPS_PROXY"):
            monkeypatch.setenv(name, lossy.url.replace("//", "//robot:open-sesame@"))
        lossy.lose_answer()
        with pytest.raises(error):
            Connections(behind_proxy.url, None).exchange(Request("GET", "/healthz", {}), 30)


@pytest.mark.parametrize(
    ("url", "is_proxied"),
    [
        ("https://tray.test", True),
        ("https://notcorp.test", True),
        ("https://localhost.test", True),
        ("http://tray.test", False),
        ("https://tray.corp.test:8642", False),
        ("https://192.0.2.7", False),
        ("https://198.51.100.127:8642", False),
        ("https://198.51.100.128", True),
        ("https://[2001:db8::7]", False),
        ("https://[2001:db8:1::7]", True),
        ("https://localhost:8642", False),
        ("https://tray.localhost", False),
        ("https://127.0.0.2", False),
        ("https://[::1]:8642", False),
    ],
)
def test_no_proxy_and_loopback_go_directly(url, is_proxied, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "proxy.test:3128")
    monkeypatch.setenv("NO_PROXY", ".corp.test, 192.0.2.7, 198.51.100.0/25,2001:db8::/64")
    assert proxy_for(url) == ("http://proxy.test:3128" if is_proxied else None)


@pytest.mark.parametrize("setting", ["socks5://me:sesame@proxy.test", "http://me:sesame@proxy.test:port"])
def test_a_proxy_setting_that_cannot_work_is_refused(setting, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", setting)
    with pytest.raises(worktray.InvalidInput, match="Write HTTPS_PROXY as") as error:
        proxy_for("https://tray.test")
    assert "sesame" not in str(error.value)
