"""The supervisor's handle on one robot process."""

import multiprocessing
import os
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from worktray.client.supervised import Supervision
from worktray.model import hiding
from worktray.runner.connection import changed_environment
from worktray.runner.robots import processes, robot
from worktray.runner.robots.board import Board, Phase
from worktray.runner.robots.groups import Groups
from worktray.runner.robots.plan import Notice, Plan, Trouble

_LONGEST_LINE = 16_384
_LAST_OUTPUT_SECONDS = 0.2  # something that the robot left running may keep its output open for ever
# Not fork, so that a robot starts the same way on every system and inherits no connection or thread.
_SPAWN = multiprocessing.get_context("spawn")

OnOutput = Callable[[str, bool], None]
"""Gets each line that a robot prints, and whether it may quote an item's secret."""


class Child:
    def __init__(self, plan: Plan, name: str, groups: Groups, on_output: OnOutput | None) -> None:
        """Without `on_output`, the robot prints where this process does."""
        self.plan, self.name, self._groups = plan, name, groups
        self.board = Board(plan.slots)
        self.error: Notice | None = None
        """The error with which the robot exited."""
        self.death: str | None = None
        """How it died, such as "was killed by SIGKILL"."""
        self.folder = tempfile.mkdtemp(prefix="worktray-robot-")
        """For what the robot shares with its programs, and for the evidence that must outlive it."""
        self._pipe, theirs = _SPAWN.Pipe()
        self._reader: threading.Thread | None = None
        self._hidden: frozenset[str] = frozenset()
        with theirs, ExitStack() as stack:
            output = None
            if on_output:
                reading, writing = os.pipe()
                stack.callback(os.close, writing)
                secrets, their_secrets = _SPAWN.Pipe()
                output = robot.Output(processes.PassedDescriptor(writing), stack.enter_context(their_secrets))
                threading.Thread(target=self._learn_secrets, args=(secrets,), daemon=True).start()
                self._reader = threading.Thread(target=self._read_lines, args=(reading, on_output), daemon=True)
                self._reader.start()
            self.process = _SPAWN.Process(target=robot.main, args=(plan, self.board, theirs, output, self.folder))
            with processes.signals_held(), changed_environment(plan.environment):
                self.process.start()
        self._pid = self.process.pid or 0
        groups.adopt(self._pid)

    @property
    def trouble(self) -> Trouble | None:
        return self.error.trouble if self.error else None

    def finish(self) -> None:
        """Tells the robot to finish its items and take no more."""
        self.board.state.is_stopping = True

    def abandon(self) -> None:
        self.finish()
        with suppress(OSError):
            self._pipe.send_bytes(b"abandon")

    def kill(self, death: str) -> None:
        """Kills the robot and its child processes, so that nothing keeps working on an abandoned item."""
        self.death = self.death or death
        self._groups.kill(self._pid)
        self.process.kill()
        self.process.join()
        for program in self.board.programs():
            self._groups.kill(program)

    def notices(self) -> Iterator[Notice]:
        with suppress(EOFError, OSError):
            while self._pipe.poll():
                yield self._pipe.recv()

    def longest_hold(self) -> float:
        """For how many seconds it has been busy with its oldest item."""
        times = [place.taken_at for place in self.board.held() if place.phase != Phase.RETURNED]
        return time.monotonic() - min(times) if times else 0

    def close(self) -> None:
        self._groups.release(self._pid)
        self._pipe.close()
        self.process.close()
        shutil.rmtree(self.folder, ignore_errors=True)
        if self._reader:
            self._reader.join(_LAST_OUTPUT_SECONDS)

    def _read_lines(self, descriptor: int, on_output: OnOutput) -> None:
        has_secret = False
        with os.fdopen(descriptor, encoding="utf-8", errors="backslashreplace") as pipe:
            for line in iter(partial(pipe.readline, _LONGEST_LINE), ""):
                has_secret = has_secret or self._has_had_secret()
                on_output(hiding.without(self._hidden, line.rstrip("\n")), has_secret)

    def _learn_secrets(self, pipe: processes.Pipe) -> None:
        with suppress(EOFError, OSError), pipe:
            while True:
                self._hidden |= pipe.recv()
                pipe.send(None)

    def _has_had_secret(self) -> bool:
        if self.plan.takes_items:
            return Supervision(self.folder).secret_file.exists() or not Path(self.folder).exists()
        return bool(self.board.state.has_had_secret)
