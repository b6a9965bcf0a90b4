"""A robot prints its password and raises it. Then everything that the tray stores, sends or shows is searched."""

import logging
import subprocess
import sys
from pathlib import Path

import pytest

import worktray
from tests.server.console.person import Person
from tests.support.databases import query
from tests.support.server import serve
from worktray.model import hiding

PASSWORD = "tiger-lily-7"


def careless(item):
    password = worktray.asset("erp")["password"]
    logging.getLogger("robot").warning("Logging in with %s", password)
    item.remember("login", lambda: {"sent": password})
    item.update(remarks=f"It was {password}")
    if item.name == "asks":
        item.ask_approval("go on", f"Try {password} again?", of="finance")
    elif item.name == "fails":
        raise RuntimeError(f"https://erp.example.com/?password={password} is refused")
    return {"with": password}


def crawl(person):
    waiting, seen = [person.url], {person.url}
    while waiting:
        yield (page := person.open(waiting.pop()))
        paths = {url.partition("?")[0]: url for _, url in page.links if url.startswith(person.url)}
        waiting += [url for path, url in paths.items() if path not in seen]
        seen |= paths.keys()


@pytest.mark.on("sqlite", "postgres")
def test_the_password_is_nowhere(tray, queue, kind, database_url, key, tmp_path, caplog):
    tray.create_queue("events")
    tray.subscribe("told", "queue:events", on=["failed", "success", "alert"])
    queue.add_many({"name": name} for name in ("asks", "fails", "succeeds"))
    with serve(database_url) as served:
        admin = Person(served.url)
        admin.sign_in(served.token)
        admin.open("assets").follow("New login").press(
            "Save the asset", Name="erp", User="robot1", Password=PASSWORD, queues="invoices"
        )
        with worktray.connect(served.url, token=served.new_token("robot")) as robot:
            assert robot.queue("invoices").process(careless).total == 3
        hiding.forget_all()  # the tray must not depend on the robot's process
        queue.alert("robot_failing", "vm-1", f"{PASSWORD} is refused")
        pages = list(crawl(admin)) if kind == "sqlite" else []
    tray.backup(tmp_path / "backup.db")

    assert tray.queue("events").count() == 3
    assert [page.url for page in pages if b"tiger" in page.data] == []
    assert not pages or sum("[secret]" in page.text for page in pages) > 3
    files = [path for path in Path(tmp_path).iterdir() if not path.name.endswith("-shm")]
    assert [path.name for path in files if b"tiger" in read_apart(path)] == []
    assert "tiger" not in repr(query(database_url, "SELECT * FROM receipts"))
    assert "tiger" not in "".join(each.getMessage() for each in caplog.records if each.name.startswith("worktray"))


def read_apart(path):
    """In another process, because closing a file here would drop SQLite's locks on it."""
    reading = "import sys; sys.stdout.buffer.write(open(sys.argv[1], 'rb').read())"
    return subprocess.check_output([sys.executable, "-S", "-c", reading, path])
