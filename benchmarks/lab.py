"""What the benchmarks run on: throwaway databases and servers on loopback, and the large trays that they share."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import psycopg

import worktray
from benchmarks import delays, work
from benchmarks.harness import PATIENCE, for_seconds
from tests.support.postgres import Cluster, free_port

WORKTRAY = shutil.which("worktray", path=Path(sys.executable).parent)
POSTGRES_CONNECTIONS = 1000


@dataclass
class Place:
    """Where a tray is. It can be handed to another process."""

    url: str
    token: str | None = None
    server_pid: int | None = None

    def connect(self, **options):
        return worktray.connect(self.url, token=self.token, **options)

    @contextmanager
    def queue(self, name=work.QUEUE, timeout=60, **settings):
        with self.connect(timeout=timeout) as tray:
            yield tray.create_queue(name, **settings)


class Lab(ExitStack):
    """Everything is started when it is first needed, and is gone afterwards."""

    def __init__(self, scale, rounds, round_trip=0):
        """`round_trip` is the delay that the network to PostgreSQL, Redis or a server adds, in seconds."""
        super().__init__()
        self.scale, self.rounds, self._round_trip = scale, rounds, round_trip
        self._stocked = {}
        if hasattr(psutil, "RLIMIT_NOFILE"):
            _, most = psutil.Process().rlimit(psutil.RLIMIT_NOFILE)
            psutil.Process().rlimit(psutil.RLIMIT_NOFILE, (most, most))

    def count(self, full):
        return max(round(full * self.scale), min(full, 1000))

    def seconds(self, full):
        return full * max(self.scale, 0.2)

    @cached_property
    def postgres(self):
        settings = {"fsync": "on", "synchronous_commit": "on", "max_connections": POSTGRES_CONNECTIONS}
        return self.enter_context(Cluster(**settings, shared_buffers="1GB", max_wal_size="4GB", jit="off"))

    @contextmanager
    def folder(self):
        with tempfile.TemporaryDirectory(prefix="worktray-benchmarks-") as folder:
            yield Path(folder)

    @contextmanager
    def database(self, kind, copy_of=None):
        """The URL of a new database: a file's path or PostgreSQL's."""
        if kind == "postgres":
            url = self.postgres.new_database(copy_of and copy_of.url)
            try:
                with self._over_network(url) as delayed:
                    yield delayed
            finally:
                self.postgres.drop_database(url)
        else:
            with self.folder() as folder:
                if copy_of:
                    shutil.copyfile(copy_of.url, folder / "work.db")  # nobody has it open, so it is whole
                    self.settle(kind)
                yield str(folder / "work.db")

    @contextmanager
    def tray(self, setup, copy_of=None):
        with self.database(setup, copy_of) as url, self._reached(setup, Place(url)) as place:
            yield place

    @contextmanager
    def stocked(self, setup, count, state="waiting", size=work.SMALL):
        """A tray that is built once and shared. Whoever uses it leaves it about as it was."""
        key = kind, *_ = ("postgres" if setup == "postgres" else "sqlite", count, state, size)
        if key not in self._stocked:
            place = Place(self.enter_context(self.database(kind)))
            with place.queue() as queue:
                work.stock(queue, count, state, size)
            self.settle(kind, place.url)
            self._stocked[key] = place
        with self._reached(setup, self._stocked[key]) as place:
            yield place

    def analyze(self, address):
        """Gives PostgreSQL's planner the statistics that autovacuum would soon collect."""
        if (url := str(getattr(address, "url", address))).startswith("postgresql:"):
            with psycopg.connect(url, autocommit=True) as connection:
                connection.execute("ANALYZE")

    def settle(self, kind, url=None):
        """Does now what would otherwise go on in the background, and slow whichever lane came next."""
        if kind == "postgres" and url:
            with psycopg.connect(url, autocommit=True) as connection:
                connection.execute("VACUUM ANALYZE").execute("CHECKPOINT")
        if hasattr(os, "sync"):
            os.sync()

    @contextmanager
    def redis(self):
        port = free_port()
        durable = ["--appendonly", "yes", "--appendfsync", "always", "--save", "", "--auto-aof-rewrite-percentage", "0"]
        with (
            self._serving(["redis-server", "--bind", "127.0.0.1", "--port", str(port), *durable], port),
            self._over_network(f"redis://127.0.0.1:{port}") as url,
        ):
            yield url

    @contextmanager
    def _over_network(self, url):
        if not self._round_trip:
            yield url
            return
        port, target = free_port(), urlsplit(url).port
        with self._serving([sys.executable, delays.__file__, *map(str, (port, target, self._round_trip))], port):
            yield url.replace(f":{target}", f":{port}")

    @contextmanager
    def _reached(self, setup, place):
        if setup != "server":
            yield place
            return
        port = free_port()
        with place.connect() as tray:
            token = tray.tokens.create(f"benchmarks-{len(tray.tokens.list())}", "admin")
        with (
            self._serving([WORKTRAY, "--url", place.url, "serve", "--port", str(port)], port) as server,
            self._over_network(f"http://127.0.0.1:{port}") as url,
        ):
            yield Place(url, token, server.pid)

    @contextmanager
    def _serving(self, command, port):
        with (
            self.folder() as folder,
            (folder / "log").open("w") as log,
            subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as server,
        ):
            try:
                if not _listens(server, port):
                    raise RuntimeError(f"{command[0]} did not start: {(folder / 'log').read_text()}")
                yield server
            finally:
                server.terminate()


def _listens(server, port):
    for _ in for_seconds(PATIENCE):
        with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
            return True
        if server.poll() is not None:
            break
        time.sleep(0.02)
    return False
