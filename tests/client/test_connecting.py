import os
import platform
import traceback
from pathlib import Path

import pytest

import worktray
from tests.support.items import names
from tests.support.postgres import free_port
from worktray import InvalidInput, Unavailable
from worktray.client import link


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_url_defaults_to_the_environment_and_then_to_a_file(folder, monkeypatch):
    worktray.connect().close()
    monkeypatch.setenv("WORKTRAY_URL", "from the environment.db")
    worktray.connect().close()
    worktray.connect(Path("счёт #1%3F.db")).close()
    assert sorted(names(folder.iterdir())) == ["from the environment.db", "worktray.db", "счёт #1%3F.db"]


def test_a_tray_stays_where_it_was_opened(folder, monkeypatch):
    with worktray.connect("work.db") as tray:
        (folder / "elsewhere").mkdir()
        monkeypatch.chdir("elsewhere")
        assert tray.create_queue("invoices").count() == 0
    assert list(Path().iterdir()) == []


@pytest.fixture
def user_is_asked_again(monkeypatch):
    monkeypatch.setattr(link, "_user_at_host", link._user_at_host.__wrapped__)


def test_the_worker_defaults_to_the_user_the_host_and_the_process_id(url, queue, monkeypatch, user_is_asked_again):
    monkeypatch.setenv("LOGNAME", "ann")
    queue.add()
    with worktray.connect(url) as tray:
        assert tray.queue("invoices").take().worker == tray.worker == f"ann@{platform.node()}:{os.getpid()}"


def test_the_worker_of_an_account_with_no_name_is_the_host_and_the_process_id(monkeypatch, user_is_asked_again):
    monkeypatch.setattr("getpass.getuser", lambda: {}["uid not found"])
    with worktray.connect(":memory:") as tray:
        assert tray.worker == f"{platform.node()}:{os.getpid()}"


def test_a_closed_tray_says_so(url):
    with worktray.connect(url) as tray:
        queue = tray.create_queue("invoices")
    tray.close()
    with pytest.raises(InvalidInput, match="closed"):
        queue.add()


def test_a_tray_in_memory_is_private_and_leaves_no_file(folder):
    with worktray.connect(":memory:") as tray, worktray.connect(":memory:") as another:
        queue = tray.create_queue("invoices")
        queue.add(120)
        assert queue.process(lambda item: item.payload).success == queue.count(status="success") == 1
        assert another.queues() == []
    assert list(folder.iterdir()) == []


def test_a_path_that_cannot_hold_a_tray_is_refused(folder):
    for path in ("", ".", "no such folder/work.db", "a\0b", "x" * 5000, "sqlite:///work.db"):
        with pytest.raises(InvalidInput):
            worktray.connect(path)
    with pytest.raises(InvalidInput, match=r"no tray at.*work\.db"):
        worktray.connect("work.db", create=False)
    assert list(folder.iterdir()) == []


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://robot:sesame@{address}/work",
        "postgresql://{address}/work?password=sesame",
        "postgresql://robot:sesame@{address}/work?no_such_option=1",
        "postgresql://robot:sesame%zz@{address}/work",
        "postgresql://robot:open@sesame@{address}/work",
        "postgresql://robot:sesame@[{address}/work",
        "postgresql+psycopg://robot:sesame@{address}/work",
        "postgresql:/robot:sesame@{address}/work",
        "robot:sesame@{address}/work",
        "host=127.0.0.1 password=sesame",
        "Host=127.0.0.1;Password=sesame",
    ],
)
def test_a_database_that_cannot_be_reached_is_reported_without_its_password(folder, url):
    url = url.format(address=f"127.0.0.1:{free_port()}")
    with worktray.connect(":memory:") as tray:
        for call in (worktray.connect, tray.copy, tray.backup):
            with pytest.raises((InvalidInput, Unavailable)) as refusal:
                call(url)
            assert "sesame" not in "".join(traceback.format_exception(refusal.value))
    assert list(folder.iterdir()) == []


def test_a_mistyped_database_is_named_at_once(cluster):
    with pytest.raises(Unavailable, match=r'127\.0\.0\.1.*"wrok" does not exist') as refusal:
        worktray.connect(cluster.url("wrok"))
    assert not refusal.value.outcome_unknown
