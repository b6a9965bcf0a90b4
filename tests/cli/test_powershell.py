"""The scripts in examples/powershell, in PowerShell 7 with the encodings of Windows PowerShell 5.1."""

import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

from tests.support.needs import missing

pytestmark = pytest.mark.on("sqlite")

EXAMPLES = Path(__file__).parents[2] / "examples/powershell"
LIKE_WINDOWS = """
$global:OutputEncoding = [Text.Encoding]::ASCII
[Console]::OutputEncoding = [Text.Encoding]::GetEncoding(437)
"""
AS_ROBOT = re.search(r"worktray run .* pay\.ps1", (EXAMPLES / "README.md").read_text(encoding="utf-8"))[0]
AS_LOOP = "pwsh -NoProfile -File loop.ps1"
INVOICE = {"amount": 120, "vendor": "Müller 東京 😀"}
PAID = {"paid": 120, "to": INVOICE["vendor"]}


@pytest.fixture
def run(url, tmp_path):
    """Runs a command beside the examples' scripts, in which `work` pays the invoice. It gives the exit status."""
    if not shutil.which("pwsh"):
        missing("PowerShell", "Install conda-forge's package powershell.")
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]

    def run_command(command, work=""):
        for script in EXAMPLES.glob("*.ps1"):
            code = script.read_text(encoding="utf-8").replace("# Pay the invoice here.", work)
            (tmp_path / script.name).write_text(LIKE_WINDOWS + code)
        settings = {"PATH": path, "WORKTRAY_URL": url, "POWERSHELL_TELEMETRY_OPTOUT": "1"}
        return subprocess.call(command, shell=True, cwd=tmp_path, env=os.environ | settings, stdin=subprocess.DEVNULL)

    return run_command


def test_a_program_succeeds_with_every_letter_or_fails_as_it_says(run, queue):
    queue.add_many([{"payload": INVOICE}, {"payload": {"amount": -5}}])
    run(AS_ROBOT)
    assert [(item.status, item.result) for item in queue.scan()] == [("success", PAID), ("failed_business", None)]


@pytest.mark.parametrize("work", ["Get-Item nothing-here", "worktray --no-such-option; Assert-ExitCode"])
def test_a_program_whose_command_fails_is_no_success(run, queue, work):
    item = queue.add(INVOICE)
    run(AS_ROBOT, work)
    assert item.refresh().status == "failed_application"


def test_the_loop_stores_every_letter(run, queue):
    item = queue.add(INVOICE)
    assert run(AS_LOOP) == 0
    assert item.refresh().result == PAID


def test_the_loop_does_no_item_again_when_it_cannot_read_the_next(run, queue, tmp_path):
    queue.add_many([{"payload": INVOICE}, {"payload": {"amount": 1, "Amount": 2}}])
    assert run(AS_LOOP, "Add-Content paid.txt $item.number") != 0
    assert (tmp_path / "paid.txt").read_text().split() == ["1"]


def test_the_loop_fails_if_it_cannot_take(run, tray):
    assert run(AS_LOOP) != 0
