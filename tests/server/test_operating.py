"""The serve command, its log and health, and the robots in the guide."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

import worktray
from tests.server.calling import Http, begun, status_on
from tests.server.certificates import make_certificates
from tests.support.needs import eventually, missing
from tests.support.proxy import Proxy
from tests.support.server import Served, serve

ROOT = Path(__file__).parents[2]
GUIDE = (ROOT / "docs/guides/shell-robots.md").read_text(encoding="utf-8")
HTTP_ROBOTS = {
    "robot.sh": re.search(r"<!-- file: robot.sh -->\n```sh\n(.*?)^```", GUIDE, re.S | re.M)[1],
    "robot.ps1": (ROOT / "examples/powershell/http.ps1").read_text(encoding="utf-8"),
}


@pytest.fixture
def start(path):
    with ExitStack() as stack:

        def start_serving(*options, port=0):
            command = [sys.executable, "-m", "worktray", "--url", path, "serve", "--port", str(port), *options]
            process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        yield start_serving


def url_of(process):
    return next(line.split()[-1] for line in process.stderr if line.startswith("Serving"))


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM")
def test_serve_prints_a_first_token_logs_requests_and_drains(start, path, tmp_path):
    server = start()
    token, url = server.stdout.readline().strip(), url_of(server)
    served = Served(None, url, int(url.rpartition(":")[2]))
    with Http(url, token) as api:
        api("PUT", "/v1/queues/q", headers={"Worktray-Worker": "a%0Ab"})
        api("PUT", "/v1/queues/idle")
        with (
            begun(served, "/v1/queues/q/items", token, length=2) as adding,
            begun(served, "/v1/queues/idle/take?wait=600", token) as waiting,
        ):
            eventually(lambda: b"worktray_long_polls 1" in api("GET", "/metrics").data)
            server.terminate()
            assert status_on(waiting) == 204
            adding.sendall(b"{}")
            assert status_on(adding) == 201
    log = server.stderr.read()
    assert server.wait(20) == 0
    assert re.search(r'^[\dT:-]+Z 127.0.0.1 "a\\nb \(admin\)" PUT /v1/queues/q 200 [\d.]+ms$', log, re.M)
    assert "Traceback" not in log

    ca, cert, key = make_certificates(tmp_path)
    again = start("--cert", cert, "--key", key, "--quiet")
    with worktray.connect(url_of(again), token=token, ca_file=ca) as tray:
        assert tray.queue("q").count() == 1
    again.terminate()
    assert (again.stdout.read(), again.stderr.read()) == ("", "")


def test_serve_refuses_what_is_unsafe_or_cannot_work(start, served, tmp_path):
    (tmp_path / "empty.pem").touch()
    empty = str(tmp_path / "empty.pem")
    refusals = {
        "--behind-proxy": start("--host", "0.0.0.0"),
        "Cannot listen": start(port=served.port),
        "both": start("--cert", empty),
        "as a certificate": start("--cert", empty, "--key", empty),
    }
    for cause, process in refusals.items():
        assert cause in process.communicate(timeout=60)[1]
        assert process.returncode in (1, 2)


def test_health_fails_with_the_database_and_does_not_say_where_that_is(postgres_url):
    with Proxy(postgres_url) as proxy, serve(proxy.url, timeout=0.05) as served, Http(served.url, None) as api:
        assert api("GET", "/healthz").status == 200
        proxy.close()
        for target, token in (("/healthz", None), ("/v1/queues", "wt_unknown")):
            answer = api("GET", target, token=token)
            assert answer.status == 503
            assert b"127.0.0.1" not in answer.data


@pytest.mark.parametrize(("script", "program"), [("robot.sh", "sh"), ("robot.ps1", "pwsh")])
def test_the_guides_robots_work_although_an_answer_is_lost(script, program, served, remote, tmp_path):
    if program == "pwsh" and not shutil.which(program):
        missing("PowerShell", "Install conda-forge's package powershell.")
    if program == "sh" and not all(map(shutil.which, ("sh", "curl", "jq"))):
        missing("sh, curl or jq", "Debian: apt-get install curl jq")
    (tmp_path / script).write_text(HTTP_ROBOTS[script].replace("30", "0"), encoding="utf-8")
    queue = remote.create_queue("invoices")
    queue.add_many([{"payload": {"amount": 120}}, {"payload": {"amount": -1}}])
    with Proxy(served.url) as proxy:
        proxy.lose_answer(b"/take")
        settings = {"WORKTRAY_URL": proxy.url, "WORKTRAY_TOKEN": served.new_token("robot", "invoices")}
        subprocess.run([program, tmp_path / script], env=os.environ | settings, check=True, timeout=60)
    outcomes = [(item.status, item.result) for item in queue.scan()]
    assert (outcomes, proxy.lost) == ([("success", {"paid": 120}), ("failed_business", None)], 1)
