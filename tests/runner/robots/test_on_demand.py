"""Robots under `up`, as real processes."""

import os
import re
import sys
from pathlib import Path

import psutil
import pytest

import worktray
from tests.cli.helpers import is_gone, press
from tests.support.needs import eventually
from tests.support.proxy import Proxy
from worktray.runner.robots.tokens import RobotToken

on_sqlite = pytest.mark.on("sqlite")

ROBOT = "[queues.invoices.robot]\nfunction = 'robot.py:pay'\nwait = 0.2\n"
WAITS_FOR_GO = """
    import os, pathlib, time

    def pay(item):
        print("paying", item.name, "für 5 €")
        pathlib.Path(f"began-{os.getpid()}").touch()
        while not os.path.exists("go"):
            time.sleep(0.02)
"""


def robots():
    return [psutil.Process(int(path.name.removeprefix("began-"))) for path in Path().glob("began-*")]


def test_robots_start_as_a_trickle_of_work_comes_and_end_when_idle(up, queue, write):
    write("robot.py", WAITS_FOR_GO)
    running = up(ROBOT + "robots = 2")
    assert "Starting" not in running.log
    for number in (1, 2):
        queue.add(name=f"INV-{number}")
        running.wait_for(f"invoices-{number}: paying INV-{number} f")
    queue.add(name="INV-3")
    started = robots()
    Path("go").touch()
    running.wait_for("Ended, with", times=2)
    assert queue.count(status="success") == 3
    assert "invoices-3" not in running.log
    assert all(map(is_gone, started))
    running.stop()


@on_sqlite
def test_no_robot_starts_for_work_that_it_could_not_take(cli, queue, tray, write):
    write("robot.py", "def pay(item): pass")
    queue.add(tags="us")
    tray.create_queue("paused").pause().add()
    write("worktray.toml", ROBOT + "tags = 'eu'\n[queues.paused.robot]\nfunction = 'robot.py:pay'")
    assert "Starting" not in cli("up", "--once").err


@on_sqlite
def test_once_waits_for_a_rate_that_an_earlier_run_has_used_up(cli, queue, write):
    write("robot.py", "def pay(item): pass")
    write("worktray.toml", "[queues.invoices.robot]\nfunction = 'robot.py:pay'")
    queue.configure(rate="1/2s")
    queue.add_many([{}, {}])
    queue.take().succeed()
    cli("up", "--once")
    assert queue.count(status="success") == 2


@on_sqlite
def test_once_follows_work_into_other_queues_and_keeps_to_the_limit(cli, queue, tray, write):
    write("robot.py", "def pay(item): item.succeed(then={'mail': [{}]})")
    queue.add_many([{}] * 5)
    program = [sys.executable, "-S", "-c", "print(1)"]
    write(
        "worktray.toml",
        ROBOT + f"robots = 2\nlimit = 3\n[queues.mail]\nsla = 60\nrobot.program = {program!r}".replace("\\\\", "/"),
    )
    cli("up", "--once")
    assert (queue.count(status="success"), tray.queue("mail").count(status="success")) == (3, 3)


@on_sqlite
def test_a_schedule_starts_a_robot(up, tray, write):
    write("robot.py", "def pay(item): print('got', item.payload)")
    running = up(ROBOT + "[queues.invoices.schedules.tick]\ncron = '* * * * * *'\ntime_zone = 'UTC'\npayload = 'tock'")
    running.wait_for("got tock")


@on_sqlite
@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        ("import not_installed", "No module named 'not_installed'"),
        ("def pay(item, login): pass\ndef log_in(): raise OSError('wrong password')", "wrong password"),
        (
            "def pay(item, login): pass\ndef log_in(): raise OSError('Timeout 30s\\n- waiting for locator')",
            "Timeout 30s",
        ),
        ("import os\ndef pay(item, login): pass\ndef log_in(): os._exit(9)", "exited with status 9"),
    ],
    ids=["import", "login", "long error", "crash in the login"],
)
def test_a_robot_that_cannot_start_is_tried_until_it_is_mended(up, tray, queue, write, broken, cause):
    write("robot.py", broken)
    write("mail.py", "def send(item): pass")
    item, mail = queue.add(), tray.create_queue("mail").add()
    running = up(ROBOT + "session = 'robot.py:log_in'\n[queues.mail.robot]\nfunction = 'mail.py:send'")
    running.wait_for("The next try is in 2s.")
    (alert,) = eventually(tray.alerts)
    assert (alert.queue, alert.kind, cause in alert.text) == ("invoices", "robot_failing", True)
    eventually(lambda: mail.refresh().status == "success")
    write("robot.py", "from contextlib import nullcontext as log_in\ndef pay(item, login): pass")
    running.wait_for("The robots work again.")
    assert (item.refresh().status, item.attempt) == ("success", 1)
    eventually(lambda: not tray.alerts())


@on_sqlite
def test_after_max_failures_one_item_is_tried_for_each_pause(up, tray, queue, write):
    write("robot.py", "import os\ndef pay(item):\n    assert os.path.exists('mended'), 'the bank is down'")
    queue.add_many([{}] * 30)
    running = up(ROBOT + "max_failures = 3")
    running.wait_for("The last was item 4: AssertionError: the bank is down. The next try is in 2s.")
    (alert,) = eventually(tray.alerts)
    assert (alert.kind, "the bank is down" in alert.text) == ("robot_failing", True)
    Path("mended").touch()
    eventually(lambda: not queue.count(status=["new", "in_progress"]) and not tray.alerts())
    assert queue.count(status="failed_application") == 3 + running.log.count("The next try") - 1


@on_sqlite
def test_failures_count_across_robots_that_come_and_go(up, queue, write):
    write("robot.py", "def pay(item): 1 / 0")
    running = up(ROBOT + "max_failures = 2")
    for number in (1, 2):
        queue.add()
        running.wait_for("Ended, with 1 failed_application", times=number)
    running.wait_for("2 items failed in a row")


@on_sqlite
def test_a_logout_that_fails_does_not_slow_the_queue(cli, tray, queue, write):
    session = "import contextlib\n@contextlib.contextmanager\ndef log_in():\n    yield\n    raise OSError('no logout')"
    write("robot.py", f"{session}\ndef pay(item, login): pass")
    write("worktray.toml", ROBOT + "session = 'robot.py:log_in'")
    queue.add()
    assert "OSError: no logout" in cli("up", "--once").err
    assert (queue.count(status="success"), tray.alerts()) == (1, [])


@on_sqlite
def test_a_robot_that_hangs_is_killed_and_the_queue_goes_on(cli, queue, write):
    write("robot.py", "import time\ndef pay(item): time.sleep(600 * (item.name == 'hang'))")
    queue.configure(time_limit=1).add_many([{"name": "hang"}, {"name": "quick"}])
    write("worktray.toml", ROBOT)
    assert "invoices-1 was killed at the queue's time limit" in cli("up", "--once", status=1).err
    assert [item.status for item in queue.scan()] == ["abandoned", "success"]


@on_sqlite
def test_ctrl_c_lets_the_robots_finish_their_items(up, queue, write):
    write("robot.py", WAITS_FOR_GO)
    queue.add_many([{}] * 3)
    running = up(ROBOT)
    running.wait_for("paying")
    press("Ctrl-C", running.process)
    running.wait_for("Stopping")
    Path("go").touch()
    assert running.process.wait() == 0
    assert [item.status for item in queue.scan()] == ["success", "new", "new"]


@on_sqlite
def test_no_robot_outlives_a_killed_up(up, queue, write):
    write("robot.py", WAITS_FOR_GO)
    queue.add()
    running = up(ROBOT + "lease = 1")
    (robot,) = eventually(robots)
    running.process.kill()
    eventually(lambda: is_gone(robot))
    eventually(lambda: queue.count(status="abandoned"))


@pytest.mark.on("postgres", "server")
def test_an_outage_that_outlasts_every_timeout_is_sat_out(up, url, queue, tray, write, names_in):
    write("robot.py", "def pay(item): pass")
    write("worktray.toml", ROBOT + "[queues.invoices.inbox]\nfolder = 'inbox'\nquiet_for = 0")
    with Proxy(url) as proxy:
        running = up(before=["--url", proxy.url, "--timeout", 0.5])
        with proxy.down():
            write("inbox/a.csv", "Reference\nINV-1\n")
            running.wait_for("Cannot use the tray")
            running.wait_for("Cannot import a.csv yet")
        eventually(lambda: queue.count(status="success") and not tray.alerts(), 40)
        running.stop()
    assert (queue.count(), names_in("inbox"), running.log.count("The tray answers again.")) == (1, [], 1)


@on_sqlite
@pytest.mark.parametrize(("options", "seconds"), [([], 3600), (["--timeout", 5], 5)])
def test_robots_sit_out_an_hours_outage_unless_told_otherwise(cli, queue, write, options, seconds):
    write("robot.py", "def pay(item): return item.tray._link.backend.engine.storage.timeout")
    write("worktray.toml", ROBOT)
    item = queue.add()
    cli(*options, "up", "--once")
    assert item.refresh().result == seconds


@pytest.mark.on("server")
def test_robots_get_a_robots_token_and_none_of_the_files_variables(cli, tray, queue, write, monkeypatch):
    monkeypatch.setenv("ADMIN_TOKEN", admin := os.environ["WORKTRAY_TOKEN"])
    monkeypatch.setenv("OTHER", "kept")
    monkeypatch.setenv("WORKTRAY_OIDC_SECRET", admin)
    write(
        "robot.py",
        "import os, worktray\ndef pay(item): return worktray.connect().tokens.current().role, dict(os.environ)",
    )
    write("worktray.toml", "token = '${ADMIN_TOKEN}'\n" + ROBOT)
    item = queue.add()
    cli("up", "--once")
    role, environment = item.refresh().result
    assert (role, environment["OTHER"], admin in environment.values()) == ("robot", "kept", False)
    assert [token.revoked_at is not None for token in tray.tokens.list() if token.role == "robot"] == [True]


@pytest.mark.on("server")
def test_a_start_revokes_the_token_of_a_killed_run_but_not_of_a_running_one(up, cli, tray, queue):
    def valid():
        return [token.name for token in tray.tokens.list() if token.role == "robot" and not token.revoked_at]

    Path("robot.py").touch()
    running = up(ROBOT)
    (its_token,) = valid()
    cli("up", "--once")
    assert valid() == [its_token]
    running.process.kill()
    running.process.wait()
    cli("up", "--once")
    assert valid() == []


@pytest.mark.on("server")
def test_a_clone_with_the_same_host_name_and_process_id_revokes_only_its_own_token(tray, monkeypatch):
    RobotToken(tray, "invoices").get()
    monkeypatch.setattr("uuid.getnode", lambda: 1)
    clones = RobotToken(tray, "invoices")
    clones.get()
    clones.close()
    assert [token.revoked_at is None for token in tray.tokens.list() if token.role == "robot"] == [True, False]


@on_sqlite
def test_up_says_why_no_robot_starts_in_a_backup(cli, tray, queue, write):
    queue.add()
    tray.backup("monday.db")
    write("robot.py", "def pay(item): pass")
    write("worktray.toml", "url = 'monday.db'\n" + ROBOT)
    assert "invoices: The queue is paused, because this tray is a backup" in cli("up", "--once").err


@pytest.mark.on("server")
def test_a_robots_token_runs_robots_and_applies_nothing(cli, tray, queue, write, monkeypatch):
    write("robot.py", "def pay(item): pass")
    write("worktray.toml", ROBOT)
    item, operator = queue.add(), tray.tokens.create("boss", "operator")
    monkeypatch.setenv("WORKTRAY_TOKEN", tray.tokens.create("robot", "robot", queues="invoices"))
    cli("up", "--once")
    assert item.refresh().status == "success"
    write("worktray.toml", "[queues.invoices]\nmax_retries = 1\n" + ROBOT)
    assert "Nothing was applied" in cli.refused("up", "--once")
    monkeypatch.setenv("WORKTRAY_TOKEN", operator)
    assert "'boss' neither is one nor can make one" in cli.refused("up", "--once")


@on_sqlite
def test_serve_runs_beside_the_robots_and_a_taken_port_applies_nothing(up, cli, tray, write):
    running = up("[serve]\nport = 0")
    address, port = re.search(r"Serving at (.*:(\d+))", running.log).groups()
    with worktray.connect(address, token=re.search(r"wt_\w+", running.log)[0]) as remote:
        assert remote.queues() == []
    write("worktray.toml", f"[queues.a]\n[serve]\nport = {port}")
    assert "Cannot listen" in cli.refused("up")
    assert tray.queues() == []
    running.stop()
