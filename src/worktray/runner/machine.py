"""One running `worktray up`: what it starts, and its loop."""

import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from worktray import Error, QueueNotFound, Status, Tray, Workload
from worktray.model.durations import span
from worktray.runner.file.applying import DeletedQueues, apply_file
from worktray.runner.file.reading import ProcessFile
from worktray.runner.inbox.folder import Inbox
from worktray.runner.reporting import Log, MachineAlerts
from worktray.runner.robots.on_demand import OnDemandRobots
from worktray.runner.robots.supervisor import Supervisor
from worktray.runner.robots.tokens import token_for_robots
from worktray.runner.serving import delivering, prepared_server
from worktray.support.plurals import counted

_POLL_SECONDS = 0.5


def run_file(file: ProcessFile, log: Log, once: bool) -> bool:
    """Applies the file, and runs it until it is stopped. Returns whether all went well."""
    if file.mistakes:
        raise file.refusal(file.mistakes)
    with ExitStack() as stack:
        stack.enter_context(log.with_library_warnings())
        # Do everything that may still fail before applying the file.
        server = None
        if file.serve is not None and not once:
            server = stack.enter_context(prepared_server(file.connection.url, **file.serve))
        tray = stack.enter_context(file.connection.open(create=not file.has_only_robots))
        token = stack.enter_context(token_for_robots(tray, file.name)) if file.robots else None
        for folder in (each for inbox in file.inboxes for each in (inbox.folder, inbox.results) if each):
            with suppress(OSError):  # the inbox reports it, and goes on trying
                # Create parents only inside this folder. Outside it, a missing parent is probably an unmounted share.
                folder.mkdir(parents=folder.is_relative_to(Path.cwd()), exist_ok=True)
        apply_file(file, tray, log)
        if server:
            thread = threading.Thread(target=server.run, daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(server.stop)
            log(f"Serving at {server.address}")
        stack.enter_context(delivering(file.connection, server.console_url if server else None, log, flush=once))
        supervisor = stack.enter_context(Supervisor(file.connection, log, prefixes_notices=True))
        machine = Machine(file, tray, supervisor, log, token)
        return machine.run_once() if once else machine.run()


class Machine:
    def __init__(
        self, file: ProcessFile, tray: Tray, supervisor: Supervisor, log: Log, robot_token: str | None
    ) -> None:
        self._supervisor, self._log, self._alerts = supervisor, log, MachineAlerts(log)
        self._inboxes = [Inbox(plan, tray, self._alerts, log) for plan in file.inboxes]
        self._file, self._deleted_queues = file, DeletedQueues(file, log)
        for plan, _ in file.robots:
            plan.environment["WORKTRAY_TOKEN"] = robot_token
        self._robots = [OnDemandRobots(plan, most, supervisor, self._alerts, log) for plan, most in file.robots]
        self._outage: str | None = None

    def run(self) -> bool:
        """Runs until it is stopped, and returns whether it stopped cleanly."""
        self._say_what_runs()
        # Each inbox gets a thread, so that it never holds up the robots.
        threads = [threading.Thread(target=inbox.poll_until_stopped, daemon=True) for inbox in self._inboxes]
        for thread in threads:
            thread.start()
        while not self._supervisor.is_stopping:
            self._poll(self._robots)
            self._watch_for(_POLL_SECONDS)
        for inbox in self._inboxes:
            inbox.stopping.set()
        self._wait_for_robots()
        for thread in threads:
            while thread.is_alive() and not self._supervisor.is_abandoning:
                thread.join(_POLL_SECONDS)
        self._poll([])
        self._log("Stopped.")
        return not self._supervisor.is_abandoning

    def run_once(self) -> bool:
        """Imports the waiting files, processes the ready items and writes results. Returns whether all went well."""
        self._say_what_runs()
        for robots in self._robots:
            robots.plan.loop["wait"] = 0
        self._poll_inboxes()
        if waiting := [inbox.plan.quiet_for for inbox in self._inboxes if inbox.is_waiting_for_a_file]:
            self._watch_for(max(waiting))
            self._poll_inboxes()
        while not self._supervisor.is_stopping:
            wanted = [robots for robots in self._robots if not robots.is_in_trouble]
            is_waiting = not self._supervisor.running and any(map(self._waits_for_its_rate, wanted))
            self._poll(wanted)
            if self._supervisor.running:
                self._watch_for(_POLL_SECONDS, or_until_idle=True)
            elif is_waiting:
                self._watch_for(_POLL_SECONDS)
            else:
                break
        self._wait_for_robots()
        self._poll_inboxes()
        self._poll([])
        needs_a_person = any(inbox.needs_a_person for inbox in self._inboxes)
        if self._outage or self._alerts.had_any or needs_a_person or self._supervisor.is_abandoning:
            return False
        return not sum(map(self._report_abandoned, self._robots))

    def _report_abandoned(self, robots: OnDemandRobots) -> int:
        plan = robots.plan
        filters: dict[str, Any] = plan.filters | {"status": Status.ABANDONED}
        with suppress(QueueNotFound):
            if count := self._supervisor.tray.queue(plan.queue).count(**filters):
                self._log(f"Needs a person: {counted(count, 'abandoned item')}.", plan.queue)
                return count
        return 0

    def _waits_for_its_rate(self, robots: OnDemandRobots) -> bool:
        try:
            queue = self._supervisor.tray.queue(robots.plan.queue)
            return robots.pool.may_start and robots.plan.waits_for_its_rate(queue)
        except Error:  # no such queue yet, or an outage, which `_poll` reports
            return False

    def _say_what_runs(self) -> None:
        known = {queue.name: queue for queue in self._supervisor.tray.queues()}
        for robots in self._robots:
            lack = "" if robots.plan.queue in known else " There is no such queue yet."
            self._log(
                f"Up to {counted(robots.pool.most, 'robot')} will start when there is work.{lack}", robots.plan.queue
            )
            if (queue := known.get(robots.plan.queue)) and queue.paused:
                for reason in queue.explain().reasons:
                    if reason.cause == "paused":
                        self._log(reason.text, queue.name)
        for inbox in self._file.inboxes:
            self._log(f"Watching {inbox.folder}, for files unchanged for {span(inbox.quiet_for)}.", inbox.queue)
        self._log(f"{self._file.path.name} is up.")

    def _poll_inboxes(self) -> None:
        for inbox in self._inboxes:
            if not self._supervisor.is_stopping:
                inbox.poll_without_backoff()

    def _poll(self, wanted: list[OnDemandRobots]) -> None:
        """Polls the tray and starts robots. Needed even with no robots: a poll makes schedules add their items."""
        try:
            self._deleted_queues.check_if_due(self._supervisor.tray)
            for robots, work in self._work_for(wanted):
                robots.grow(work)
            self._alerts.send(self._supervisor.tray)
        except Error as error:
            if self._outage is None:
                self._log(f"Cannot use the tray, and will keep trying. {error}")
            self._outage = str(error)
        else:
            if self._outage is not None:
                self._log("The tray answers again.")
            self._outage = None

    def _work_for(self, wanted: list[OnDemandRobots]) -> list[tuple[OnDemandRobots, Workload]]:
        tray, most = self._supervisor.tray, max((robots.pool.most * robots.plan.slots for robots in wanted), default=1)
        unfiltered = {work.queue: work for work in tray.workload(count_up_to=most)}
        found = []
        for robots in wanted:
            queue, filters, parked = robots.plan.queue, robots.plan.filters, robots.plan.parked
            if parked or (filters and queue in unfiltered):
                found += [(robots, work) for work in tray.workload(queue, parked=parked, count_up_to=most, **filters)]
            elif queue in unfiltered:
                found.append((robots, unfiltered[queue]))
        return found

    def _watch_for(self, seconds: float, or_until_idle: bool = False) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0 and not self._supervisor.is_stopping:
            if self._supervisor.running:
                self._watch()
            elif or_until_idle:
                return
            else:
                time.sleep(min(left, _POLL_SECONDS))

    def _wait_for_robots(self) -> None:
        while self._supervisor.running:
            self._watch()

    def _watch(self) -> None:
        self._supervisor.watch()
        for robots in self._robots:
            robots.update()
