"""awa, whose core is in Rust. It has no call that takes an item, so its own workers run the jobs."""

import asyncio
from contextlib import closing
from dataclasses import dataclass
from functools import cache

from awa import AsyncClient

from benchmarks.harness import PATIENCE, now
from benchmarks.lab import Place
from benchmarks.lanes.asynchronous import AsyncLane, blocking
from benchmarks.work import QUEUE


@dataclass
class Invoice:
    number: int
    vendor: str
    amount: int
    note: str


class Awa(AsyncLane):
    name = "awa"

    async def connect(self):
        self.client = AsyncClient(self.url)

    async def disconnect(self):
        await self.client.close()

    @staticmethod
    def empty(lab, setup):
        return lab.database(setup, copy_of=_template(lab))

    @blocking
    async def migrate(self):
        await self.client.migrate()
        await self.client.install_queue_storage()

    @blocking
    async def add_each(self, payloads):
        for payload in payloads:
            await self.client.insert(payload, kind="invoice", queue=QUEUE)

    @blocking
    async def add_many(self, payloads):
        await self.client.enqueue_many_copy(payloads, kind="invoice", queue=QUEUE)

    @blocking
    async def run_workers(self, count, seconds):
        handled, has_begun = [], asyncio.Event()

        @self.client.task(Invoice, queue=QUEUE)
        async def handle(job):
            handled.append((now(), job.args.number))
            has_begun.set()

        await self.client.start([(QUEUE, count)], poll_interval_ms=10)
        await asyncio.wait_for(has_begun.wait(), PATIENCE)
        await asyncio.sleep(seconds)
        await self.client.shutdown(PATIENCE * 1000)
        return handled

    @blocking
    async def left(self):
        return sum(queue.total_queued for queue in await self.client.queue_stats())


@cache
def _template(lab):
    """Its migrations take seconds, so they run once."""
    with closing(Awa(lab.postgres.new_database())) as lane:
        lane.migrate()
    return Place(lane.url)
