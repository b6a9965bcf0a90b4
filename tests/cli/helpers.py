import io
import os
import signal
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

_PRESS_IN_ITS_CONSOLE = """
import ctypes, signal, sys
kernel, (pid, event) = ctypes.windll.kernel32, map(int, sys.argv[1:])
signal.signal(signal.SIGINT, signal.SIG_IGN)
signal.signal(signal.SIGBREAK, signal.SIG_IGN)
kernel.FreeConsole()
assert kernel.AttachConsole(pid)
sys.exit(0 if kernel.GenerateConsoleCtrlEvent(event, 0) else 3)
"""


def press(keys, process):
    """Ctrl-C or Ctrl-Break, which a terminal sends to all of its processes. On POSIX the second is SIGTERM."""
    if sys.platform == "win32":
        event = {"Ctrl-C": signal.CTRL_C_EVENT, "Ctrl-Break": signal.CTRL_BREAK_EVENT}[keys]
        pressing = subprocess.run(
            [sys.executable, "-S", "-c", _PRESS_IN_ITS_CONSOLE, str(process.pid), str(int(event))]
        )
        if (keys, pressing.returncode) == ("Ctrl-Break", 3):
            pytest.skip("Wine cannot send Ctrl-Break")
        pressing.check_returncode()
    else:
        os.killpg(process.pid, {"Ctrl-C": signal.SIGINT, "Ctrl-Break": signal.SIGTERM}[keys])


def is_gone(process_or_id):
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(process_or_id) if isinstance(process_or_id, int) else process_or_id
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


def type_in(monkeypatch, content):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))


def held(cli, *options):
    item = cli.json("take", "invoices", *options)
    return item["id"], "--claim", item["claim"]
