"""The tray's users: dispatchers, robots, clerks and workflows. They use only the public interface."""

import asyncio
import logging
import random
import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from traceback import format_exception_only

import worktray
from faults.bank import Bank, has_check
from faults.ledger import Ledger
from faults.orders import read_orders

LEASE = 1
SLOTS = 8
_GUARDED = {"max_in_progress": 5000, "rate": "20000/s"}  # far above what the robots do, but checked at each take
QUEUES = {"payments": {}, "lookups": {"max_retries": 2, "retry_on": ["failed_application", "abandoned"]} | _GUARDED}
INSTANCES = ["00000000-0000-4000-8000-00000000000a", "00000000-0000-4000-8000-00000000000b"]
MAILBOX = "inbox"
GROUP = "finance"
NO_NEW_WORK, GO_HOME = "no-new-work", "go-home"
"""Files by which the run ends."""
_BACKLOG = 2000
_BATCH = 200
_log = logging.getLogger("robot")


class User:
    def __init__(self, orders):
        self.orders, self.ledger = orders, Ledger(orders["worker"])
        self.dice = random.Random(f"{orders['seed']} {orders['worker']}")

    def live(self):
        while self.goes_on():
            # An impatient one meets `Unavailable`, where a patient one sits the outage out.
            timeout = self.dice.choice([0.5, 60])
            self.options = {"token": self.orders["token"], "worker": self.ledger.worker, "timeout": timeout}
            try:
                with worktray.connect(self.orders["url"], **self.options) as tray:
                    self.work(tray)
            except (worktray.Unavailable, worktray.WorkflowNotRunning, worktray.WrongStatus):
                time.sleep(0.3)

    def is_told(self, order):
        """Asked only between calls, so the file that it leaves says that no call from before is under way."""
        path = Path(self.orders["folder"], order)
        if is_given := path.exists():
            path.with_suffix(f".{self.orders['role']}-{self.orders['number']}").touch()
        return is_given

    def goes_on(self):
        self.makes_work = not self.is_told(NO_NEW_WORK)
        return not self.is_told(GO_HOME)

    def shift(self):
        """Some steps of work on one connection."""
        return (step for step in range(200) if self.goes_on())


class Dispatcher(User):
    def work(self, tray):
        queues = [tray.queue(name) for name in QUEUES]
        for _ in self.shift():
            queue = self.dice.choice(queues)
            if not self.makes_work or queue.count(status="new") > _BACKLOG:
                time.sleep(0.3)
                continue
            self.add(queue, self.dice.randint(2, 300))  # over 100 take another lock
            for _ in range(5):
                self.add(queue, 1)

    def add(self, queue, count):
        items = [self.new_item() for _ in range(count)]
        with self.ledger.call("add", [f"added {queue.name} {item['payload']}" for item in items]):
            if count == 1:
                queue.add(**items[0])
            else:
                added = queue.add_many(items)
                assert (added.added, added.duplicates) == (count, []), added

    def new_item(self):
        mark = self.ledger.new_mark()
        # Only some have a name, which would hide an add that is done twice.
        return {"payload": mark, **self.dice.choice([{}, {}, {"name": mark}, {"tags": ["eu"], "priority": "high"}])}


class Robot(User):
    def work(self, tray):
        queues = [tray.queue(name) for name in QUEUES]
        for _ in self.shift():
            (way,) = self.dice.choices([self.take_one, self.take_many, self.process, self.use_slots], [3, 2, 1, 1])
            with suppress(worktray.NotHolder):
                way(self.dice.choice(queues))

    def take_one(self, queue):
        with self.ledger.call("take", wanted=1) as call:
            item = queue.take(wait=0.05, lease=LEASE, tags=self.dice.choice([None, None, "eu"]))
            call.got = [item.id] if item else []
        if item:
            self.work_on(item)

    def work_on(self, item):
        with item:
            try:
                if not (item.open_steps or self.dice.random() < 0.6):
                    self.pay()
                elif not self.pay_once(item):
                    return
                self.dice.choice([self.succeed, self.hand_on, self.fail, self.put_back, self.ask])(item)
            except worktray.Unavailable as error:  # the block then tries to fail the item with this error
                self.ledger.ask("end", [f"failed_application {item.id} {format_exception_only(error)[0].strip()}"])
                raise

    def take_many(self, queue, lease=LEASE):
        with self.ledger.call("take", wanted=self.dice.randint(1, _BATCH)) as call:
            items = queue.take_many(call.wanted, lease=lease)
            call.got = [item.id for item in items]
        in_doubt = [item for item in items if item.open_steps]
        if others := [item for item in items if not item.open_steps]:
            self.succeed_many(queue, others)
        for item in in_doubt:
            with suppress(worktray.NotHolder):
                self.work_on(item)

    def succeed_many(self, queue, items):
        self.pay()
        marks = [self.ledger.new_mark() for _ in items]
        try:
            with self.ledger.call(
                "end", [f"success {item.id} {mark}" for item, mark in zip(items, marks, strict=True)]
            ):
                queue.succeed_many(items, marks)
        except worktray.NotHolder:
            for item in items:
                with suppress(worktray.NotHolder):
                    self.succeed(item)

    def process(self, queue):
        """The loop ends one item and takes the next in one call, which is seen here only by its hooks."""
        endings = []

        def handle(item):
            with self.ledger.call("take", wanted=1) as call:
                call.got = [item.id]
            mark, status = self.ledger.new_mark(), self.dice.choice(["success", "success", "failed_business"])
            _log.info("%s %s begins", item.id, mark)
            self.pay()
            _log.info("%s %s ends", item.id, mark)
            endings.append(self.ledger.ask("end with a log", _blind_ending(item, status, mark)))
            if status != "success":
                raise worktray.BusinessError(mark)
            return mark

        def note(item):
            self.ledger.answer(endings.pop(), worktray.NotHolder("") if item.status == "in_progress" else None)

        try:
            with self.ledger.call("take", wanted=1):
                queue.process(handle, on_item=note, limit=10, lease=LEASE)
        except worktray.Unavailable as error:
            for ending in endings:
                self.ledger.answer(ending, error)
            raise

    def use_slots(self, queue):
        asyncio.run(self.work_in_slots(queue.name))

    async def work_in_slots(self, name):
        """Now and then a slot or the whole robot is cancelled, at whichever await it has reached by then."""
        endings = {}

        def cancel_soon(task, chance):
            if self.dice.random() < chance:
                asyncio.get_running_loop().call_later(self.dice.expovariate(200), task.cancel)

        async def handle(item):
            with self.ledger.call("take", wanted=1) as call:
                call.got = [item.id]
            cancel_soon(asyncio.current_task(), 0.05)
            mark = self.ledger.new_mark()
            _log.info("%s %s begins", item.id, mark)
            await asyncio.sleep(self.dice.choice([0, 0, 0.005]))
            if self.dice.random() < 0.3:
                with self.ledger.call("checkpoint", [f"checkpoint {item.id} {mark}"]):
                    await item.update(remarks=f"{item.id} {mark}")
            _log.info("%s %s ends", item.id, mark)
            endings[item.id] = self.ledger.ask("end with a log", _blind_ending(item, "success", mark))
            return mark

        def note(item):
            if item.status == "success":  # any other ending stays in doubt
                self.ledger.answer(endings.pop(item.id))

        async with worktray.aio.connect(self.orders["url"], **self.options) as tray:
            queue = await tray.queue(name)
            # It stays in doubt, because an outage may keep a cancelled slot from putting its item back.
            self.ledger.ask("take", wanted=SLOTS)
            options = {"concurrency": SLOTS, "limit": 40, "lease": LEASE, "max_failures": None, "on_item": note}
            robot = asyncio.create_task(queue.process(handle, **options))
            cancel_soon(robot, 0.3)
            with suppress(asyncio.CancelledError):
                await robot

    def pay(self):
        (seconds,) = self.dice.choices([0, 0.02, 1.2 * LEASE], [1000, 20, 1])
        time.sleep(seconds)

    def pay_once(self, item):
        """Returns whether the step is done. If it is not, the item has been ended.

        The payload stands for all attempts of the item. Nobody asks for a redo, so none may pay for it again.
        """
        bank = Bank(self.orders["folder"])

        def pay():
            (error,) = self.dice.choices([None, TimeoutError, worktray.NotDone], [4, 4, 1])
            mark = self.ledger.new_mark()
            if error is None or (error is TimeoutError and self.dice.random() < 0.7):
                bank.pay(item.payload, mark, shown_after=self.dice.uniform(0, 0.5 * LEASE) if error else 0)
            self.pay()
            if error:
                raise error
            return mark

        def check():
            if self.dice.random() < 0.1:
                raise TimeoutError
            if receipt := bank.search(item.payload):
                return receipt
            raise worktray.NotDone

        with self.ledger.call("step") as call:
            try:
                call.got = [item.payload, item.once("pay", pay, check=check if has_check(item.payload) else None)]
                return True
            except (TimeoutError, worktray.NotDone) as error:
                is_open = isinstance(error, TimeoutError)
        mark = self.ledger.new_mark()
        if item.open_steps and not is_open:  # an outage may have kept `NotDone` from being recorded
            item.abandon(mark)
        else:
            is_abandoned = is_open and not has_check(item.payload)
            with self.ledger.call("end", [] if is_abandoned else [f"failed_application {item.id} {mark}"]):
                item.fail(mark)
        return False

    def ask(self, item):
        mark = self.ledger.new_mark()
        with self.ledger.call("put back", [f"asked {item.id} {mark}"]):
            if self.dice.random() < 0.5:
                item.ask_approval(mark, "Pay?", of=GROUP)
            else:
                item.ask(mark, timeout=self.dice.uniform(0.05, 0.5), default=None)

    def succeed(self, item):
        mark = self.ledger.new_mark()
        with self.ledger.call("end", [f"success {item.id} {mark}"]):
            item.succeed(mark)

    def hand_on(self, item):
        mark = self.ledger.new_mark()
        with self.ledger.call("checkpoint", [f"checkpoint {item.id} {mark}"]):
            item.update(remarks=f"{item.id} {mark}")
        with self.ledger.call("end", [f"success {item.id} {mark}", f"added lookups {mark}"]):
            item.succeed(mark, then={"lookups": [{"payload": mark}]})

    def fail(self, item):
        mark, status = self.ledger.new_mark(), self.dice.choice(["failed_application", "failed_business"])
        with self.ledger.call("keep", [f"kept {item.id} {mark}"]):
            item.add_evidence(mark, content=bytes(5000))
        with self.ledger.call("end", [f"{status} {item.id} {mark}"]):
            item.fail(mark, business=status == "failed_business")

    def put_back(self, item):
        mark, action = self.ledger.new_mark(), self.dice.choice(["released", "postponed"])
        with self.ledger.call("put back", [f"{action} {item.id} {mark}"]):
            if action == "released":
                item.release(note=mark)
            else:
                item.postpone(timedelta(seconds=0.2), note=mark)


def _blind_ending(item, status, mark):
    """The effects of an ending by a handler that knows of no step. If one is open, the item is abandoned instead."""
    return [] if item.open_steps else [f"{status} {item.id} {mark}"]


class BatchRobot(Robot):
    """Takes batches at a steady rate, so that a run reaches its number of items while the faults go on."""

    def work(self, tray):
        queues, pause = [tray.queue(name) for name in QUEUES], 0.02
        for _ in self.shift():
            time.sleep(pause)
            if not self.makes_work or self.dice.random() < pause * self.orders["items_a_second"] / (_BATCH / 2):
                with suppress(worktray.NotHolder):
                    self.take_many(self.dice.choice(queues), lease=10 * LEASE)


class Clerk(User):
    """Answers what robots ask, in a race with the other clerk and with the timeouts."""

    def work(self, tray):
        for _ in self.shift():
            time.sleep(0.05)
            for item in tray.questions(queue=self.dice.choice(list(QUEUES)), limit=20):
                # A clerk may not approve an item that it has answered before, and will reject it in time.
                with suppress(worktray.WrongStatus, worktray.NotAllowed):
                    self.answer(item, item.question.name, self.ledger.new_mark())

    def answer(self, item, name, mark):
        if item.question.of and self.dice.random() < 0.2:
            with self.ledger.call("answer", [f"failed_business {item.id} Rejected: {mark}"]):
                item.reject(mark)
        else:
            with self.ledger.call("answer", [f"answered {name} {mark}"]):
                item.approve(mark) if item.question.of else item.answer(name, mark)


class Workflow(User):
    """Writes to the other instance. Where two processes want one instance, the second resumes it when it can."""

    def work(self, tray):
        own, other = INSTANCES[:: -1 if self.orders["number"] % 2 else 1]
        with tray.start_workflow(id=own, lease=LEASE) as flow:
            flow.create_mailbox(MAILBOX)
            for _ in self.shift():
                for _ in range(2 if self.makes_work else 0):
                    self.send(flow, other)
                while self.receive(flow):
                    pass

    def send(self, flow, to):
        mark = self.ledger.new_mark()
        with suppress(worktray.WorkflowNotRunning), self.ledger.call("send", [f"sent {to} {mark}"]):
            flow.send(MAILBOX, mark, to=to)

    def receive(self, flow):
        with self.ledger.call(f"receive {flow.id}", wanted=1) as call:
            message = flow.receive(MAILBOX, wait=0.2)
            call.got = [message.body] if message else []
        return message


if __name__ == "__main__":
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("worktray").addFilter(lambda record: "CancelledError" not in str(record.exc_info))
    _log.setLevel(logging.INFO)
    _log.propagate = False
    orders = read_orders()
    roles = {"dispatcher": Dispatcher, "robot": Robot, "batch-robot": BatchRobot, "clerk": Clerk, "workflow": Workflow}
    roles[orders["role"]](orders).live()
