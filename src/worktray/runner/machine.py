"""One running `worktray up`: what it starts, and its loop."""

import threading
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

from worktray import Error, QueueNotFound, Status, Tray, Unavailable, Workload
from worktray.model.assets import MACHINE_VARIABLE
from worktray.model.durations import span
from worktray.model.machines import Orders
from worktray.runner.contact import CheckIns, Lookout
from worktray.runner.file.applying import DeletedQueues, apply_file
from worktray.runner.file.reading import ProcessFile
from worktray.runner.inbox.folder import Inbox
from worktray.runner.reporting import Log, MachineAlerts
from worktray.runner.robots.on_demand import OnDemandRobots
from worktray.runner.robots.pool import RobotPool
from worktray.runner.robots.supervisor import Supervisor
from worktray.runner.robots.tokens import RobotToken
from worktray.runner.serving import delivering, prepared_server
from worktray.support.hosts import is_web_address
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
        as_machine = file.connection._replace(worker=file.connection.worker or file.machine)
        tray = stack.enter_context(as_machine.open(create=not file.has_only_robots))
        token = stack.enter_context(closing(RobotToken(tray, file.name)))
        _put_into_effect(file, tray, token, log)
        if server:
            thread = threading.Thread(target=server.run, daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(server.stop)
            log(f"Serving at {server.address}")
        stack.enter_context(delivering(file.connection, server.console_url if server else None, log, flush=once))
        supervisor = stack.enter_context(Supervisor(file.connection, log, prefixes_notices=True))
        machine = RunningMachine(file, tray, supervisor, log, token)
        return machine.run_once() if once else machine.run()


def _put_into_effect(file: ProcessFile, tray: Tray, token: RobotToken, log: Log) -> None:
    """Makes what the file's robots and inboxes need, and applies the file."""
    for plan, _ in file.robots:
        plan.environment.update({"WORKTRAY_TOKEN": token.get(), MACHINE_VARIABLE: file.machine})
    for folder in (each for inbox in file.inboxes for each in (inbox.folder, inbox.results) if each):
        with suppress(OSError):  # the inbox reports it, and goes on trying
            # Create parents only inside this folder. Outside it, a missing parent is probably an unmounted share.
            folder.mkdir(parents=folder.is_relative_to(Path.cwd()), exist_ok=True)
    apply_file(file, tray, log)


class RunningMachine:
    def __init__(self, file: ProcessFile, tray: Tray, supervisor: Supervisor, log: Log, token: RobotToken) -> None:
        self._tray, self._supervisor, self._log, self._token = tray, supervisor, log, token
        self._alerts = MachineAlerts(file.machine, log)
        self._check_ins = CheckIns(supervisor.tray, file.machine, log, token)
        self._lookout = Lookout(supervisor.tray, file.machine)
        self._robots: list[OnDemandRobots] = []
        self._inboxes: list[Inbox] = []
        self._inbox_threads: dict[Inbox, threading.Thread] = {}
        self._outage: str | None = None
        self._use(file)
        self._report_refused_restart(None)
        self._obeyed = self._check_ins.send_first(file, self._pools)

    @property
    def _pools(self) -> list[RobotPool]:
        return [robots.pool for robots in self._robots]

    def _use(self, file: ProcessFile) -> None:
        """Changes over to this file's robots and inboxes. Robots that run finish their items first."""
        self._file, plans = file, {plan.queue: (plan, most) for plan, most in file.robots}
        for robots in self._robots:
            robots.renew(*plans.pop(robots.plan.queue, (robots.plan, 0)))
        self._robots += [OnDemandRobots(*new, self._supervisor, self._alerts, self._log) for new in plans.values()]
        for inbox in self._inboxes:
            inbox.stopping.set()
        self._inboxes = [Inbox(plan, self._tray, self._alerts, self._log) for plan in file.inboxes]
        self._deleted_queues = DeletedQueues(file, self._log)

    def run(self) -> bool:
        """Runs until it is stopped, and returns whether it stopped cleanly."""
        self._say_what_runs()
        self._lookout.uses_long_polls = is_web_address(self._file.connection.url)
        while not self._supervisor.is_stopping:
            self._start_inbox_threads()
            self._poll(self._robots)
            self._watch_for(_POLL_SECONDS)
        for inbox in self._inboxes:
            inbox.stopping.set()
        self._wait_for_robots()
        for thread in self._inbox_threads.values():
            while thread.is_alive() and not self._supervisor.is_abandoning:
                thread.join(_POLL_SECONDS)
        self._log("Stopped.")
        self._poll([], has_stopped=True)
        return not self._supervisor.is_abandoning

    def _start_inbox_threads(self) -> None:
        """Each inbox gets a thread, so that it never holds up the robots. Those of an earlier file must end first."""
        self._inbox_threads = {inbox: thread for inbox, thread in self._inbox_threads.items() if thread.is_alive()}
        busy = {inbox.plan.folder for inbox in self._inbox_threads}
        for inbox in self._inboxes:
            if inbox.plan.folder not in busy:
                self._inbox_threads[inbox] = threading.Thread(target=inbox.poll_until_stopped, daemon=True)
                self._inbox_threads[inbox].start()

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
            elif is_waiting and not self._obeyed.drain:
                self._watch_for(_POLL_SECONDS)
            else:
                break
        self._wait_for_robots()
        self._poll_inboxes()
        self._poll([], has_stopped=True)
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
        for robots in filter(lambda each: each.pool.most, self._robots):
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
        if self._obeyed.drain:
            self._log("This machine is drained, so no robot starts until it is resumed.")
        self._log(f"{self._file.path.name} is up, as the machine {self._file.machine}.")

    def _poll_inboxes(self) -> None:
        for inbox in self._inboxes:
            if not self._supervisor.is_stopping:
                inbox.poll_without_backoff()

    def _poll(self, wanted: list[OnDemandRobots], has_stopped: bool = False) -> None:
        """Polls the tray and starts robots. Needed even with no robots: a poll makes schedules add their items."""
        try:
            self._deleted_queues.check_if_due(self._supervisor.tray)
            with_room = [each for each in wanted if len(each.pool.robots) < each.pool.most]
            found = self._work_for([] if self._obeyed.drain else with_room)
            if orders := self._check_ins.send_if_due(self._file, self._pools, self._obeyed, has_stopped):
                self._obey(orders)
            for robots, work in [] if self._obeyed.drain else found:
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
        workloads, has_orders = self._lookout.look([robots.plan.queue for robots in wanted], most)
        if has_orders:
            self._check_ins.make_due()
        unfiltered = {work.queue: work for work in workloads}
        found = []
        for robots in wanted:
            queue, filters, parked = robots.plan.queue, robots.plan.filters, robots.plan.parked
            if parked or (filters and queue in unfiltered):
                found += [(robots, work) for work in tray.workload(queue, parked=parked, count_up_to=most, **filters)]
            elif queue in unfiltered:
                found.append((robots, unfiltered[queue]))
        return found

    def _obey(self, orders: Orders) -> None:
        if self._supervisor.is_stopping:
            return
        if orders.drain != self._obeyed.drain:
            self._log("Draining: each robot finishes its item, and none starts." if orders.drain else "Resumed.")
            self._obeyed = Orders(orders.drain, self._obeyed.restarts)
            for pool in self._pools if orders.drain else ():
                pool.finish()
        if orders.restarts > self._obeyed.restarts:
            self._restart()
        self._obeyed = orders

    def _restart(self) -> None:
        try:
            file = self._file.read_for_restart()
            _put_into_effect(file, self._tray, self._token, self._log)
        except Unavailable:
            self._check_ins.make_due()  # to get the order again
            raise
        except (Error, OSError) as error:
            self._log(f"Needs a person: The restart is refused, and the robots go on as they were. {error}")
            self._report_refused_restart(str(error))
        else:
            self._log("Restarting: each robot is replaced after its item.")
            self._report_refused_restart(None)
            self._use(file)
            self._check_ins.make_due()

    def _report_refused_restart(self, error: str | None) -> None:
        """An alert needs a queue, so this uses the file's first queue. None clears the alert."""
        for queue in list(self._file.queues)[:1]:
            if error:
                self._alerts.report(queue, "restart_refused", error)
            else:
                self._alerts.clear(queue, "restart_refused")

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
        """The machine goes on checking in, or it would count as silent during a long item."""
        while self._supervisor.running:
            self._watch()
            if not (self._outage or self._supervisor.is_abandoning):
                try:
                    self._check_ins.send_if_due(self._file, self._pools, self._obeyed)
                except Error as error:
                    self._outage = str(error)

    def _watch(self) -> None:
        self._supervisor.watch()
        for robots in self._robots:
            robots.update()
