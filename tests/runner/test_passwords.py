"""A password from the console to robots under `up`: where it goes, and where it must not."""

import subprocess
import sys
from secrets import token_hex

import pytest

from tests.server.console.person import Person
from tests.support.databases import query
from tests.support.needs import eventually
from tests.support.server import serve

CARELESS = """
    import contextlib, logging, os, sys, worktray

    @contextlib.contextmanager
    def erp():
        password = worktray.asset("erp")["password"]
        print("Logging in with", password)
        yield password

    def pay(item, password):
        print(password, file=sys.stderr)
        os.write(1, f"As a program that it starts would print {password}\\n".encode())
        logging.warning("Sending %r", {"password": password})
        item.add_evidence("page.html", content=password.encode())
        item.remember("login", lambda: {"sent": password})
        item.update(remarks=f"It was {password}")
        if item.name == "asks":
            item.ask_approval("go on", f"Try {password} again?", of="finance")
        elif item.name == "fails":
            raise RuntimeError(f"https://erp.example.com/?password={password} is refused")
        return {"with": password, "length": len(password)}
"""
SAVE = "Save the asset"


@pytest.fixture
def served(tray, queue, database_url, key):
    with serve(database_url) as running:
        yield running


@pytest.fixture
def admin(served):
    person = Person(served.url)
    person.sign_in(served.token)
    return person


@pytest.fixture
def start_machine(up, served, write, tmp_path, monkeypatch):
    """Starts `up` in a folder of its own, with a token and no key. Its robots end as soon as they find no work."""

    def start(name, more=""):
        (tmp_path / name).mkdir()
        write(f"{name}/robot.py", CARELESS)
        robot = "[queues.invoices.robot]\nfunction = 'robot.py:pay'\nsession = 'robot.py:erp'\nwait = 0\n"
        write(f"{name}/worktray.toml", f"machine = '{name}'\n{robot}{more}")
        with monkeypatch.context() as there:
            there.chdir(tmp_path / name)
            there.delenv("WORKTRAY_KEY")
            there.setenv("WORKTRAY_TOKEN", served.new_token("robot", "invoices"))
            return up(before=("--url", served.url))

    return start


def add_login(admin, password):
    admin.open("assets").follow("New login").press(
        SAVE, Name="erp", User="robot1", Password=password, queues="invoices"
    )


@pytest.mark.on("sqlite")
def test_three_machines_use_a_changed_password_at_their_next_login(admin, start_machine, tray, queue):
    def lengths_used():
        items = [queue.add(tags=name) for name in machines]
        eventually(lambda: all(item.refresh().status == "success" for item in items), 40)
        assert [item.worker.partition("/")[0] for item in items] == list(machines)
        return [item.result["length"] for item in items]

    add_login(admin, old := "tiger-lily-7")
    machines = {name: start_machine(name, f"tags = '{name}'") for name in ("vm-1", "vm-2", "vm-3")}
    assert lengths_used() == [len(old)] * 3
    for each in machines.values():
        each.wait_for("Ended, with")
    admin.open("assets").follow("Change erp").press(SAVE, Password=(new := "snap-dragon-1234"))
    assert lengths_used() == [len(new)] * 3
    assert len(list(tray.audit(action="asset read"))) == 3


@pytest.mark.on("sqlite", "postgres")
def test_a_password_that_was_printed_and_raised_is_nowhere(
    admin, start_machine, tray, queue, kind, database_url, tmp_path, caplog, request
):
    password = f"tiger-{token_hex(4)}"  # other tests have written to PostgreSQL's WAL too
    tray.create_queue("events")
    tray.subscribe("told", "queue:events", on=["failed", "success", "alert"])
    queue.add_many({"name": name} for name in ("asks", "fails", "succeeds"))
    add_login(admin, password)
    machine = start_machine("vm-1")
    eventually(lambda: queue.count(status="success"), 40)
    machine.stop(with_traceback=True)
    queue.alert("robot_failing", "vm-1", f"{password} is refused")
    pages = admin.visit_everything() if kind == "sqlite" else []
    tray.backup(tmp_path / "backup.db")

    logs = ["".join(line.text for line in item.read_log()) for item in queue.scan()]
    logs += [machine.log, "".join(tray.machine("vm-1").read_log())]
    assert [("[secret]" in log, password in log) for log in logs] == [(True, False)] * 5
    assert tray.queue("events").count() == 3
    assert password not in repr(query(database_url, "SELECT * FROM receipts")) + caplog.text
    # A file is kept as it is, for operators.
    assert [page.url for page in pages if password.encode() in page.data and "page.html" not in page.url] == []
    assert not pages or sum("[secret]" in page.text for page in pages) > 3

    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    if kind == "postgres":
        cluster = request.getfixturevalue("cluster")
        files += [cluster.folder / "log", *(cluster.data / "pg_wal").glob("0*")]
    assert len(holding("It was [secret]", files)) >= 2  # the backup and the WAL
    assert holding(password, files) == []


def holding(text, files):
    """Searches in another process, because closing a file here would drop SQLite's locks on it."""
    search = "import sys\nfor path in sys.argv[2:]: sys.argv[1].encode() in open(path, 'rb').read() and print(path)"
    readable = [path for path in files if not path.name.endswith(("-shm", ".lock"))]  # Windows locks those
    return subprocess.check_output([sys.executable, "-S", "-c", search, text, *readable], text=True).splitlines()
