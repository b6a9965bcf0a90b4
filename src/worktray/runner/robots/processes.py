"""Platform differences in signals, exit statuses and pipes."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing import reduction
from typing import Any

_WINDOWS_CRASH = 0xC0000000
_SHELL_SIGNAL_BASE = 128  # a shell whose child was killed by signal n exits with 128 + n
_LAST_SIGNAL = 64

if sys.platform == "win32":
    import _winapi
    import ctypes
    import msvcrt
    from multiprocessing.connection import PipeConnection as Pipe

    # Ctrl-Break reaches every process of a console, so a program gets a hidden console of its own.
    AWAY_FROM_TERMINAL = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW

    @contextmanager
    def signals_held() -> Iterator[None]:
        yield

    def leave_terminal() -> None:
        ctypes.windll.kernel32.SetConsoleCtrlHandler(None, True)  # ignores Ctrl-C, as its children then do

    def interrupt_main_thread() -> None:
        signal.raise_signal(signal.SIGINT)

    def after_fork(function: Callable[[], None]) -> None:
        pass

    def _duplicate(descriptor: int) -> Any:
        return reduction.DupHandle(msvcrt.get_osfhandle(descriptor), _winapi.FILE_GENERIC_WRITE)

    def _receive(duplicate: Any) -> int:
        return msvcrt.open_osfhandle(duplicate.detach(), os.O_WRONLY)

else:
    from multiprocessing.connection import Connection as Pipe

    AWAY_FROM_TERMINAL = 0
    _STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

    @contextmanager
    def signals_held() -> Iterator[None]:
        """Blocks stop signals, so that a robot started meanwhile gets none until it has left the terminal."""
        from multiprocessing import resource_tracker

        resource_tracker.ensure_running()  # starting it later would unblock the signals
        before = signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
        try:
            yield
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)

    def leave_terminal() -> None:
        """Starts a new session: Ctrl-C goes to a whole process group, and would kill a robot's browser mid-item."""
        os.setsid()
        _unblock()

    def interrupt_main_thread() -> None:
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)

    def after_fork(function: Callable[[], None]) -> None:
        """Calls it in each forked child, before a stop signal can reach the child."""
        os.register_at_fork(after_in_child=function)
        os.register_at_fork(
            before=lambda: signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS),
            after_in_parent=_unblock,
            after_in_child=_unblock,
        )

    def _unblock() -> None:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)

    def _duplicate(descriptor: int) -> Any:
        return reduction.DupFd(descriptor)

    def _receive(duplicate: Any) -> int:
        return int(duplicate.detach())


__all__ = ["Pipe"]


class PassedDescriptor(int):
    """A pipe's writing end that can be passed to a spawned process, where it arrives as a descriptor of its own."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _receive, (_duplicate(int(self)),)


def stop_signals() -> list[signal.Signals]:
    """Ctrl-C, Ctrl-Break, SIGTERM and SIGHUP, except one that is ignored, as under `nohup`."""
    optional = (each for each in signal.Signals if each.name in ("SIGHUP", "SIGBREAK"))
    return [signal.SIGINT, signal.SIGTERM, *(each for each in optional if signal.getsignal(each) != signal.SIG_IGN)]


def is_keypress(number: int) -> bool:
    return signal.Signals(number).name in ("SIGINT", "SIGBREAK")


def was_killed(status: int) -> bool:
    return status < 0 or status >= _WINDOWS_CRASH or 0 < status - _SHELL_SIGNAL_BASE <= _LAST_SIGNAL


def describe_exit(status: int) -> str:
    if status < 0:
        return f"was killed by {_signal_name(-status)}"
    if status >= _WINDOWS_CRASH:
        return f"crashed with status {status:#x}"
    meaning = f" (killed by {_signal_name(status - _SHELL_SIGNAL_BASE)})" if was_killed(status) else ""
    return f"exited with status {status}{meaning}"


def _signal_name(number: int) -> str:
    return {each.value: each.name for each in signal.Signals}.get(number, f"signal {number}")
