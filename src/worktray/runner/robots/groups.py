"""Kills a process together with its descendants, even if this process is killed first."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress

GRACE_SECONDS = 3
"""How long a robot that is told to abandon its items has to do so, before it is killed."""

if sys.platform == "win32":
    from worktray.runner.robots.windows_jobs import Job

    class Groups:
        """A job object for each adopted process. Windows ends the jobs when this process dies."""

        def __init__(self) -> None:
            self._jobs: dict[int, Job] = {}

        def adopt(self, pid: int) -> None:
            self._jobs[pid] = Job(pid)

        def kill(self, pid: int) -> None:
            if job := self._jobs.get(pid):  # a robot's programs are in the robot's job too
                job.kill()

        def release(self, pid: int) -> None:
            if job := self._jobs.pop(pid, None):
                job.release()

        def close(self) -> None:
            pass

    def kill_own_group() -> None:
        os._exit(1)  # the supervisor then ends the job

else:
    # A shell script that keeps the latest line of pids. Its stdin closes when this process dies, in whatever way.
    _WATCHDOG = f"""
        trap '' INT TERM HUP
        while read -r line; do pids=$line; done
        [ -n "$pids" ] || exit 0
        kill -s TERM $pids
        tenths={GRACE_SECONDS * 10}
        for pid in $pids; do
            while kill -s 0 "$pid" && [ $((tenths -= 1)) -gt 0 ]; do sleep 0.1; done
            kill -s KILL -- "-$pid"
        done
    """

    class Groups:
        """The process groups of the adopted processes. A watchdog process ends them when this process dies.

        A thread in the robot could not do that: it does not run while native code holds the GIL.
        """

        def __init__(self) -> None:
            self._pids: set[int] = set()
            self._lock = threading.Lock()
            self._watchdog = subprocess.Popen(
                ["/bin/sh", "-c", _WATCHDOG],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
                env={"PATH": os.environ.get("PATH", "") + os.pathsep + os.defpath},
            )

        def adopt(self, pid: int) -> None:
            self._pids.add(pid)
            self._tell_watchdog()

        def kill(self, pid: int) -> None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(pid, signal.SIGKILL)

        def release(self, pid: int) -> None:
            """Stops tracking the process. Anything that it left running may continue."""
            self._pids.discard(pid)
            self._tell_watchdog()

        def close(self) -> None:
            self._watchdog.communicate()

        def _tell_watchdog(self) -> None:
            assert self._watchdog.stdin
            with self._lock, suppress(OSError):
                self._watchdog.stdin.write(f"{' '.join(map(str, self._pids.copy()))}\n".encode())

    def kill_own_group() -> None:
        os.killpg(os.getpid(), signal.SIGKILL)
