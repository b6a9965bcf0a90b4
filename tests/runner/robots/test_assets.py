"""Assets, `env` and refused logins under `up`."""

import sys
from pathlib import Path

import pytest

from tests.support.needs import eventually

pytestmark = [pytest.mark.usefixtures("key"), pytest.mark.on("sqlite")]

LOGS_IN = """
    import contextlib, pathlib, worktray

    @contextlib.contextmanager
    def erp():
        password = worktray.asset("erp")["password"]
        with open("logins", "a") as logins:
            print(password, file=logins)
        if password != pathlib.Path("password").read_text():
            print("Sending", password)
            raise worktray.BusinessError(f"{password} is wrong")
        yield

    def pay(item, session): pass
"""
ROBOT = "[queues.invoices.robot]\nfunction = 'robot.py:pay'\nsession = 'robot.py:erp'\nrobots = 3\nwait = 0\n"


def test_a_refused_login_is_tried_once_and_work_goes_on_when_the_asset_changes(up, cli, tray, queue, write):
    write("robot.py", LOGS_IN)
    Path("password").write_text("snap-dragon-8")
    tray.assets.set("erp", {"user": "robot1", "password": "tiger-lily-7"}, queues="invoices")
    queue.add_many([{}] * 3)
    running = up(ROBOT)
    running.wait_for("No robot starts until")
    assert [(each.kind, each.subject, each.text) for each in tray.alerts()] == [
        ("login_refused", "erp", "[secret] is wrong")
    ]
    assert "No robot starts until" in cli("up", "--once", status=1).err  # as on another machine
    assert Path("logins").read_text().split() == ["tiger-lily-7"]

    tray.assets.set("erp", {"password": "snap-dragon-8"}, merge=True)
    eventually(lambda: queue.count(status="success") == 3)
    running.stop()
    assert tray.alerts() == []
    assert "Sending [secret]" in running.log
    assert "tiger" not in running.log


def test_each_queues_robots_get_their_own_variables_and_assets(cli, tray, write, monkeypatch):
    write(
        "robot.py",
        """
        import os, worktray

        def show(item):
            try:
                asset = worktray.asset("url")
            except worktray.NotAllowed:
                asset = "refused"
            print(os.environ.get("PASSWORD"))
            return [asset, "PATH" in os.environ, *map(os.environ.get, ["OUTER", "PASSWORD", "REGION"])]
        """,
    )
    monkeypatch.setenv("OUTER", "tiger-lily-7")
    monkeypatch.setenv("REGION", "emea")
    tray.assets.set("url", "a's", secret=False, queues="a")
    items = [tray.create_queue(name).add(tags="emea") for name in "ab"]
    own = "tags = '${REGION}'\nenv = {PASSWORD = '${OUTER}', MORE = '${PATH}'}"
    write(
        "worktray.toml",
        f"[queues.b.robot]\nfunction = 'robot.py:show'\n[queues.a.robot]\nfunction = 'robot.py:show'\n{own}",
    )
    assert "tiger" not in cli("up", "--once").err
    assert [item.refresh().result for item in items] == [
        ["a's", True, None, "tiger-lily-7", "emea"],
        ["refused", True, None, None, "emea"],
    ]


def test_a_bad_env_is_refused(cli, write):
    write("robot.py", "def pay(item): pass")
    for env in ("'A=1'", "{A = [1]}", "{'A=B' = 'x'}", "{WORKTRAY_TOKEN = 'x'}"):
        write("worktray.toml", f"[queues.a.robot]\nfunction = 'robot.py:pay'\nenv = {env}")
        assert "queues.a.robot.env: " in cli.refused("up")


def test_a_program_that_prints_its_asset_is_not_quoted(start, tray, queue, write):
    write("program.py", "import sys, worktray\nsys.exit(f'{worktray.asset(\"erp\")} is wrong')")
    tray.assets.set("erp", "tiger-lily-7", queues="invoices")
    item = queue.add()
    said = "".join(start("run", "invoices", "--", sys.executable, "program.py").communicate())
    assert item.refresh().error.startswith("[secret] is wrong")
    assert "[secret] is wrong" in said
    assert "tiger" not in said


def test_a_refused_login_does_not_quote_the_secret_of_the_item_before(cli, tray, queue, write):
    robot = """
        import contextlib, worktray
        cards = []

        @contextlib.contextmanager
        def erp():
            if cards:
                raise worktray.BusinessError(f"The page still shows {cards[0]}")
            yield

        def pay(item, session):
            cards.append(item.secret)
            raise TimeoutError
    """
    write("robot.py", robot)
    write("worktray.toml", ROBOT.replace("robots = 3", "robots = 1"))
    queue.add_many([{"secret": "4111111111111111"}] * 2)
    assert "4111" not in cli("up", "--once", status=1).err
    assert [alert.text for alert in tray.alerts()] == ["The page still shows [secret]"]
