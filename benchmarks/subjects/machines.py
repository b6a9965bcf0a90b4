"""What idle machines cost a server. A simulated machine is a thread that makes the calls of `up`, at its pace."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

import psutil

from benchmarks import work
from benchmarks.harness import Row, benchmark, crew, expect, for_seconds, milliseconds, now, ready
from benchmarks.web import Web
from worktray import MachineQueue
from worktray.protocol.operations.machines import CheckIn
from worktray.runner.connection import call
from worktray.runner.contact import CHECK_IN_SECONDS, Lookout

_MACHINES, _QUEUES, _PROCESSES = 500, 10, 4
_SETTLE_SECONDS, _ORDER_SECONDS = 10, 15


@benchmark("machines", on=("server",))
def machines(lab, setup):
    """500 idle machines on one server, whose files name ten different queues"""
    seconds = lab.seconds(CHECK_IN_SECONDS)
    with lab.tray(setup) as place, place.connect() as tray:
        for number in range(_QUEUES):
            tray.create_queue(f"{work.QUEUE}-{number}")
        server, console = psutil.Process(place.server_pid), Web(place)
        alone = _share_of_a_core(server, seconds / 2)
        lifetime = _SETTLE_SECONDS + seconds + _ORDER_SECONDS
        numbers = [range(first, _MACHINES, _PROCESSES) for first in range(_PROCESSES)]
        with crew([partial(_machines, place, each, lifetime) for each in numbers]) as answers:
            time.sleep(_SETTLE_SECONDS)
            added = _share_of_a_core(server, seconds) - alone
            ordered_at = now()
            for number in range(0, _MACHINES, 50):
                tray.machine(f"vm-{number}").drain()
            drained_at = [at for each in answers() for at in each if at]
        expect(len(drained_at), _MACHINES // 50, "machines that got their order")
        console.get("/machines")  # the first visit compiles the templates
        page = milliseconds(partial(console.get, "/machines"), limit=1)
    yield Row("CPU that 500 idle machines add to a server", "% of a core", {"server": 100 * added}, at_most=10)
    yield Row("Until ten of them have an order", "ms", {"server": 1000 * (max(drained_at) - ordered_at)}, at_most=5000)
    yield Row("The console's page of 500 machines", "ms", {"server": page})


def _share_of_a_core(process, seconds):
    before = sum(process.cpu_times()[:2])
    time.sleep(seconds)
    return (sum(process.cpu_times()[:2]) - before) / seconds


def _machines(place, numbers, lifetime):
    with ExitStack() as stack, ThreadPoolExecutor(len(numbers)) as threads:
        trays = [stack.enter_context(place.connect()) for _ in numbers]
        ready()
        return list(threads.map(partial(_machine, lifetime), trays, numbers))


def _machine(lifetime, tray, number):
    """Returns when it learnt that it is to drain."""
    queue = MachineQueue(name=f"{work.QUEUE}-{number % _QUEUES}", most_robots=2, code_version="3f2a9c1")
    check_in = CheckIn(machine=f"vm-{number}", process="only", version="1", queues=[queue])
    call(tray, check_in)
    lookout, drained_at = Lookout(tray, check_in.machine), None
    lookout.uses_long_polls = True
    due_at = now() + random.uniform(0, CHECK_IN_SECONDS)  # real machines do not start together
    for _ in for_seconds(lifetime):
        _, has_orders = lookout.look([] if drained_at else [queue.name], 2)
        if is_due := now() >= due_at:
            due_at += CHECK_IN_SECONDS
        if (has_orders or is_due) and call(tray, check_in).drain:
            drained_at = drained_at or now()
        time.sleep(0.5)
    return drained_at
