"""Keywords for failing.robot. `Evaluate` would wrap their exceptions in its own."""

import signal

import worktray


def refuse(reason):
    raise worktray.BusinessError(reason)


def press_ctrl_c():
    signal.raise_signal(signal.SIGINT)
