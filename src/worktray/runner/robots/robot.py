"""The code inside a robot process: runs `Queue.process`, and obeys the supervisor's requests to stop."""

import inspect
import logging
import multiprocessing
import os
import shutil
import signal
import sys
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial, wraps
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from worktray import BusinessError, Error, HeldItem, NotHolder, Queue, TooManyFailures, Tray, Unavailable, WrongStatus
from worktray.client import assets
from worktray.client.evidence import capture
from worktray.client.held_item import put_back
from worktray.client.steps import has_ended_elsewhere
from worktray.client.supervised import Supervision, secret_listeners
from worktray.model import hiding
from worktray.model.assets import value_label
from worktray.model.parsing.digits import keeping_digits
from worktray.model.parsing.error_texts import storable
from worktray.protocol.operations.machines import StartRobot
from worktray.runner.connection import call
from worktray.runner.robots import processes
from worktray.runner.robots.board import Board, Phase
from worktray.runner.robots.functions import Function
from worktray.runner.robots.groups import GRACE_SECONDS, kill_own_group
from worktray.runner.robots.own_loop import OwnLoop
from worktray.runner.robots.plan import Notice, Plan, Trouble
from worktray.runner.robots.program import Launcher, Program, ProgramFails, ProgramTakesItems
from worktray.support import terminal

_INTERRUPT_EVERY_SECONDS = 0.05
_SECRETS_KEPT = 100
"""A login or a logout may quote the secret of an item that is over."""
_LONGEST_LINE = 500
_VERSION_CHECK_SECONDS = 1
_TROUBLES = {
    Unavailable: Trouble.OUTAGE,
    TooManyFailures: Trouble.TOO_MANY_FAILURES,
    ProgramFails: Trouble.PROGRAM_FAILS,
    ProgramTakesItems: Trouble.PROGRAM_TAKES_ITEMS,
}


class Output(NamedTuple):
    """Where a robot prints, if the supervisor reads that."""

    descriptor: int
    secrets: processes.Pipe
    """For the secrets to hide in it. The programs that a handler starts write to the descriptor directly."""


def main(plan: Plan, board: Board, supervisor: processes.Pipe, output: Output | None, folder: str) -> None:
    if output:
        _redirect_output(output.descriptor)
        assets.on_new_secret.append(partial(_send_secret_to_hide, output.secrets, threading.Lock()))
        processes.after_fork(assets.on_new_secret.clear)
    RobotProcess(plan, board, supervisor, folder).run()


class RobotProcess(logging.Handler):
    """Also a logging handler, which forwards worktray's log lines to the supervisor."""

    def __init__(self, plan: Plan, board: Board, supervisor: processes.Pipe, folder: str) -> None:
        super().__init__(logging.WARNING)
        self._plan, self._board, self._supervisor, self._folder = plan, board, supervisor, folder
        self._launcher: Launcher | None = None
        self._is_abandoning = self._is_interruptible = False
        self._sending = threading.Lock()
        self._latest_secrets = deque[object](maxlen=_SECRETS_KEPT)

    def run(self) -> None:
        self._set_up_process()
        try:
            self._is_interruptible = True
            self._work()
        except Exception as error:
            # A BusinessError here is the session's, not a handler's. While an item waits to begin, it is the login's.
            is_logging_in = any(place.phase == Phase.TAKEN for place in self._board.held())
            self._tell(_refusal(error) if isinstance(error, BusinessError) and is_logging_in else _notice_of(error))
        finally:
            self._is_interruptible = False
            self._board.forget_those_put_back()
            if self._is_abandoning:
                with suppress(OSError):
                    sys.stdout.flush()
                self._die()
        self._board.state.has_left_loop = True

    def _set_up_process(self) -> None:
        sys.unraisablehook = _report_unless_interrupt
        usual = {each: signal.signal(each, self._on_signal) for each in processes.stop_signals()}
        processes.after_fork(lambda: self._leave_forked_child(usual))
        processes.leave_terminal()
        threading.Thread(target=self._abandon_when_told, name="worktray-orders", daemon=True).start()
        logging.getLogger("worktray").addHandler(self)
        terminal.tolerate_any_encoding()
        if self._plan.keeps_off_stdout:
            os.dup2(2, 1)
        hiding.remember(list(self._plan.secrets))
        secret_listeners.append(self._note_secret)
        logging.getLogger().setLevel(logging.INFO)
        sys.stdout = sys.stdout and _RobotStream(sys.stdout, "STDOUT")
        sys.stderr = sys.stderr and _RobotStream(sys.stderr, "STDERR")

    def _note_secret(self, secret: object) -> None:
        self._board.state.has_had_secret = True
        self._latest_secrets.append(secret)

    def _leave_forked_child(self, usual_handlers: dict[signal.Signals, Any]) -> None:
        """Resets a forked child's signals: a pool stops its workers with SIGTERM, which must not stop the robot."""
        self._board.detach()
        for each, handler in usual_handlers.items():
            if signal.getsignal(each) == self._on_signal:
                signal.signal(each, handler)

    def _work(self) -> None:
        plan = self._plan
        if isinstance(plan.work, Function):
            version = plan.code_version()  # before the import, which may take long enough for the files to change
            session = plan.session.load() if plan.session else None
            handler = plan.work.load(*("item", "session") if session else ("item",))
            if not plan.only_imports:
                with plan.connection.open() as tray:
                    self._record_version(tray, version)
                    self._process(tray.queue(plan.queue), handler, session)
        elif not plan.only_imports:
            self._launcher = Launcher(plan.work, self._board)
            # A program gets the payload as JSON text, in which 10.10 must not become 10.1.
            with plan.connection.open() as tray, keeping_digits():
                self._run_program(tray, self._launcher)

    def _run_program(self, tray: Tray, launcher: Launcher) -> None:
        """A program is read from the disk each time that it starts, so its version can change while the robot runs."""
        plan, queue = self._plan, tray.queue(self._plan.queue)
        supervision = Supervision(self._folder, queue.id, tray.worker, tuple(map(storable, plan.secrets)))
        check_at = 0.0

        def check_version(item: HeldItem | None = None) -> None:
            nonlocal check_at
            if time.monotonic() >= check_at:
                self._record_version(tray, plan.code_version(), item)
                check_at = time.monotonic() + _VERSION_CHECK_SECONDS

        check_version()
        if plan.takes_items:
            OwnLoop(plan, self._board, launcher, tray, supervision).run(before_start=check_version)
        else:
            self._process(queue, Program(launcher, self._board, supervision, before_start=check_version))

    def _record_version(self, tray: Tray, version: str, item: HeldItem | None = None) -> None:
        if version != self._board.code_version:
            call(tray, StartRobot(queue=self._plan.queue, code_version=version, item=item.id if item else None))
            self._board.state.code_version = version.encode()

    def _process(self, queue: Queue, handler: Callable[..., Any], session: Callable[..., Any] | None = None) -> None:
        queue._link.log_folder = self._folder
        queue.process(
            self._watched(handler),
            session=session,
            stop=self._board.heartbeat,
            on_take=self._board.note_taken,
            on_item=self._board.note_ended,
            **self._plan.loop,
            **self._plan.filters,
        )

    def _watched(self, handler: Callable[..., Any]) -> Callable[..., Any]:
        """Wraps the handler, so that the board shows when it is running."""

        @wraps(handler, assigned=(), updated=())  # the loop looks inside, for whether the handler is async
        def handle(item: HeldItem, *session: Any) -> Any:
            result = None
            self._board.move(item, Phase.WORKING)
            try:
                result = handler(item, *session)
            except ProgramFails as error:
                self._stop_for(error)
                put_back(item, self._plan.parked)
            except ProgramTakesItems as error:
                self._stop_for(error)
                if not has_ended_elsewhere(item):
                    with suppress(NotHolder, WrongStatus):  # the program has ended the item with its claim
                        item.abandon(f"{error} It may have worked on this item.")
            finally:
                if not inspect.isawaitable(result):
                    self._board.move(item, Phase.RETURNED)
            return finish(item, result) if inspect.isawaitable(result) else result

        async def finish(item: HeldItem, result: Any) -> Any:
            try:
                while inspect.isawaitable(result):
                    result = await result
                return result
            finally:
                self._board.move(item, Phase.RETURNED)

        # An async wrapper tells the loop from the start that it needs no threads, and how to enter the session.
        async def handle_async(item: HeldItem, *session: Any) -> Any:
            return await handle(item, *session)

        return handle_async if inspect.iscoroutinefunction(handler) else handle

    def _stop_for(self, error: Error) -> None:
        self._board.state.is_stopping = True
        self._tell(_notice_of(error))

    def _on_signal(self, *_: object) -> None:
        self._board.state.is_stopping = True
        # Check here too: after native code returns, this handler runs before the thread that reads orders gets the GIL.
        if _has_lost_its_supervisor():
            self._is_abandoning = True
        has_outcome_under_way = any(place.phase == Phase.RETURNED for place in self._board.held())
        if self._is_abandoning and self._is_interruptible and not has_outcome_under_way:
            self._is_interruptible = False
            self._kill_programs()  # a slot's thread that waits for one would not see the interrupt
            raise KeyboardInterrupt

    def _abandon_when_told(self) -> None:
        with suppress(EOFError, OSError):  # EOF means that the supervisor died, so stop too
            self._supervisor.recv_bytes()
        self._board.state.is_stopping = self._is_abandoning = True
        deadline = time.monotonic() + GRACE_SECONDS
        while time.monotonic() < deadline:
            if self._is_interruptible:
                processes.interrupt_main_thread()
            time.sleep(_INTERRUPT_EVERY_SECONDS)
        self._die()

    def _kill_programs(self) -> None:
        if self._launcher:
            self._launcher.kill_all()

    def _die(self) -> None:
        self._kill_programs()
        if _has_lost_its_supervisor():
            shutil.rmtree(self._folder, ignore_errors=True)
        kill_own_group()

    def emit(self, record: logging.LogRecord) -> None:
        # The item keeps the whole error, with its traceback.
        self._tell(Notice(_first_line(record.getMessage())))

    def _tell(self, notice: Notice) -> None:
        hide = partial(hiding.hide_known, own=hiding.spellings(list(self._latest_secrets)))
        notice = notice._replace(text=hide(notice.text), cause=hide(notice.cause))
        with self._sending, suppress(OSError):
            self._supervisor.send(notice)


class _RobotStream:
    """Standard output or error, without the secrets that the robot has read. The item's log gets a copy."""

    def __init__(self, stream: TextIO, name: str) -> None:
        self._stream, self._name = stream, name

    def write(self, text: str) -> int:
        self._stream.write(hiding.hide_known(text))
        capture.note_printed(self._name, text)
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def _has_lost_its_supervisor() -> bool:
    supervisor = multiprocessing.parent_process()
    return bool(supervisor and not supervisor.is_alive())


def _redirect_output(descriptor: int) -> None:
    for standard in (1, 2):
        os.dup2(descriptor, standard)
    os.close(descriptor)
    sys.stdout, sys.stderr = (os.fdopen(each, "w", buffering=1, encoding="utf-8", closefd=False) for each in (1, 2))


def _send_secret_to_hide(pipe: processes.Pipe, one_at_a_time: threading.Lock, secret: object) -> None:
    """Returns once the supervisor knows the secret, so that no line with it can get there first."""
    with one_at_a_time, suppress(EOFError, OSError):
        pipe.send(hiding.spellings(secret))
        pipe.recv()


def _notice_of(error: Exception) -> Notice:
    if isinstance(error, Error):
        trouble = next((trouble for kind, trouble in _TROUBLES.items() if isinstance(error, kind)), Trouble.ERROR)
        return Notice(str(error), trouble, _first_line(str(error)))
    # It comes from the user's file or session, so show the traceback.
    cause = _first_line(f"{type(error).__name__}: {str(error).strip()}").removesuffix(":")
    return Notice(f"A robot could not go on.\n{_users_traceback(error)}", Trouble.ERROR, cause)


def _refusal(error: Exception) -> Notice:
    read = {each.version: value_label(each.name, each.machine) for each in assets.last_read.values()}
    cause = _first_line(str(error)) or "The session raised a BusinessError."
    return Notice(f"The login was refused: {cause}", Trouble.LOGIN_REFUSED, cause, read)


def _first_line(text: str) -> str:
    return hiding.hide_known(text).strip().partition("\n")[0].strip()[:_LONGEST_LINE]


def _users_traceback(error: Exception) -> str:
    package = f"{Path(__file__).parents[2]}{os.sep}"
    found = traceback.TracebackException.from_exception(error)
    found.stack[:] = [frame for frame in found.stack if not frame.filename.startswith((package, "<frozen"))]
    return "".join(found.format()).rstrip()


def _report_unless_interrupt(unraisable: "sys.UnraisableHookArgs") -> None:
    """An interrupt that lands in a finalizer is harmless, but Python would print it with a traceback."""
    if unraisable.exc_type is not KeyboardInterrupt:
        sys.__unraisablehook__(unraisable)
