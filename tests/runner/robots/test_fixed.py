import json
from pathlib import Path

import pytest

from tests.cli.helpers import is_gone
from tests.support.needs import eventually

on_sqlite = pytest.mark.on("sqlite")


def test_robots_work_off_a_file_once(cli, tray, write):
    write("a.csv", "Reference,Amount\n" + "".join(f"INV-{n},{n}\n" for n in range(30)))
    write("helper.py", "FEE = 2")
    write(
        "robot.py",
        """
        import helper, worktray

        def pay(item):
            if item.name == "INV-0":
                raise worktray.BusinessError("nothing to pay")
            if item.name == "INV-1" and item.attempt == 1:
                raise OSError("the bank is busy")
            return int(item.payload["Amount"]) + helper.FEE
        """,
    )
    run = ("--worker", "w", "run", "q", "robot.py:pay", "--load", "a.csv", "--robots", 2, "--max-retries", 1)
    first = cli(*run)
    assert "2 robots made 31 attempts" in first.out
    assert " ".join(first.out.split()[-9:]) == "success 29 29 failed_application 1 0 failed_business 1 1"
    assert first.err == "Item INV-1 is failed_application: the bank is busy\n"
    items = list(tray.queue("q").scan(status="success"))
    assert sorted(item.result for item in items) == list(range(3, 32))
    assert {item.worker for item in items} <= {"w-1", "w-2"}
    again = cli(*run, "--until", "18:00").out
    assert again.startswith("Nothing to add: the queue already has every row of a.csv (30).")
    assert "Nothing was done." in again


@on_sqlite
def test_the_limit_counts_over_all_robots_and_json_stays_clean(cli, queue, write):
    queue.add_many({"name": f"{'AB'[n % 2]}{n}"} for n in range(20))
    write("robot.py", "def handle(item): print('hello')")
    done = cli("run", "invoices", "robot.py:handle", "--robots", 2, "--limit", 5, "--name", "A*", "--json")
    assert json.loads(done.out)["counts"]["success"] == 5 == queue.count(status="success", name="A*")
    assert done.err.count("hello") == 5


@on_sqlite
def test_a_session_is_entered_again_after_a_failure_and_too_many_stop_the_run(cli, queue, write):
    queue.add_many({} for _ in range(5))
    write(
        "robot.py",
        """
        import contextlib
        logins = 0

        @contextlib.contextmanager
        def log_in():
            global logins
            logins += 1
            yield logins

        def handle(item, login):
            raise OSError(f"login {login}")
        """,
    )
    done = cli("run", "invoices", "robot.py:handle", "--session", "robot.py:log_in", "--max-failures", 2, status=1)
    assert "Error: Stopped after 2 application failures" in done.err
    assert [item.error and item.error.split("\n")[0] for item in queue.scan()] == [
        *("OSError: login 1", "OSError: login 2"),
        *[None] * 3,
    ]


@on_sqlite
@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        ("def handel(item): pass", "", "Did you mean 'handel'?"),
        ("def handle(item): yield", "", "not a generator"),
        ("def handle(): pass", "", "cannot be called as handle(item)"),
        ("import not_installed", "--robots 2", 'robot.py", line 1'),
        ("raise SystemExit", "", "while it was being imported"),
        ("def handle(item, s): pass\ndef log_in(): 1 / 0", "--session robot.py:log_in", "ZeroDivisionError"),
        ("", "--session missing.py:log_in", "There is no file missing.py"),
        ("", "--status nwe", "'nwe' is not one of"),
    ],
)
def test_a_robot_that_cannot_work_says_why_once_and_costs_no_item(cli, queue, write, source, options, cause):
    queue.add()
    write("robot.py", source)
    message = cli.refused("run", "invoices", "robot.py:handle", *options.split())
    assert message.count(cause) == 1
    assert "running" not in message  # no frame of worktray's own
    assert queue.count(status="new") == 1


@on_sqlite
def test_a_robot_that_dies_is_replaced_until_too_many_have(cli, queue, write):
    queue.add_many({"name": name} for name in ["die 1", "live 2", "die 3", "die 4", "live 5"])
    write("robot.py", "import os\ndef handle(item):\n    if 'die' in item.name: os._exit(7)")
    done = cli("run", "invoices", "robot.py:handle", "--max-failures", 2, status=1)
    assert "-1 exited with status 7. Item die 1 is abandoned." in done.err
    assert "Error: Stopped after 2 application failures or abandoned items in a row" in done.err
    assert "outcome is unknown" in done.out
    assert [item.status for item in queue.scan()] == ["abandoned", "success", "abandoned", "abandoned", "new"]


@on_sqlite
@pytest.mark.parametrize("leave", ["sys.exit()", "os._exit(0)"])
def test_a_robot_that_exits_with_0_in_mid_item_is_replaced(cli, queue, write, leave):
    queue.add_many({"name": name} for name in ["leave", "stay"])
    write("robot.py", f"import os, sys\ndef handle(item):\n    if item.name == 'leave': {leave}")
    done = cli("run", "invoices", "robot.py:handle", "--wait", "forever", "--limit", 2, status=1)
    assert "-1 exited with status 0. Item leave is abandoned." in done.err
    assert [item.status for item in queue.scan()] == ["abandoned", "success"]


def test_a_robot_past_the_time_limit_is_killed_with_its_children_and_replaced(cli, queue, write):
    queue.configure(time_limit=1).add_many({"name": name} for name in ["hang", "quick"])
    write(
        "robot.py",
        """
        import pathlib, subprocess, sys

        def handle(item):
            if item.name == "hang":
                child = subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(600)"])
                pathlib.Path("child").write_text(str(child.pid))
                child.wait()
        """,
    )
    done = cli("run", "invoices", "robot.py:handle", status=1)
    assert "-1 was killed at the queue's time limit of 1s. Item hang is abandoned." in done.err
    assert [item.status for item in queue.scan()] == ["abandoned", "success"]
    eventually(lambda: is_gone(int(Path("child").read_text())))


@on_sqlite
def test_a_robot_that_changes_its_folder_still_finds_the_tray_and_the_ca_file(bare_cli, queue, write, monkeypatch):
    queue.add()
    monkeypatch.setenv("WORKTRAY_CA_FILE", "ca.pem")
    write(
        "robot.py",
        """
        import os, worktray
        os.mkdir("elsewhere")
        os.chdir("elsewhere")

        def handle(item):
            return worktray.connect().queue("invoices").count(), os.environ["WORKTRAY_CA_FILE"]
        """,
    )
    bare_cli("--url", "tray.db", "run", "invoices", "robot.py:handle")
    assert queue.find()[0].result == [1, str(Path("ca.pem").absolute())]
    assert not list(Path("elsewhere").iterdir())
