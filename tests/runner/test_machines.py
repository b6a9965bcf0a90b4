"""Orders and code versions, with `up` as a real process."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.needs import eventually, missing
from tests.support.proxy import Proxy
from worktray.runner.robots.code_versions import version_of
from worktray.runner.robots.functions import Function

on_sqlite, on_server = pytest.mark.on("sqlite"), pytest.mark.on("server")

FILE = "machine = 'vm-2'\n[queues.invoices.robot]\nfunction = 'robot.py:pay'\nwait = 60\n"
WAITS_FOR_GO = """
    import os, time

    def pay(item):
        while item.name == "slow" and not os.path.exists("go"):
            time.sleep(0.02)
"""


@pytest.fixture
def git():
    if not shutil.which("git"):
        missing("git", "Install git.")

    def run(*words):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
        return subprocess.run(["git", *who, *words], check=True, capture_output=True, text=True).stdout.strip()

    run("init")
    return run


def commit(git):
    git("add", "robot.py")
    git("commit", "-m", "change")
    return git("rev-parse", "HEAD")[:7]


def reaches(item, status):
    return eventually(lambda: item.refresh().status == status and item, 40)


@on_server
def test_a_drain_abandons_nothing_and_outlasts_a_new_start(up, cli, tray, queue, write):
    write("robot.py", WAITS_FOR_GO)
    running = up(FILE)
    slow, later = queue.add(name="slow"), queue.add()
    assert reaches(slow, "in_progress").worker == "vm-2/invoices-1"
    assert "is draining" in cli.refused("machine", "drain", "vm-2", "--wait", 0)
    running.wait_for("Draining")
    Path("go").touch()
    assert "vm-2 is drained." in cli("machine", "drain", "vm-2", "--wait", 30).out
    running.stop()
    assert "stopped" in cli("machines").out
    assert "Starting" not in cli("up", "--once").err
    running = up()
    assert (tray.machine("vm-2").state, slow.refresh().status, later.refresh().status) == ("drained", "success", "new")
    cli("machine", "resume", "vm-2")
    reaches(later, "success")
    assert "vm-2/invoices-1: Ended, with 1 success." in cli("machine", "log", "vm-2").out


@on_server
def test_a_bad_commit_is_named_rolled_back_between_items_and_its_failures_retried(up, cli, tray, queue, write, git):
    write("robot.py", WAITS_FOR_GO)
    good = commit(git)
    write("robot.py", WAITS_FOR_GO + "        raise KeyError('IBAN')")
    bad = commit(git)
    running = up(FILE)
    reaches(queue.add(), "failed_application")
    slow = reaches(queue.add(name="slow"), "in_progress")
    assert bad in cli("failures", "invoices").out
    git("checkout", good)
    cli("machine", "restart", "vm-2")
    running.wait_for("Restarting")
    assert "run other code" in eventually(lambda: "other code" in (out := cli("machines").out) and out)
    after = queue.add()
    Path("go").touch()
    assert (reaches(after, "success").code_version, slow.refresh().code_version) == (good, bad)
    assert "2 items" in cli("retry", "invoices", "--status", "failed_application", "--code-version", bad).out
    eventually(lambda: queue.count(status="success", code_version=good) == 3)


@on_sqlite
def test_a_restart_reads_the_file_again_unless_it_has_a_mistake(up, tray, queue, write):
    write("robot.py", "def pay(item): return 'old'\ndef send(item): return 'sent'")
    running, machine = up(FILE), tray.machine("vm-2")
    for mistake, key in [(FILE + "robots = 'two'", "robot.robots"), (FILE.replace("vm-2", "vm-3"), "machine: to")]:
        write("worktray.toml", mistake)
        machine.restart()
        eventually(lambda key=key: [alert.kind for alert in tray.alerts() if key in alert.text] == ["restart_refused"])
    assert reaches(queue.add(), "success").result == "old"
    other_queue = """
        machine = 'vm-2'
        queues.mail.inbox = {folder = 'in', quiet_for = 0}
        queues.mail.robot = {function = 'robot.py:send', code_version = '2'}
    """
    write("worktray.toml", other_queue)
    machine.restart()
    running.wait_for("vm-2/invoices-1: Ended")
    left = queue.add()
    write("in/a.tmp", "To\nanna\n").rename("in/a.csv")
    eventually(lambda: tray.queue("mail").count(status="success", code_version="2"))
    assert (tray.alerts(), left.refresh().status) == ([], "new")


@on_server
def test_an_order_given_during_an_outage_is_carried_out(up, url, tray, queue, write):
    write("robot.py", "def pay(item): pass")
    with Proxy(url) as proxy:
        running = up(FILE, before=("--url", proxy.url, "--timeout", "0.2"))
        with proxy.down():
            running.wait_for("Cannot use the tray")
            machine = tray.machine("vm-2").drain()
            item = queue.add()
        eventually(lambda: machine.refresh().state == "drained")
        assert item.refresh().status == "new"


@on_sqlite
def test_the_log_shows_a_failed_login_and_no_secret(key, cli, tray, queue, write, monkeypatch):
    monkeypatch.setenv("ERP_PASSWORD", "correct-horse")
    robots = """
        import os
        def pay(item, erp): pass
        def log_in(): raise OSError(f"SAP refuses {os.environ['PASSWORD']}")
        def send(item): print("the PIN is", item.secret)
    """
    write("robot.py", robots)
    table = "session = 'robot.py:log_in'\nenv.PASSWORD = '${ERP_PASSWORD}'\n"
    write("worktray.toml", FILE + table + "[queues.mail.robot]\nfunction = 'robot.py:send'")
    queue.add()
    tray.create_queue("mail").add(secret="pin-4711")
    cli("up", "--once", status=1)
    log = "\n".join(tray.machine("vm-2").read_log())
    assert ("OSError: SAP refuses" in log, "vm-2/mail-1: What it prints is left out" in log) == (True, True)
    assert ("correct-horse" in log, "4711" in log) == (False, False)


@on_server
def test_the_log_shows_no_secret_of_an_item_that_a_handler_takes_itself(key, cli, tray, queue, write):
    robot = """
        def pay(item):
            with item.tray.queue("cards").take() as card:
                print("Paying with", card.secret)
    """
    write("robot.py", robot)
    write("worktray.toml", FILE)
    tray.create_queue("cards").add(secret="4111111111111111")
    queue.add()
    cli("up", "--once")
    log = "\n".join(tray.machine("vm-2").read_log())
    assert ("What it prints is left out" in log, "4111" in log) == (True, False)


@on_server
def test_a_flood_of_long_lines_does_not_stop_the_check_ins(cli, tray, queue, write):
    write("robot.py", "def pay(item): print(('word ' + chr(1) * 16_000 + '\\n') * 200)")
    write("worktray.toml", FILE)
    queue.add()
    cli("up", "--once")
    machine = tray.machine("vm-2")
    assert (machine.state, machine.read_log()[100][20:]) == ("stopped", "vm-2/invoices-1: word [...]")


@on_server
def test_a_robot_reads_the_asset_that_is_set_for_its_machine(cli, tray, queue, write):
    for machine in (None, "vm-1", "vm-2"):
        tray.assets.set("user", f"user of {machine}", secret=False, machine=machine)
    write("robot.py", "import worktray\ndef pay(item): return worktray.asset('user')")
    write("worktray.toml", FILE)
    item = queue.add()
    cli("up", "--once")
    assert item.refresh().result == "user of vm-2"


@on_server
def test_the_robots_token_lapses_an_hour_after_the_last_check_in(up, tray, queue, write, clock):
    def minutes():
        (token,) = (each for each in tray.tokens.list() if each.role == "robot")
        return round((token.expires - token.created_at).total_seconds() / 60)

    write("robot.py", "def pay(item): pass")
    up(FILE)
    assert minutes() == 60
    clock.advance(60)
    tray.machine("vm-2").drain()  # so that it checks in now
    eventually(lambda: minutes() == 61)


@on_sqlite
def test_run_records_the_version_of_a_program_that_changes_between_items(cli, tray, queue, write):
    write("pay.py", "import time\nopen(__file__, 'w').write('print(2)')\ntime.sleep(1)\nprint(1)")
    first, second = queue.add(), queue.add()
    cli("--worker", "night", "run", "invoices", "--", sys.executable, "-S", "pay.py")
    assert first.refresh().code_version != second.refresh().code_version == version_of([sys.executable, "pay.py"])
    assert [(robot.worker, robot.ended) for robot in tray.robots()] == [("night-1", True)]
    third = queue.add()
    cli("run", "invoices", "--code-version", "1.4", "--", sys.executable, "-S", "pay.py")
    assert third.refresh().code_version == "1.4"


def test_a_version_is_the_commit_marked_if_changed_or_else_a_hash(write, git):
    robot = Function(write("robot.py", "1"), "pay")
    untracked = version_of(robot)
    first = commit(git)
    write("outbox.csv", "untracked files are no change")
    assert (untracked[:5], version_of(robot), version_of([sys.executable, "-m", "robot"])) == ("file-", first, first)
    marks = {version_of(Function(write("robot.py", text), "pay")) for text in ("2", "3")}
    assert [mark.rpartition("-")[0] for mark in marks] == [f"{first}-changed"] * 2
    assert version_of(Function(write("robot.py", "1"), "pay")) == first
