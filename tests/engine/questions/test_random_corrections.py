"""Random corrections, decisions and robots, all on what they read some time ago. The ledger of payments is the judge.

Nothing here predicts what a call does, so any call may be refused. For a long run, set MODEL_RUNS=1000.
"""

import os
import random
from collections import Counter, defaultdict
from contextlib import suppress

import pytest

import worktray

RUNS = int(os.environ.get("MODEL_RUNS", 8)) // 2
STEPS = 250
LEASE = 60


def content(item):
    return item.name, item.payload["Amount"], tuple(item.read_file(name) for name in item.files())


def text_for(name, amount, files):
    return f"Pay {amount} for {name}, as {files} say?"


class Office:
    def __init__(self, tray, clock, folder, seed):
        self.dice, self.clock, self.file = random.Random(seed), clock, folder / "rows.csv"
        self.queue = tray.create_queue(f"run {seed}", max_retries=1, retry_on=["failed_application", "abandoned"])
        self.tray, self.values = tray, iter(range(1, 10**6))
        self.rows, self.robots, self.pages = {}, [], []
        self.approved, self.paid, self.log = defaultdict(set), Counter(), [f"seed {seed}"]

    def play(self):
        weights = {self.add: 1, self.take: 8, self.go_on: 20, self.look: 5, self.decide: 6, self.pass_time: 1}
        weights |= {self.correct: 4, self.import_again: 1, self.step_in: 2}
        self.add()
        for action in self.dice.choices(list(weights), list(weights.values()), k=STEPS):
            with suppress(worktray.WrongStatus, worktray.NotHolder, worktray.InvalidInput, worktray.ItemNotFound):
                action()

    def do(self, item, ways):
        name = self.dice.choice(list(ways))
        self.log.append(f"{name}: item {item.number}")
        ways[name]()

    def first_attempt(self, item):
        return self.first_attempt(self.tray.item(item.retry_of)) if item.retry_of else item.number

    def any_item(self):
        """Mostly a last attempt, and sometimes an earlier one."""
        items = self.queue.find(all_attempts=self.dice.random() < 0.2)
        return self.dice.choice([item for item in items if item.status != "success"] or items)

    def add(self):
        self.rows[f"INV-{next(self.values)}"] = next(self.values)
        self.import_rows("skip")

    def import_again(self):
        self.rows[self.dice.choice(list(self.rows))] = next(self.values)
        self.import_rows("update")

    def import_rows(self, changed):
        self.log.append(f"import {self.rows}, and {changed}")
        self.file.write_text("Reference,Amount\n" + "".join(f"{k},{v}\n" for k, v in self.rows.items()))
        self.queue.import_file(self.file, changed=changed)

    def correct(self):
        item, value = self.any_item(), next(self.values)
        changes = self.dice.choice([{"name": f"INV-{value}"}, {"payload": item.payload | {"Amount": str(value)}}])
        self.do(
            item,
            {
                "update": lambda: item.update(**changes),
                "forced update": lambda: item.update(**changes, force=True),
                "bulk update": lambda: self.queue.update_all(changes, id=[item.id]),
                "corrected retry": lambda: item.retry(**changes),
                "corrected release": lambda: item.release(**changes, force=True),
                "attach": lambda: item.attach(self.dice.choice(["a.pdf", "b.pdf"]), content=b"%d" % value),
                "detach": lambda: item.detach("a.pdf"),
            },
        )

    def step_in(self):
        item = self.any_item()
        ways = {"retry": item.retry, "release": lambda: item.release(force=True)}
        self.do(item, ways | {"fail": lambda: item.fail("by hand", force=True)})

    def pass_time(self):
        self.log.append("the leases lapse")
        self.clock.advance(LEASE + 1)

    def take(self):
        if item := self.queue.take(lease=LEASE):
            self.log.append(f"take: item {item.number}")
            self.robots.append((item, self.handle(item)))

    def go_on(self):
        """One robot makes its next call. It may have lost its item long ago."""
        if self.robots:
            item, handler = self.robots.pop(self.dice.randrange(len(self.robots)))
            self.log.append(f"go on: item {item.number}")
            if next(handler, False):
                self.robots.append((item, handler))

    def handle(self, item):
        is_approved = "amount" in item.approvals
        yield True
        if self.dice.random() < 0.15:
            item.fail("down")
            return
        is_remembered = self.first_attempt(item) % 2
        text = item.remember("read", lambda: text_for(*content(item))) if is_remembered else text_for(*content(item))
        yield True
        if is_approved:
            item.once("pay", lambda: self.pay(item, text))
            yield True
            item.succeed()
        else:
            item.ask_approval("amount", text, of="finance")

    def pay(self, item, text):
        first = self.first_attempt(item)
        self.log.append(f"item {first} is paid: {text}")
        self.paid[first] += 1
        if text not in self.approved[first] or self.paid[first] > 1:
            pytest.fail("it was paid twice, or nobody approved this")

    def look(self):
        for item in self.tray.questions(queue=self.queue.name):
            assert item.question.text == text_for(*content(item)), "the request is about something else"
            self.pages.append(item)
        del self.pages[:-6]

    def decide(self):
        if self.pages:
            item = self.pages.pop(self.dice.randrange(len(self.pages)))
            first, text = self.first_attempt(item), item.question.text

            def approve(**options):
                item.approve(**options)
                self.approved[first].add(text)

            ways = {"approve": approve, "approve with no version": lambda: approve(version=None)}
            self.do(item, ways | ({"reject": lambda: item.reject("no")} if self.dice.random() < 0.3 else {}))


@pytest.mark.on("sqlite", "postgres")
@pytest.mark.timeout(30 * RUNS)
def test_nothing_is_paid_that_an_approver_did_not_see(url, clock, tmp_path):
    payments = 0
    for seed in range(RUNS):
        with worktray.connect(url) as tray:  # a tray of its own, so that no lease lives to be renewed
            office = Office(tray, clock, tmp_path, seed)
            try:
                office.play()
            except BaseException as error:
                error.add_note("\n".join(office.log))
                raise
        payments += office.paid.total()
    assert payments >= RUNS
