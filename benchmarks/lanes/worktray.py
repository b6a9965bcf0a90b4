"""worktray with its default settings, through its public interface."""

import asyncio

from benchmarks.harness import PATIENCE, for_seconds, now, ready
from benchmarks.lanes import Lane
from benchmarks.work import QUEUE, STEP, payload
from worktray import aio

_WORKFLOWS = ("00000000-0000-4000-8000-000000000001", "00000000-0000-4000-8000-000000000002")


class Worktray(Lane):
    name = "worktray"

    def __init__(self, place):
        self.tray = place.connect()
        self.queue = self.tray.create_queue(QUEUE)
        self.close = self.tray.close

    @staticmethod
    def empty(lab, setup):
        return lab.tray(setup)

    def add_each(self, payloads):
        for each in payloads:
            self.queue.add(each)

    def add_together(self, tasks, payloads):
        async def add(queue):
            for each in payloads:
                await queue.add(each)

        async def add_all():
            async with aio.connect(self.address.url, token=self.address.token) as tray:
                queue = await tray.queue(QUEUE)
                await asyncio.gather(*(add(queue) for _ in range(tasks)))

        asyncio.run(add_all())

    def add_many(self, payloads):
        self.queue.add_many({"payload": each, "name": f"INV-{each['number']:07}"} for each in payloads)

    def fill(self, payloads):
        self.queue.add_many({"payload": each} for each in payloads)

    def work(self, until):
        numbers = []
        self.queue.process(lambda item: numbers.append(item.payload["number"]), stop=lambda: now() >= until)
        return numbers

    def work_in_slots(self, slots, until):
        numbers = []

        async def note(item):
            numbers.append(item.payload["number"])

        self.queue.process(note, concurrency=slots, stop=lambda: now() >= until)
        return numbers

    def work_in_steps(self, until):
        numbers = []
        while now() < until and (items := self.queue.take_many(STEP)):
            numbers += [item.payload["number"] for item in items]
            self.queue.succeed_many(items)
        return numbers

    def left(self):
        return self.queue.count() - self.queue.count(status="success")

    def watch(self, count, note):
        ready()
        for _ in range(count):
            with self.queue.take(wait=PATIENCE) as item:
                note(item.payload)


class WorktrayMessages(Worktray):
    def add_each(self, payloads):
        for each in payloads:
            self.tray.send("inbox", each, to=_WORKFLOWS[0])

    def watch(self, count, note):
        with self._workflow(0) as flow:
            for _ in range(count):
                note(flow.receive("inbox", wait=PATIENCE).body)

    def ask(self, limit):
        with self._workflow(0) as flow:
            numbers, began = [], now()
            for number in for_seconds(limit):
                flow.send("inbox", payload(number), to=_WORKFLOWS[1])
                numbers.append(flow.receive("inbox", wait=PATIENCE).body["number"])
            took = now() - began
            flow.send("inbox", "stop", to=_WORKFLOWS[1])
        return numbers, took

    def answer(self):
        with self._workflow(1) as flow:
            while (body := flow.receive("inbox", wait=PATIENCE).body) != "stop":
                flow.send("inbox", body, to=_WORKFLOWS[0])

    def _workflow(self, which):
        flow = self.tray.start_workflow(id=_WORKFLOWS[which])
        flow.create_mailbox("inbox")
        ready()
        return flow
