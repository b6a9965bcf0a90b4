import csv
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.needs import eventually


class Up:
    """`worktray up` as a process, with its log in a file."""

    def __init__(self, start, log, before=()):
        self._log = log
        with log.open("w") as file:
            self.process = start(*before, "up", stdout=file, stderr=subprocess.STDOUT)
        self.wait_for(" is up.")

    @property
    def log(self):
        return self._log.read_text(errors="replace")

    def wait_for(self, text, times=1):
        try:
            eventually(lambda: self.log.count(text) >= times, 40)
        except AssertionError:
            pytest.fail(f"{text!r} is not {times} times in the log:\n{self.log}")

    def stop(self):
        self.process.terminate()
        assert self.process.wait(40) == 0 or sys.platform == "win32", self.log
        assert "Traceback" not in self.log


@pytest.fixture
def up(start, write, tmp_path):
    """Writes worktray.toml, and starts `up` on it."""

    def start_up(text=None, before=()):
        if text is not None:
            write("worktray.toml", text)
        return Up(start, tmp_path / f"up-{os.urandom(3).hex()}.log", before)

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
