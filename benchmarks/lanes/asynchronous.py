"""Peers that are written for asyncio. They run on uvloop, and several robots share one loop."""

import asyncio
from functools import wraps

import uvloop

from benchmarks.lanes import Lane


class AsyncLane(Lane):
    def __init__(self, url):
        self.url, self.runner = url, asyncio.Runner(loop_factory=uvloop.new_event_loop)
        self.runner.run(self.connect())

    def close(self):
        with self.runner:
            self.runner.run(self.disconnect())


def blocking(method):
    @wraps(method)
    def run(lane, *arguments, **options):
        return lane.runner.run(method(lane, *arguments, **options))

    return run
