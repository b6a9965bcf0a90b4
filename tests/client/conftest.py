import subprocess
import sys
import textwrap

import pytest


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
