"""Keywords for failing.robot. `Evaluate` would wrap their exceptions in its own."""

import signal

import worktray
from worktray.storage.call_timeout import Locked


def refuse(reason):
    raise worktray.BusinessError(reason)


def press_ctrl_c():
    signal.raise_signal(signal.SIGINT)


def meet_a_lock():
    raise Locked("The tray is locked.")
