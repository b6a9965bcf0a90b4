"""It reads bytecode, so it is tested on every Python that runs the suite, and not only beside the real libraries."""

import subprocess
import sys

import pytest

from worktray.adapters import call_stack

WATCHED = """
import atexit, runpy, sys
has_run_well = runpy.run_path(sys.argv[1])["watch_script"]()
atexit.register(lambda: print(has_run_well()))
"""


@pytest.mark.parametrize(
    ("ending", "has_run_well"),
    [
        ("pass", True),
        ("try: 1 / 0\nexcept ZeroDivisionError: pass", True),
        ("1 / 0", False),
        ("sys.exit(1)", False),
        ("try: raise SystemExit(1)\nfinally: pass", False),
    ],
)
def test_an_exit_hook_learns_whether_the_script_ran_to_its_last_line(ending, has_run_well):
    done = subprocess.run([sys.executable, "-c", WATCHED + ending, call_stack.__file__], capture_output=True, text=True)
    assert done.stdout.strip() == str(has_run_well)
