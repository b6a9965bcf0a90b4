"""pgmq on asyncpg, with one connection in autocommit: a call is then one round trip. It deletes what is finished."""

import asyncio

import asyncpg
from pgmq import install_pgmq_from_sql
from pgmq.async_queue import PGMQueue

from benchmarks.harness import PATIENCE, now, ready
from benchmarks.lanes.asynchronous import AsyncLane, blocking
from benchmarks.work import QUEUE, STEP


class Pgmq(AsyncLane):
    name = "pgmq"

    async def connect(self):
        self.connection = await asyncpg.connect(self.url)
        self.client = PGMQueue(conn_string=self.url, init_extension=False)
        self.adders = []

    async def disconnect(self):
        for connection in (self.connection, *self.adders):
            await connection.close()

    @blocking
    async def install(self):
        install_pgmq_from_sql(dsn=self.url)
        await self.client.create_queue(QUEUE, conn=self.connection)

    @blocking
    async def add_each(self, payloads):
        for payload in payloads:
            await self.client.send(QUEUE, payload, conn=self.connection)

    @blocking
    async def add_together(self, tasks, payloads):
        async def add(connection):
            for payload in payloads:
                await self.client.send(QUEUE, payload, conn=connection)

        self.adders += [await asyncpg.connect(self.url) for _ in range(tasks - len(self.adders))]
        await asyncio.gather(*map(add, self.adders))

    @blocking
    async def add_many(self, payloads):
        await self.client.send_batch(QUEUE, payloads, conn=self.connection)

    @blocking
    async def work(self, until):
        numbers = []
        while now() < until and (message := await self._take()):
            numbers.append(message.message["number"])
            await self.client.delete(QUEUE, message.msg_id, conn=self.connection)
        return numbers

    @blocking
    async def work_in_steps(self, until, step=STEP):
        numbers = []
        while now() < until and (read := await self.client.read_batch(QUEUE, 60, step, conn=self.connection)):
            numbers += [message.message["number"] for message in read]
            await self.client.delete_batch(QUEUE, [message.msg_id for message in read], conn=self.connection)
        return numbers

    @blocking
    async def left(self):
        return (await self.client.metrics(QUEUE, conn=self.connection)).queue_length

    @blocking
    async def watch(self, count, note):
        notices = asyncio.Semaphore(0)
        await self.client.enable_notify(QUEUE, throttle_interval_ms=0, conn=self.connection)
        await self.connection.add_listener(f"pgmq.q_{QUEUE}.INSERT", lambda *_: notices.release())
        ready()
        for _ in range(count):
            await asyncio.wait_for(notices.acquire(), PATIENCE)
            message = await self._take()
            note(message.message)
            await self.client.delete(QUEUE, message.msg_id, conn=self.connection)

    def _take(self):
        return self.client.read(QUEUE, 60, conn=self.connection)
