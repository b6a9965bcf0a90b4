"""The part of a run against the model that ends and takes items in a robot's loop, in slots, or many at once."""

import asyncio
from collections import Counter

import worktray
from tests.engine.queue_model import LEASE
from worktray.protocol.operations.work import Fail, Succeed, Take

OUTCOMES = ["success"] * 3 + ["failed_application"] * 2 + ["failed_business"]


def error_of(item):
    return f"refused {item.secret}"


class Exchanges:
    def started(self, held):
        """Checks what a robot was handed, and returns the model's item."""
        item = self.model.items[held.name]
        assert (held.secret, held.attempt) == (item.secret, item.attempt)
        self.cut_off.pop(held.name, None)
        return item

    def handle(self, held, status):
        self.steps.append(f"a handler makes {held.name} {status}")
        self.model.end(self.started(held), status)
        self.model.free()
        if status != "success":
            raise (worktray.BusinessError if status == "failed_business" else OSError)(error_of(held))
        return f"receipt of {held.name}"

    def process(self, handler, limit, slots=1):
        # At the rate's limit a robot would wait for the real clock.
        def is_over():
            return self.model.settings["rate"] and not self.model.room()

        self.steps.append(f"up to {limit} items in {slots} slots")
        options = {"limit": limit, "concurrency": slots, "lease": LEASE, "max_failures": None, "stop": is_over}
        return self.queue.process(handler, **options).total

    def run_loop(self):
        expected, names, limit = [], [], self.random.randint(2, 4)

        def handler(held):
            names.append(held.name)
            expected.extend(item.name for item in self.model.take(1))
            return self.handle(held, self.random.choice(OUTCOMES) if names == expected else "success")

        count = self.process(handler, limit)
        assert names == expected
        assert count == limit or not self.model.take(1), "the robot left work undone"

    def run_slots(self):
        """The order is open here, so the model checks only that each item was free, and that the gate had room."""
        if self.model.open_until is not None or self.model.settings["rate"]:
            return
        outcomes = ["success"] if self.model.settings["breaker_failures"] else OUTCOMES
        limit, wrong = self.random.randint(3, 8), []

        async def handler(held):
            item = self.model.items[held.name]
            if item.status != "new" or not self.model.room():
                wrong.append(held.name)
            item.status = "in_progress"
            await asyncio.sleep(0)
            return self.handle(held, outcomes[len(held.name + str(held.number)) * held.attempt % len(outcomes)])

        count = self.process(handler, limit, slots=3)
        assert wrong == []
        assert count == limit or not self.model.take(1), "the slots left work undone"

    def some_held(self):
        items = [item for item in self.model.having("in_progress") if item.step != "open"]
        return self.random.sample(items, min(len(items), 3))

    def succeed_many(self):
        items = self.some_held()
        self.steps.append(f"succeed many: {[item.name for item in items]}")
        self.queue.succeed_many([self.held.pop(item.name) for item in items], [f"receipt of {i.name}" for i in items])
        for item in items:
            self.model.end(item, "success")

    def together(self, calls):
        """Calls that come at the same moment share a commit. Sent again, they get the same answers."""
        first, *again = (
            self.tray._link.backend.call_together(calls, "robot") for _ in range(self.random.randint(1, 2))
        )
        assert all(answers == first for answers in again)
        return first

    def end_together(self):
        calls, statuses = [], []
        # They end in no particular order, which a breaker would notice.
        outcomes = [self.random.choice(OUTCOMES)] if self.model.settings["breaker_failures"] else OUTCOMES
        for item in self.some_held() if self.model.probe is None else ():
            held, status = self.held.pop(item.name), self.random.choice(outcomes)
            self.steps.append(f"together: {item.name} is {status}")
            given = {"id": held.id, "claim": held.claim}
            failure = {"error": error_of(held), "business": status == "failed_business"}
            calls.append(Succeed.parse(given) if status == "success" else Fail.parse(given | failure))
            held._let_go()
            statuses.append(status)
            self.model.end(item, status)
        assert not calls or [data.status for data in self.together(calls)] == statuses

    def take_together(self):
        expected = [item.name for item in self.model.take(3)]
        self.steps.append(f"take together: {expected}")
        taken = [data for data in self.together([Take(queue=self.queue.name, lease=LEASE) for _ in range(3)]) if data]
        assert sorted(data.name for data in taken) == sorted(expected)
        for data in taken:
            self.held[data.name] = self.tray.item(data.id, claim=data.claim)
            self.started(self.held[data.name])

    def compare_events(self):
        events = Counter((event.payload["type"], event.payload["data"]["name"]) for event in self.inbox.scan())
        assert events == Counter(self.model.events if self.is_subscribed else ())
