"""Checking in as `worktray up` does, without a process."""

from worktray.protocol.operations.machines import CheckIn
from worktray.runner.connection import call


def check_in(tray, machine="vm-1", queues=("invoices",), robots=(), **state):
    """`robots` are the code versions of those that run in each queue. The disk has v1."""

    def described(queue):
        running = [{"name": f"{machine}/{queue}-{n}", "code_version": each} for n, each in enumerate(robots, 1)]
        return {"name": queue, "most_robots": 2, "code_version": "v1", "robots": running}

    given = {"machine": machine, "process": "first", "version": "0.3.0", "queues": [*map(described, queues)]}
    return call(tray, CheckIn.parse(given | state))
