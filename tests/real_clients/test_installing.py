"""worktray installs where robots live: beside pinned packages, and with no compiler."""

import subprocess
import sys

import pytest

from tests.support.requirements import ROOT


def resolve(platform, *options, beside=""):
    command = [sys.executable, "-m", "uv", "pip", "compile", "--quiet", "--python-platform", platform, *options]
    done = subprocess.run([*command, ROOT / "pyproject.toml", "-"], input=beside, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_it_installs_beside_the_rpaframework_with_the_lowest_pins():
    assert "chardet==3.0.4" in resolve("windows", beside="rpaframework==28.0.0")


@pytest.mark.parametrize("platform", ["aarch64-pc-windows-msvc", "aarch64-manylinux_2_28"])
def test_every_dependency_has_a_wheel_for_arm(platform):
    assert "apsw" in " ".join(resolve(platform, "--python-version=3.13", "--only-binary=:all:"))


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        ("tray.create_queue('other').import_file('old.csv')", "give the file's encoding"),
        ("queue.configure(holidays='DE', time_zone='UTC')", "through a server"),
    ],
)
def test_what_needs_more_than_a_pinned_version_says_so(python, call, advice):
    script = f"""
        import pathlib, worktray
        pathlib.Path("old.csv").write_bytes("vendor\\nM\\xfcller".encode("cp1252"))
        tray = worktray.connect("work.db")
        queue = tray.create_queue("invoices")
        assert queue.import_file("old.csv", encoding="cp1252").added == 1
        assert queue.import_file("old.csv").added == 0
        {call}
    """
    assert advice in python("template", "-c", script, status=1).stderr
