"""Runs `up --once`, and kills it just before one of its steps on the file system."""

import os
import signal
import sys
from pathlib import Path

from worktray.cli import main
from worktray.runner.inbox import folder as inbox

_CHANGES = ("os.rename", "os.remove", "os.rmdir", "os.mkdir")


def up_once(folder, steps_left):
    """`steps_left` is shared, so that the count goes on over several runs."""

    def count(event, arguments):
        # A folder is opened to sync it: after the file is claimed and before the commit, among others.
        is_step = event in _CHANGES or (event == "open" and Path(str(arguments[0])).is_dir())
        if is_step and str(arguments[0]).startswith(folder):
            steps_left.value -= 1
            if steps_left.value == 0:
                os.kill(os.getpid(), signal.SIGKILL)

    inbox.is_being_written = lambda _: False  # it looks into every process, which is most of a run's time
    sys.addaudithook(count)
    sys.exit(main(["up", f"{folder}/worktray.toml", "--once"]))
