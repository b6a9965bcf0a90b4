"""How a machine keeps in touch with the tray: it checks in, and it looks for work."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version

from msgspec import structs

from worktray import Error, MachineQueue, MachineRobot, Tray, Workload
from worktray.model.ids import new_id
from worktray.model.machines import Orders
from worktray.protocol.operations.machines import CheckIn, WaitForWork
from worktray.runner.connection import call
from worktray.runner.file.reading import ProcessFile
from worktray.runner.reporting import Log
from worktray.runner.robots.pool import RobotPool
from worktray.runner.robots.tokens import RobotToken

CHECK_IN_SECONDS = 40  # so that a machine counts as silent only after it has missed two
_LEAST_GAP_SECONDS = 2
# How often the disk is checked for a changed worktray.toml, or another version of the code.
_READ_DISK_SECONDS, _READ_DISK_WHEN_IDLE_SECONDS = 5, 30
_LONG_POLL_SECONDS = 3600


class CheckIns:
    """Tells the tray what the machine does: soon after a change, and otherwise often enough not to be silent."""

    def __init__(self, tray: Tray, machine: str, log: Log, token: RobotToken) -> None:
        self._tray, self._log, self._token = tray, log, token
        self._sent = CheckIn(machine=machine, process=new_id(), version=version("worktray"))
        self._sent_at = self._file_read_at = -float("inf")
        self._file_changed = False
        self._on_disk: dict[str, tuple[object, float, str]] = {}
        """By queue: the plan and the robots' versions at the last look, when that was, and the version found."""

    def make_due(self) -> None:
        self._sent_at = self._file_read_at = -float("inf")

    def send_first(self, file: ProcessFile, pools: Sequence[RobotPool]) -> Orders:
        return self._send(self._state(file, pools))

    def send_if_due(
        self, file: ProcessFile, pools: Sequence[RobotPool], obeyed: Orders, has_stopped: bool = False
    ) -> Orders | None:
        """Returns the machine's orders, if it checked in."""
        waited = time.monotonic() - self._sent_at
        if waited < _LEAST_GAP_SECONDS and not has_stopped and obeyed == self._sent.obeyed:
            return None
        state = structs.replace(self._state(file, pools), obeyed=obeyed, has_stopped=has_stopped)
        is_due = waited > CHECK_IN_SECONDS or state != self._sent or self._log.count > self._sent.logged
        return self._send(state) if is_due else None

    def _send(self, state: CheckIn) -> Orders:
        lines, logged = self._log.lines_after(self._sent.logged)
        news = {"log": lines, "logged": logged, "robots_token": self._token.name_if_made}
        orders = call(self._tray, CheckIn.parse(structs.asdict(state) | news))
        self._sent, self._sent_at = structs.replace(state, logged=logged), time.monotonic()
        return orders

    def _state(self, file: ProcessFile, pools: Sequence[RobotPool]) -> CheckIn:
        if (now := time.monotonic()) > self._file_read_at + _READ_DISK_SECONDS:
            self._file_changed, self._file_read_at = file.has_changed(), now
        queues = {name: MachineQueue(name=name) for name in file.queues}
        queues |= {pool.plan.queue: self._describe(pool) for pool in pools if pool.most or pool.robots}
        return structs.replace(self._sent, queues=list(queues.values()), file_changed=self._file_changed)

    def _describe(self, pool: RobotPool) -> MachineQueue:
        robots = [MachineRobot(name=child.name, code_version=child.board.code_version) for child in pool.robots]
        return MachineQueue(
            name=pool.plan.queue, most_robots=pool.most, robots=robots, code_version=self._version_on_disk(pool)
        )

    def _version_on_disk(self, pool: RobotPool) -> str:
        """Asking git costs some milliseconds, so it is asked now and then, and when a robot shows another version."""
        situation = pool.plan, {child.board.code_version for child in pool.robots}
        before, read_at, found = self._on_disk.get(pool.plan.queue, (None, 0, ""))
        is_old = time.monotonic() > read_at + (_READ_DISK_SECONDS if pool.robots else _READ_DISK_WHEN_IDLE_SECONDS)
        if is_old or situation != before:
            found = pool.plan.code_version()
            self._on_disk[pool.plan.queue] = situation, time.monotonic(), found
        return found


class Lookout:
    """Finds work, and notices that orders were given. While there is neither, a server is asked in one long poll."""

    def __init__(self, tray: Tray, machine: str) -> None:
        self._tray, self._machine, self.uses_long_polls = tray, machine, False
        self._long_polls: dict[tuple[str, ...], threading.Thread] = {}
        """By the queues that they wait for. A poll cannot be cancelled, so an old one may run beside a new one."""

    def look(self, queues: list[str], count_up_to: int) -> tuple[list[Workload], bool]:
        """The work in these queues, and whether the machine has an order."""
        self._long_polls = {asked: thread for asked, thread in self._long_polls.items() if thread.is_alive()}
        if tuple(queues) in self._long_polls:
            return [], False
        question = WaitForWork(queues=queues, count_up_to=count_up_to)
        work = call(self._tray, question)
        has_orders = self._machine in work.ordered
        if self.uses_long_polls and not (work.workloads or has_orders):
            # A count of 1 is enough to wake up, and machines that ask alike share one query on the server.
            waiting = WaitForWork(queues=queues, count_up_to=1, machine=self._machine, wait=_LONG_POLL_SECONDS)
            thread = self._long_polls[tuple(queues)] = threading.Thread(target=self._wait, args=[waiting], daemon=True)
            thread.start()
        return work.workloads, has_orders

    def _wait(self, operation: WaitForWork) -> None:
        with suppress(Error):  # the next look meets the error too, and reports it
            call(self._tray, operation)
