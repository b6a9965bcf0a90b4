"""huey's SQLite storage with `fsync`, without its task layer. A take deletes the item, so a crash loses it."""

import json

from huey.storage import SqliteStorage

from benchmarks.harness import PATIENCE, now
from benchmarks.lanes import Lane
from benchmarks.work import QUEUE


class Huey(Lane):
    name = "huey"

    def __init__(self, path):
        self.storage = SqliteStorage(QUEUE, path, fsync=True, timeout=PATIENCE)
        self.close = self.storage.close

    def add_each(self, payloads):
        for payload in payloads:
            self.storage.enqueue(json.dumps(payload).encode())

    def fill(self, payloads):
        self.storage.sql("PRAGMA synchronous = NORMAL")
        self.add_each(payloads)
        self.storage.sql("PRAGMA synchronous = FULL")

    def work(self, until):
        numbers = []
        while now() < until and (data := self.storage.dequeue()):
            numbers.append(json.loads(data)["number"])
        return numbers

    def left(self):
        return self.storage.queue_size()
