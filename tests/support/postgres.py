"""A throwaway PostgreSQL on loopback, made from the installed binaries."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg

HOW_TO_GET_IT = "Install it (Debian: apt-get install postgresql), or put its bin folder on PATH."


def find_binaries():
    on_path = shutil.which("initdb")
    if on_path:
        return Path(on_path).parent
    installed = [*Path("/usr/lib/postgresql").glob("*/bin"), *Path("C:/Program Files/PostgreSQL").glob("*/bin")]
    usable = [folder for folder in installed if shutil.which("initdb", path=folder)]
    return max(usable, key=lambda folder: float(folder.parent.name), default=None)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def unprivileged():
    """Arguments for `subprocess` that keep a server from running as root, which PostgreSQL refuses."""
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    return {"user": "nobody"} if is_root else {}


class Cluster:
    """Use it as a context manager. Its files are in a new folder in `parent`. Settings are those of postgresql.conf."""

    def __init__(self, parent=None, **settings):
        self.binaries = find_binaries()
        self.folder = Path(tempfile.mkdtemp(prefix="worktray-postgres-", dir=parent))
        self.data = self.folder / "data"
        self.port = free_port()
        self.settings = {"port": self.port, "listen_addresses": "127.0.0.1", "unix_socket_directories": "", **settings}
        self._numbers, self._connection = itertools.count(1), None
        if unprivileged():
            shutil.chown(self.folder, **unprivileged())

    def __enter__(self):
        self.create()
        with (self.data / "postgresql.conf").open("a") as conf:
            conf.writelines(f"{name} = '{value}'\n" for name, value in self.settings.items())
        self.start()
        return self

    def __exit__(self, *_):
        if (self.data / "postmaster.pid").exists():
            self.stop("immediate")
        shutil.rmtree(self.folder)

    def create(self):
        self.run("initdb", "-D", self.data, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")

    def start(self):
        self.run("pg_ctl", "start", "-w", "-D", self.data, "-l", self.folder / "log")

    def stop(self, mode="fast"):
        if self._connection:
            self._connection.close()
            self._connection = None
        self.run("pg_ctl", "stop", "-w", "-D", self.data, "-m", mode)

    def run(self, program, *arguments):
        command = [self.binaries / program, *arguments]
        subprocess.run(command, check=True, cwd=self.folder, stdout=subprocess.DEVNULL, **unprivileged())

    def url(self, database="postgres"):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    def execute(self, sql):
        self._administrator().execute(sql)

    def _administrator(self):
        """A connection that stays open until the cluster stops."""
        self._connection = self._connection or psycopg.connect(self.url(), autocommit=True)
        return self._connection

    def new_database(self, template=None):
        """The URL of a new database: empty, or a copy of the one at the URL `template`."""
        name = f"tray_{next(self._numbers)}"
        # From version 15 on, a copy goes through the WAL by default, which is slower.
        strategy = "STRATEGY FILE_COPY" if self._administrator().info.server_version >= 150_000 else ""
        self.execute(f"CREATE DATABASE {name} TEMPLATE {_name(template) if template else 'template0'} {strategy}")
        return self.url(name)

    def drop_database(self, url):
        self.execute(f"DROP DATABASE {_name(url)} WITH (FORCE)")


def _name(url):
    return url.rpartition("/")[2]
