"""A robot in any language: starting its program, and handing it an item."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from msgspec import structs

from worktray import Error, HeldItem, InvalidInput
from worktray.client import supervised
from worktray.client.evidence import capture
from worktray.client.steps import has_ended_elsewhere
from worktray.client.supervised import Supervision
from worktray.protocol import wire
from worktray.runner.robots import evidence_folders, processes
from worktray.runner.robots.board import Board, Place
from worktray.runner.robots.groups import Groups
from worktray.runner.robots.program_io import BUSINESS_FAILURE, ERROR_BYTES, held_fields, last_lines, read_result
from worktray.runner.values import READ_LIMIT
from worktray.support import terminal

_PIPES = (subprocess.PIPE, subprocess.PIPE, subprocess.PIPE)
_PIECE_BYTES = 65_536
_LINGER_SECONDS = 2  # something that the program left running may keep its pipes open for ever


class ProgramFails(Error):
    """The program cannot be started, or takes nothing. No item is at fault, and no work was done."""


class ProgramTakesItems(Error):
    """The program was handed an item, and tried to take another from the same queue."""


class ItemAbandoned(Error):
    """Nobody knows whether the program did its work. Raising this makes it count towards `max_failures`."""


class Launcher:
    """Starts a robot's program, in a process group that ends when the robot does."""

    def __init__(self, arguments: list[str], board: Board) -> None:
        self._arguments, self._board, self._groups = arguments, board, Groups()

    @contextmanager
    def running(
        self,
        place: Place,
        supervision: Supervision,
        streams: tuple[int, int, int],
        evidence: str | None = None,
        **defaults: str,
    ) -> Iterator[subprocess.Popen[bytes]]:
        """`defaults` are environment variables. A program that still runs at the end of the block is killed."""
        told = {supervised.VARIABLE: wire.encode(supervision).decode()}
        if evidence:
            told[evidence_folders.VARIABLE] = evidence
        try:
            process = subprocess.Popen(
                self._arguments,
                bufsize=0,
                stdin=streams[0],
                stdout=streams[1],
                stderr=streams[2],
                env={"PYTHONIOENCODING": "utf-8", **defaults, **os.environ, **told},
                start_new_session=True,
                creationflags=processes.AWAY_FROM_TERMINAL,
            )
        except OSError as error:
            raise ProgramFails(f"Cannot start {self._arguments[0]}: {error.strerror}. Check its first line.") from None
        try:
            place.program = process.pid
            self._groups.adopt(process.pid)
            yield process
        finally:
            if process.returncode is None or processes.was_killed(process.returncode):
                self._groups.kill(process.pid)  # its children must not keep working on an abandoned item
            self._groups.release(process.pid)
            place.program = 0

    def kill_all(self) -> None:
        for program in self._board.programs():
            self._groups.kill(program)


class Program:
    """A handler for the robot's loop, which starts the program for each item."""

    def __init__(
        self, launcher: Launcher, board: Board, supervision: Supervision, before_start: Callable[[HeldItem], None]
    ) -> None:
        self._launcher, self._board, self._supervision = launcher, board, supervision
        self._before_start = before_start

    def __call__(self, item: HeldItem) -> Any:
        self._before_start(item)
        streams = _Streams(lambda: item.secret is None and not self._supervision.secret_file.exists())
        supervision = structs.replace(self._supervision, handed_item=item.id)
        evidence = evidence_folders.make(supervision.folder, item.number)
        try:
            with self._launcher.running(self._board.place_of(item), supervision, _PIPES, evidence) as process:
                streams.connect(process, f"{wire.ascii_json(held_fields(item))}\n".encode())
                status = process.wait()
            streams.finish()
        finally:
            evidence_folders.keep(evidence, item, item.claim)
        if supervision.refusal_file.exists():
            raise ProgramTakesItems(f"The program was handed an item, and tried to take one too. {supervised.ADVICE}")
        if has_ended_elsewhere(item):
            return None
        ending, errors = f"The program {processes.describe_exit(status)}.", last_lines(streams.errors)
        if processes.was_killed(status):
            raise ItemAbandoned(item.abandon(f"{ending}\n\n{errors}".strip()).error)
        if status:
            # Put the program's last line first: it is usually the cause, and lists show only an error's first line.
            said = errors or last_lines(streams.result)
            earlier, _, cause = said.rpartition("\n")
            error = f"{cause}\n\n{ending}\n{said if earlier else ''}".strip()
            item.fail(error, business=status == BUSINESS_FAILURE)
            if errors and not streams.shows_errors():
                terminal.remark(item.error or "")
            return None
        try:
            return read_result(streams.result)
        except InvalidInput as error:
            reason = f"The work was done, but its result could not be stored. {error}"
            raise ItemAbandoned(item.abandon(reason, retry=False).error) from None


class _Streams:
    """Feeds a program's stdin, and keeps the start of its stdout and the end of its stderr, in bounded memory."""

    def __init__(self, shows_errors: Callable[[], bool]) -> None:
        """`shows_errors` is off if stderr may quote a secret. It is then shown only after the tray has redacted it."""
        self.shows_errors = shows_errors
        self.result, self.errors = bytearray(), bytearray()
        self._log = capture.Decoded(capture.of_handler.get(), "STDERR")
        self._readers: list[threading.Thread] = []

    def connect(self, process: subprocess.Popen[bytes], given: bytes) -> None:
        _start(_feed, process.stdin, given)
        self._readers = [_start(_drain, process.stdout, self._keep), _start(_drain, process.stderr, self._pass_on)]

    def finish(self) -> None:
        deadline = time.monotonic() + _LINGER_SECONDS
        for reader in self._readers:
            reader.join(max(deadline - time.monotonic(), 0))

    def _keep(self, piece: bytes) -> None:
        if len(self.result) <= READ_LIMIT:
            self.result += piece

    def _pass_on(self, piece: bytes) -> None:
        self.errors = (self.errors + piece)[-ERROR_BYTES - 1 :]  # one extra byte shows that the start was cut
        self._log.write(piece)
        if self.shows_errors():
            with suppress(OSError):
                os.write(sys.stderr.fileno(), piece)


def _start(function: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


def _feed(pipe: IO[bytes], given: bytes) -> None:
    with suppress(OSError), pipe:  # a program need not read its item
        left = memoryview(given)
        while left:
            left = left[pipe.write(left) :]


def _drain(pipe: IO[bytes], use: Callable[[bytes], None]) -> None:
    with pipe:
        while piece := pipe.read(_PIECE_BYTES):
            use(piece)
