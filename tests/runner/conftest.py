# ruff: noqa: F401, F811 (fixtures are imported)
import csv
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from tests.cli.conftest import bare_cli, cli, in_an_empty_folder, start, write
from tests.cli.helpers import press
from tests.support.needs import eventually


class Up:
    """`worktray up` as a process, with all that it has logged so far."""

    def __init__(self, start, before):
        self.log, self.process = "", start(*before, "up", stderr=subprocess.STDOUT, errors="replace")
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        self.wait_for(" is up, as the machine ")

    def _read(self):
        with suppress(ValueError):  # the fixture `start` has closed it
            for line in self.process.stdout:
                self.log += line

    def wait_for(self, text, times=1):
        try:
            eventually(lambda: self.log.count(text) >= times, 40)
        except AssertionError:
            pytest.fail(f"{text!r} is not {times} times in the log:\n{self.log}")

    def stop(self, with_traceback=False):
        press("Ctrl-C", self.process)
        assert self.process.wait(40) == 0, self.log
        self._reader.join()
        assert ("Traceback" in self.log) == with_traceback, self.log


@pytest.fixture
def up(start, write):
    """Writes worktray.toml, and starts `up` on it."""

    def start_up(text=None, before=()):
        if text is not None:
            write("worktray.toml", text)
        return Up(start, before)

    return start_up


@pytest.fixture
def names_in():
    return lambda folder: sorted(path.name for path in Path(folder).glob("*") if path.is_file())


@pytest.fixture
def outcomes():
    def read(path):
        with Path(path).open(encoding="utf-8-sig", newline="") as file:
            return [row["Outcome"] for row in csv.DictReader(file)]

    return read
