"""One long-lived process with a dispatcher, a robot, a workflow and somebody who watches, at a steady pace."""

import itertools
import json
import logging
import statistics
import threading
import time

import worktray
from faults.orders import read_orders

PAYLOAD = {"vendor": "Acme", "lines": [{"sku": f"A-{line}", "amount": 120} for line in range(20)]}
FLOW_SECONDS = 30
_log = logging.getLogger("robot")


def paced(per_second):
    began = time.monotonic()
    for step in itertools.count():
        time.sleep(max(0, began + step / per_second - time.monotonic()))
        yield step


class Load:
    def __init__(self, tray, orders):
        self.tray, self.rate = tray, orders["rate"]
        self.queue = tray.create_queue("churn", max_retries=1, keep_for=orders["keep_for"])
        self.done, self.add_seconds = 0, []

    def dispatch(self):
        for step in paced(self.rate):
            began = time.perf_counter()
            self.queue.add(PAYLOAD, tags=["eu"], batch=f"batch-{step // 100}", type="odd" if step % 20 == 0 else None)
            self.add_seconds.append(time.perf_counter() - began)

    def work(self):
        self.queue.process(self.handle, wait=None, lease=5, max_failures=None)

    def handle(self, item):
        for line in item.payload["lines"][:10]:
            _log.info("Entered %s", line["sku"])
        if item.type == "odd" and item.attempt == 1:
            item.attach("form.pdf", content=bytes(20_000))
            item.add_evidence("screen.png", content=bytes(20_000))
            item.update(stage="seen")
            raise TimeoutError("the target system was busy")
        self.done += 1
        return {"receipt": item.number}

    def converse_and_watch(self):
        while True:
            with self.tray.start_workflow("churn") as flow:
                flow.create_mailbox("notes")
                for _ in itertools.islice(paced(0.5), FLOW_SECONDS // 2):
                    flow.send("notes", PAYLOAD)
                    flow.receive("notes", wait=5)
                    self.queue.stats()
                    self.queue.find(limit=10, order="newest")
            self.tray.delete_workflow(flow.id)


def main(orders):
    _log.setLevel(logging.INFO)
    logging.getLogger("worktray").setLevel(logging.CRITICAL)  # it would print each failure
    load = Load(worktray.connect(orders["url"], token=orders["token"]), orders)
    jobs = [threading.Thread(target=job, daemon=True) for job in (load.dispatch, load.work, load.converse_and_watch)]
    for job in jobs:
        job.start()
    while all(job.is_alive() for job in jobs):
        began, done, load.add_seconds = time.monotonic(), load.done, []
        time.sleep(orders["every"])
        rate = (load.done - done) / (time.monotonic() - began)
        add_ms = 1000 * statistics.median(load.add_seconds or [orders["every"]])
        print(json.dumps({"items a second": rate, "median add, ms": add_ms}), flush=True)


if __name__ == "__main__":
    main(read_orders())
