import json
import os
import subprocess
import sys
import textwrap
from contextlib import suppress
from dataclasses import dataclass

import psutil
import pytest

from worktray.cli import main


@dataclass
class Done:
    status: int
    out: str
    err: str


class Cli:
    """The command line in this process. A call must end with `status`, and never with a traceback."""

    def __init__(self, capture):
        self._capture = capture

    def __call__(self, *words, status=0):
        ended = main([str(word) for word in words])
        done = Done(ended, *self._capture.readouterr())
        assert ended == status, done
        return done

    def json(self, *words):
        return json.loads(self(*words, "--json").out)

    def refused(self, *words, status=1):
        done = self(*words, status=status)
        assert done.out == ""
        assert done.err.startswith("Error: ")
        return done.err


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def bare_cli(capfd):
    return Cli(capfd)


@pytest.fixture
def cli(bare_cli, url, tray, monkeypatch):
    """Works on `tray`."""
    monkeypatch.setenv("WORKTRAY_URL", url)
    return bare_cli


@pytest.fixture
def write(tmp_path):
    def write_file(name, text):
        (tmp_path / name).write_text(textwrap.dedent(text).lstrip(), encoding="utf-8")
        return tmp_path / name

    return write_file


@pytest.fixture
def start(url, tray):
    """Starts the command as a process in a group of its own, as a shell does. On Windows, in its own console."""
    started = []

    def start_process(*words, env=(), **streams):
        command = [sys.executable, "-m", "worktray", "--url", url, *map(str, words)]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | streams
        apart = (
            {"creationflags": subprocess.CREATE_NO_WINDOW} if sys.platform == "win32" else {"start_new_session": True}
        )
        started.append(subprocess.Popen(command, env=os.environ | dict(env), **apart, **streams))
        return started[-1]

    yield start_process
    for process in started:
        with process, suppress(psutil.NoSuchProcess):
            if process.poll() is None:
                for each in [*psutil.Process(process.pid).children(recursive=True), process]:
                    each.kill()
