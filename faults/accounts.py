"""Postings to a few accounts, each a sequence. No two of one account may be held at once, or go out of order."""

import logging
import time
from collections import defaultdict
from contextlib import suppress
from datetime import timedelta
from functools import partial
from itertools import pairwise

import worktray
from faults.actors import LEASE, User
from faults.ledger import Outcome
from faults.orders import read_orders

QUEUE = "accounts"
SETTINGS = {"max_retries": 1, "retry_on": ["failed_application", "abandoned"]}
_ACCOUNTS = "abcd"
_BACKLOG = 6
"""So small that accounts often run empty, and an add meets the end of the last item."""


class Teller(User):
    """Adds, works on, retries and settles postings, in a race with the other teller."""

    def work(self, tray):
        queue = tray.queue(QUEUE)
        for _ in self.shift():
            time.sleep(0.02)
            with suppress(worktray.NotHolder):
                self.dice.choice([self.add, self.add, self.take, self.take, self.take, self.step_in])(queue)

    def add(self, queue):
        if self.makes_work and queue.count(status=["new", "postponed"]) < _BACKLOG:
            (count,) = self.dice.choices([1, 3, 70], [50, 20, 1])  # over 64 take another lock
            queue.add_many({"sequence": self.dice.choice(_ACCOUNTS)} for _ in range(count))

    def take(self, queue):
        items, since = queue.take_many(self.dice.randint(1, 3), lease=LEASE), time.time()
        for item in items:
            with suppress(worktray.NotHolder), item:
                time.sleep(self.dice.choice([0, 0.03]))
                end = self.dice.choice(
                    [
                        *[item.succeed] * 6,
                        partial(item.fail, "timeout"),
                        partial(item.fail, "refused", business=True),
                        partial(item.postpone, timedelta(seconds=0.1)),
                        item.release,
                    ]
                )
                with self.ledger.call(f"post {item.sequence} {item.number} {item.attempt} {since}"):
                    end()

    def step_in(self, queue):
        if self.makes_work:
            queue.retry_all(self.dice.choice(["failed_business", "abandoned"]), sequence=self.dice.choice(_ACCOUNTS))
        else:
            queue.settle_all("abandoned", "failed_business")


def complaints(calls):
    """An ending that was accepted proves that the item was held from the answer to its take until then."""
    holds = defaultdict(list)
    for call in calls:
        if call.verb.startswith("post ") and call.outcome is Outcome.DONE:
            _, account, number, attempt, since = call.verb.split()
            holds[account].append((float(since), call.at, int(number), int(attempt)))
    for account, each in holds.items():
        for (_, until, one, _), (since, _, other, _) in pairwise(sorted(each)):
            if since < until:
                yield f"Held at once: items {one} and {other} of the account {account}"
        firsts = [number for _, _, number, attempt in sorted(each) if attempt == 1]
        yield from (f"Out of order: item {b} of the account {account}" for a, b in pairwise(firsts) if a > b)


if __name__ == "__main__":
    logging.basicConfig(format="%(asctime)s %(message)s")
    Teller(read_orders()).live()
