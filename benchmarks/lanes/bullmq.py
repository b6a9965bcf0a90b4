"""BullMQ on Redis. A robot ends a job and fetches the next in one call, which is faster than its `Worker` loop."""

import asyncio
import uuid

from bullmq import Queue, Worker

from benchmarks.harness import expect, now, ready
from benchmarks.lanes.asynchronous import AsyncLane, blocking
from benchmarks.work import QUEUE


class BullMQ(AsyncLane):
    name = "BullMQ"

    @staticmethod
    def empty(lab, setup):
        return lab.redis()

    async def connect(self):
        self.queue = Queue(QUEUE, {"connection": self.url})
        self.workers, self.adders = [], []
        settings = await self.queue.client.config_get("appendonly", "appendfsync")
        expect(settings, {"appendonly": "yes", "appendfsync": "always"}, "Redis's settings")

    async def disconnect(self):
        for each in (*self.workers, *self.adders, self.queue):
            await each.close()

    @blocking
    async def add_each(self, payloads):
        for payload in payloads:
            await self.queue.add("job", payload)

    @blocking
    async def add_together(self, tasks, payloads):
        async def add(queue):
            await queue.client.ping()
            for payload in payloads:
                await queue.add("job", payload)

        self.adders += [Queue(QUEUE, {"connection": self.url}) for _ in range(tasks - len(self.adders))]
        await asyncio.gather(*map(add, self.adders))

    @blocking
    async def add_many(self, payloads):
        await self.queue.addBulk([{"name": "job", "data": payload} for payload in payloads])

    def work(self, until):
        return self.work_together(1, until)

    @blocking
    async def work_together(self, robots, until):
        each_robots = await asyncio.gather(*(_robot(worker, until) for worker in self._workers(robots)))
        return [number for numbers in each_robots for number in numbers]

    def work_in_steps(self, until):
        """It has no call for many jobs. Its way is to have many under way."""
        return self.work_together(64, until)

    @blocking
    async def left(self):
        return await self.queue.getJobCountByTypes("waiting", "active", "failed")

    @blocking
    async def watch(self, count, note):
        (worker,), token = self._workers(1), uuid.uuid4().hex
        ready()
        for _ in range(count):
            while not (job := await worker.getNextJob(token)):
                pass
            note(job.data)
            await worker.scripts.moveToCompleted(job, "null", False, token, fetchNext=False)

    def _workers(self, count):
        """Each has a connection. On a shared one, robots would take turns and never share a sync."""
        self.workers += [Worker(QUEUE, None, {"connection": self.url}) for _ in range(count - len(self.workers))]
        return self.workers[:count]


async def _robot(worker, until):
    numbers, token = [], uuid.uuid4().hex
    job = await worker.moveToActive(token)
    while job:
        numbers.append(job.data["number"])
        fetched = await worker.scripts.moveToCompleted(job, "null", False, token, fetchNext=now() < until)
        job = fetched and await worker.nextJobFromJobData(*fetched[:2], token=token)
    return numbers
