"""One behaviour suite runs on every kind of URL: a test that uses `tray`, `queue` or `url` runs on each.

To narrow a test, mark it: `@pytest.mark.on("postgres")`.
"""

import gc
import os
import shutil
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import worktray
from tests.support import postgres, scratch
from tests.support.databases import Clock
from tests.support.needs import missing
from worktray.model import hiding

KINDS = ["sqlite", "postgres", "server"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--aio", action="store_true", help="Run the tests that use `tray` or `queue` through worktray.aio."
    )
    parser.addoption("--on", action="append", choices=KINDS, help="run on this kind of URL alone; may be repeated")


def pytest_configure(config):
    config.addinivalue_line("markers", "plain_only: leave it out of a run with --aio")
    config.addinivalue_line("markers", "on(*kinds): run on these kinds of URL alone")


def pytest_collection_modifyitems(config, items):
    if kinds := config.getoption("on"):
        items[:] = [
            each
            for each in items
            if getattr(each, "callspec", None) is None or each.callspec.params.get("kind", kinds[0]) in kinds
        ]
    if config.getoption("aio"):
        items[:] = [
            test for test in items if "connect" in test.fixturenames and not test.get_closest_marker("plain_only")
        ]


def pytest_collection_finish():
    gc.freeze()  # or each full garbage collection would walk all the tests and libraries


def pytest_generate_tests(metafunc):
    if "kind" in metafunc.fixturenames:
        marker = metafunc.definition.get_closest_marker("on")
        metafunc.parametrize("kind", marker.args if marker else KINDS)


@pytest.fixture
def tmp_path():
    with tempfile.TemporaryDirectory(prefix="worktray-test-", dir=scratch.FOLDER, ignore_cleanup_errors=True) as folder:
        yield Path(folder).resolve()


@pytest.fixture(autouse=True)
def no_settings_from_outside(tmp_path, monkeypatch):
    """`tmp_path` comes first, so that it is removed only after all patches are undone."""
    for name in [name for name in os.environ if name.startswith("WORKTRAY_")]:
        monkeypatch.delenv(name)
    hiding.forget_all()


@pytest.fixture(scope="session")
def cluster():
    if postgres.find_binaries() is None:
        missing("PostgreSQL", postgres.HOW_TO_GET_IT)
    # Tests of durability start clusters of their own. Autovacuum would change statistics at any moment.
    quick = {"fsync": "off", "full_page_writes": "off", "shared_buffers": "32MB", "max_wal_size": "64MB"}
    with postgres.Cluster(
        scratch.FOLDER, **quick, autovacuum="off", max_connections=200, deadlock_timeout="100ms"
    ) as running:
        yield running


@pytest.fixture(scope="session")
def postgres_template(cluster):
    url = cluster.new_database()
    worktray.connect(url).close()
    return url


@pytest.fixture
def postgres_url(cluster, postgres_template):
    """A PostgreSQL database with an empty tray in it."""
    url = cluster.new_database(postgres_template)
    yield url
    cluster.drop_database(url)


@pytest.fixture(scope="session")
def sqlite_template(tmp_path_factory):
    path = tmp_path_factory.mktemp("template") / "tray.db"
    worktray.connect(path).close()
    return path


@pytest.fixture
def sqlite_url(sqlite_template, tmp_path):
    """A SQLite file with an empty tray in it."""
    return str(shutil.copyfile(sqlite_template, tmp_path / "tray.db"))


@pytest.fixture
def database_url(kind, request):
    """The database behind `url`."""
    return request.getfixturevalue("postgres_url" if kind == "postgres" else "sqlite_url")


@pytest.fixture
def url(kind, database_url, monkeypatch):
    """Any process may connect to it. A server's token is in the environment."""
    if kind != "server":
        yield database_url
        return
    from tests.support.server import serve

    with serve(database_url) as server:
        monkeypatch.setenv("WORKTRAY_TOKEN", server.token)
        yield server.url


@pytest.fixture
def connect(request):
    if request.config.getoption("aio"):
        from tests.support.awaited import connect_through_aio

        return connect_through_aio
    return worktray.connect


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def tray(url, connect):
    with connect(url, worker="robot-1") as connected:
        yield connected


@pytest.fixture
def other_tray(url, connect):
    """The same tray, as somebody else sees it."""
    with connect(url, worker="robot-2") as connected:
        yield connected


@pytest.fixture
def queue(tray):
    return tray.create_queue("invoices")


@pytest.fixture
def clock(tray, database_url, monkeypatch):
    """`clock.advance(seconds)` moves the database's time on. Leases are renewed by real time, so they lapse."""
    return Clock(database_url, monkeypatch)


@pytest.fixture
def key(monkeypatch):
    """Sets WORKTRAY_KEY."""
    from worktray.engine.core.cipher import new_key

    monkeypatch.setenv("WORKTRAY_KEY", made := new_key())
    return made


@pytest.fixture
def start_robot(url):
    """Runs a script in a process of its own, where `queue` is the queue of invoices."""
    started = []

    def start(script):
        opening = "import sys, worktray\nqueue = worktray.connect(sys.argv[1]).create_queue('invoices')\n"
        command = [sys.executable, "-u", "-c", opening + textwrap.dedent(script), url]
        started.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
        return started[-1]

    yield start
    for robot in started:
        with robot:
            robot.kill()
